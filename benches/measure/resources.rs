//! Processor use, server starts and memory.

use crate::{Measured, Options, median, runs, table};

pub fn slow_server(options: &Options) -> Measured {
    let Some(server) = &options.slow_server else {
        println!("\nNo --slow-server was given, so none is measured.");
        return Ok(());
    };
    let (idle_before, all_before) = ticks()?;
    let fuzz = runs::fuzz(&["--stdio", server], 1, options.time)?;
    let (idle, all) = ticks()?;
    let busy = 100.0 * (1.0 - (idle - idle_before) / (all - all_before));
    let check = runs::command(&["check", "--stdio", server])?;
    table(
        "A server that is slow to start",
        &["Command", "Messages", "Server starts", "Findings", "Seconds"],
    );
    for (name, runs::Run { report, seconds, .. }) in [("fuzz", fuzz), ("check", check)] {
        let (stats, findings) = (report.stats, report.findings.len());
        println!(
            "| `{name}` | {} | {} | {findings} | {seconds:.1} |",
            stats.messages, stats.server_starts
        );
    }
    println!("\nThe machine's cores were busy for {busy:.0}% of `fuzz`.");
    Ok(())
}

/// The whole machine's idle and total processor time.
fn ticks() -> Measured<(f64, f64)> {
    let stat = std::fs::read_to_string("/proc/stat")?;
    let fields = stat.split_whitespace().skip(1).take(8).map(str::parse);
    let fields: Vec<f64> = fields.collect::<Result<_, _>>()?;
    let [_user, _nice, _system, idle, waiting, ..] = fields[..] else {
        return Err("/proc/stat is too short".into());
    };
    Ok((idle + waiting, fields.iter().sum()))
}

pub fn long_run(options: &Options) -> Measured {
    let server = runs::rmcp_server()?;
    let run = runs::fuzz(&["--stdio", &shell_words::quote(&server)], 1, options.long_time)?;
    // Each figure is the median of a twentieth of the run, since cases differ in size.
    let part = run.resident.len() / 20;
    let up_to = |end: usize| median(run.resident[end - part..end].to_vec());
    let (early, late) = (up_to(2 * part), up_to(run.resident.len()));
    let title = format!(
        "Memory in {:.0} s of `fuzz` on rmcp ({} messages)",
        run.seconds, run.report.stats.messages
    );
    table(&title, &["After a tenth, MiB", "At the end, MiB", "Growth", "Peak, MiB"]);
    println!(
        "| {early:.1} | {late:.1} | {:+.1}% | {:.1} |",
        100.0 * (late / early - 1.0),
        run.peak
    );
    Ok(())
}
