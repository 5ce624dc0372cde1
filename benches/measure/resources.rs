//! Processor use, server starts and memory.

use crate::{Measured, Options, median, runs, table};
use mcp_lockstep_core::finding::Status;

/// The binaries take turns, so that a change in the machine's load affects them all.
pub fn check(options: &Options) -> Measured {
    let Some(server) = slow_server_command(options) else { return Ok(()) };
    let binaries = options.binaries()?;
    let mut runs = Vec::from_iter(binaries.iter().map(|_| Vec::new()));
    for _ in 0..options.rounds {
        for ((_, binary), runs) in binaries.iter().zip(&mut runs) {
            runs.push(runs::command(binary, &["check", "--stdio", server])?);
        }
    }
    let columns = ["Binary", "Messages", "Rules held", "Findings", "Server starts", "Seconds"];
    table("`check` on a server that is slow to start", &columns);
    let mut seconds = Vec::new();
    for ((name, _), mut runs) in binaries.iter().zip(runs) {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let runs::Run { report, seconds: time, .. } = &runs[runs.len() / 2];
        let held = report.rules.iter().filter(|rule| rule.status == Status::Held).count();
        let (stats, findings) = (&report.stats, report.findings.len());
        let (messages, starts) = (stats.messages, stats.server_starts);
        println!("| {name} | {messages} | {held} | {findings} | {starts} | {time:.1} |");
        seconds.push(*time);
    }
    if let [ours, earlier] = seconds[..] {
        println!("\nWall time of this build ÷ the earlier release: {:.2}", ours / earlier);
    }
    Ok(())
}

pub fn slow_server(options: &Options) -> Measured {
    let Some(server) = slow_server_command(options) else { return Ok(()) };
    let (idle_before, all_before) = ticks()?;
    let run = runs::fuzz(&runs::binary()?, &["--stdio", server], 1, options.time)?;
    let (idle, all) = ticks()?;
    let busy = 100.0 * (1.0 - (idle - idle_before) / (all - all_before));
    let columns = ["Messages", "Server starts", "Seconds", "Cores busy"];
    table("`fuzz` on a server that is slow to start", &columns);
    let stats = run.report.stats;
    println!("| {} | {} | {:.1} | {busy:.0}% |", stats.messages, stats.server_starts, run.seconds);
    Ok(())
}

fn slow_server_command(options: &Options) -> Option<&str> {
    if options.slow_server.is_none() {
        println!("\nNo --slow-server was given, so none is measured.");
    }
    options.slow_server.as_deref()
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
    let run = runs::fuzz(
        &runs::binary()?,
        &["--stdio", &shell_words::quote(&server)],
        1,
        options.long_time,
    )?;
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
