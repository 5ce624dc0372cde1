//! Judged messages a second on the rmcp server, beside other clients of the same server.

use crate::{Measured, Options, bare, in_process, median, runs, table};
use serde_json::Value;
use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// A client's name, and its messages a second with a given seed.
type Client<'a> = (&'a str, &'a dyn Fn(u64) -> Measured<f64>);

pub fn stdio(options: &Options) -> Measured {
    let server = runs::rmcp_server()?;
    let bare = |_| bare::stdio(&server, options.time);
    let in_process = |seed| in_process::rate(options, seed);
    let peer = (options.mcp_assert.as_ref())
        .map(|program| |seed| mcp_assert(program, &server, options, seed));
    let mut others: Vec<Client> = vec![("bare client", &bare), ("`fuzz` in process", &in_process)];
    others.extend(peer.as_ref().map(|peer| ("`mcp-assert fuzz --tool echo`", peer as _)));
    compare("stdio", &["--stdio", &shell_words::quote(&server)], &others, options)
}

pub fn http(options: &Options) -> Measured {
    let server = runs::rmcp_server()?;
    let spawn = shell_words::join([&server, "{port}"]);
    let target = ["--http", "http://127.0.0.1:{port}/mcp", "--spawn", &spawn];
    let bare = |_| bare::http(&server, options.time);
    compare("HTTP", &target, &[("bare keep-alive client", &bare)], options)
}

/// The clients take turns, so that a change in the machine's load touches them all.
fn compare(transport: &str, target: &[&str], others: &[Client], options: &Options) -> Measured {
    let peak = Cell::new(0.0);
    let fuzz = |seed| {
        let run = runs::fuzz(target, seed, options.time)?;
        peak.set(run.peak.max(peak.get()));
        Ok(run.report.stats.messages as f64 / run.seconds)
    };
    let clients = [&[("`fuzz`", &fuzz as _)], others].concat();
    let mut rates = vec![Vec::new(); clients.len()];
    for seed in 1..=options.rounds {
        for ((_, measure), rates) in clients.iter().zip(&mut rates) {
            rates.push(measure(seed)?);
        }
    }
    table(&format!("rmcp over {transport}"), &["Client", "Messages a second", "`fuzz` ÷ this"]);
    let rates = Vec::from_iter(rates.into_iter().map(median));
    for ((name, _), rate) in clients.iter().zip(&rates) {
        println!("| {name} | {rate:.0} | {:.2} |", rates[0] / rate);
    }
    println!("\nPeak memory of `fuzz`: {:.0} MiB", peak.get());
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
