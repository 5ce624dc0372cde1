//! How soon `fuzz` first sees each of the specimen's faults.

use crate::{Measured, Options, median, runs, table};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::Transport;
use mcp_lockstep_specimen::{FAULTS, Fault};
use std::time::Duration;

const TOKEN: &str = "the-right-token";
/// A fault is late if its median is this many messages or more.
const LATE: f64 = 1000.0;

/// One fault over all seeds. A seed that missed it counts as infinitely late.
struct Sightings {
    messages: Vec<f64>,
    seconds: Vec<f64>,
}

pub fn first_seen(options: &Options) -> Measured {
    table(
        "Until each fault is first seen",
        &["Fault", "Seeds that found it", "Median messages", "Slowest, s"],
    );
    let mut all = Sightings { messages: Vec::new(), seconds: Vec::new() };
    let mut medians = Vec::new();
    for fault in FAULTS.iter().filter(|fault| fault.name.contains(&options.fault)) {
        let sightings = search(fault, options)?;
        println!("| {} | {} |", fault.name, sightings.cells());
        medians.push(median(sightings.messages.clone()));
        all.messages.extend(sightings.messages);
        all.seconds.extend(sightings.seconds);
    }
    println!("| all | {} |", all.cells());
    let late = medians.iter().filter(|median| **median >= LATE).count();
    println!("\n{late} of {} faults have a median of {LATE} messages or more.", medians.len());
    Ok(())
}

fn search(fault: &Fault, options: &Options) -> Measured<Sightings> {
    let mut settings = settings(fault)?;
    let fixture = tempfile::tempdir()?;
    if fault.name.starts_with("resources.path-") {
        std::fs::write(fixture.path().join("a.txt"), "a")?;
        settings.fixture = Some(fixture.path().into());
    }
    settings.search.jobs = options.jobs;
    settings.search.time = Some(options.time);
    settings.search.shrink_time = Some(Duration::ZERO);
    // After illegal input a failure goes by another rule, until it is shrunk.
    let sought = family(fault.rule());
    let (mut messages, mut seconds) = (Vec::new(), Vec::new());
    for seed in 1..=options.seeds {
        settings.search.seed = Some(seed);
        let report = runs::fuzz_until(&settings, Some(sought))?;
        let found = report.findings.iter().find(|finding| family(&finding.rule) == sought);
        messages.push(found.map_or(f64::INFINITY, |found| found.found_after_messages as f64));
        seconds.push(found.map_or(f64::INFINITY, |found| found.found_after_seconds));
    }
    Ok(Sightings { messages, seconds })
}

/// A specimen process with this one fault, on the first transport that shows it.
fn settings(fault: &Fault) -> Measured<Settings> {
    let token = fault.name.starts_with("auth.").then(|| TOKEN.to_owned());
    let mut words = vec![runs::binary()?, "specimen".into(), format!("--fault={}", fault.name)];
    words.extend(fault.styles.iter().map(|style| format!("--style={style}")));
    words.extend(token.iter().map(|token| format!("--require-token={token}")));
    let mut command = Command { words, ..Command::default() };
    let target = match fault.transports.first() {
        None | Some(Transport::Stdio) => Target::Stdio(command),
        Some(web) => {
            let (flag, path) =
                if *web == Transport::Sse { ("--sse", "sse") } else { ("--http", "mcp") };
            command.words.push(format!("{flag}={{port}}"));
            Target::Http { url: format!("http://127.0.0.1:{{port}}/{path}"), spawn: Some(command) }
        }
    };
    let mut settings = Settings::new(target);
    settings.credentials.token = token;
    if fault.name == "http.origin-remote" {
        (settings.remote, settings.rate) = (Some(true), Some(0));
    }
    Ok(settings)
}

impl Sightings {
    fn cells(&self) -> String {
        let found = self.seconds.iter().filter(|seconds| seconds.is_finite()).count();
        let slowest = self.seconds.iter().copied().fold(0.0, f64::max);
        format!(
            "{found} of {} | {:.0} | {slowest:.1}",
            self.seconds.len(),
            median(self.messages.clone())
        )
    }
}
