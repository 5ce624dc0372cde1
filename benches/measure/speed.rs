//! Judged messages a second on the rmcp server, beside other clients of the same server.

use crate::{Measured, Options, bare, median, runs, table};
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// A bare client's rate is steady, so it runs for `--time` divided by this.
const BARE_TIME_DIVISOR: u32 = 3;

/// A client's name, and a function that measures it once with a given seed.
type Client<'a> = (String, Box<dyn Fn(u64) -> Measured<Sample> + 'a>);

struct Sample {
    messages_a_second: f64,
    /// Known only for mcp-lockstep.
    peak_mebibytes: Option<f64>,
}

pub fn stdio(options: &Options) -> Measured {
    let server = &runs::rmcp_server()?;
    let target = ["--stdio", &shell_words::quote(server)];
    let mut clients = our_clients(&target, options)?;
    if let Some(program) = &options.mcp_assert {
        let rate = |seed| mcp_assert(program, server, options, seed);
        clients.push(other_client("`mcp-assert fuzz --tool echo`", rate));
    }
    let time = options.time / BARE_TIME_DIVISOR;
    clients.push(other_client("bare client", move |_| bare::stdio(server, time)));
    compare("stdio", &clients, options)
}

pub fn http(options: &Options) -> Measured {
    let server = &runs::rmcp_server()?;
    let spawn = shell_words::join([server, "{port}"]);
    let target = ["--http", "http://127.0.0.1:{port}/mcp", "--spawn", &spawn];
    let mut clients = our_clients(&target, options)?;
    let time = options.time / BARE_TIME_DIVISOR;
    clients.push(other_client("bare keep-alive client", move |_| bare::http(server, time)));
    compare("HTTP", &clients, options)
}

fn our_clients<'a>(target: &'a [&str], options: &'a Options) -> Measured<Vec<Client<'a>>> {
    let client = |(name, binary): (&str, String)| -> Client<'a> {
        let measure = move |seed| {
            let run = runs::fuzz(&binary, target, seed, options.time)?;
            let messages_a_second = run.report.stats.messages as f64 / run.seconds;
            Ok(Sample { messages_a_second, peak_mebibytes: Some(run.peak) })
        };
        (format!("`fuzz`, {name}"), Box::new(measure))
    };
    Ok(options.binaries()?.into_iter().map(client).collect())
}

fn other_client<'a>(name: &str, rate: impl Fn(u64) -> Measured<f64> + 'a) -> Client<'a> {
    let measure = move |seed| Ok(Sample { messages_a_second: rate(seed)?, peak_mebibytes: None });
    (name.to_owned(), Box::new(measure))
}

/// The clients take turns, so that a change in the machine's load affects them all.
fn compare(transport: &str, clients: &[Client], options: &Options) -> Measured {
    let mut samples = Vec::from_iter(clients.iter().map(|_| Vec::new()));
    for seed in 1..=options.rounds {
        for ((_, measure), samples) in clients.iter().zip(&mut samples) {
            samples.push(measure(seed)?);
        }
    }
    let columns = ["Client", "Messages a second", "This build ÷ this", "Peak, MiB"];
    table(&format!("rmcp over {transport}"), &columns);
    let rate = |samples: &[Sample]| median(samples.iter().map(|it| it.messages_a_second).collect());
    let ours = rate(&samples[0]);
    for ((name, _), samples) in clients.iter().zip(&samples) {
        let peak = samples.iter().filter_map(|it| it.peak_mebibytes).reduce(f64::max);
        let peak = peak.map(|peak| format!("{peak:.0}")).unwrap_or_default();
        println!("| {name} | {:.0} | {:.2} | {peak} |", rate(samples), ours / rate(samples));
    }
    Ok(())
}

fn mcp_assert(program: &Path, server: &str, options: &Options, seed: u64) -> Measured<f64> {
    // It is bounded by calls and not by time. This many take about as long as our own run.
    let calls = (options.time.as_secs_f64() * 4000.0).ceil();
    let mut command = Command::new(program);
    command.args(["fuzz", "--json", "--tool", "echo", "--server", server]);
    command.args([format!("--runs={calls}"), format!("--seed={seed}")]);
    let started = Instant::now();
    let output = command.output()?;
    let seconds = started.elapsed().as_secs_f64();
    let report: Value = serde_json::from_slice(&output.stdout)?;
    Ok(report["summary"]["total_runs"].as_f64().ok_or("mcp-assert gave no count")? / seconds)
}
