//! Runs mcp-lockstep, as a process or as a library.

use crate::Measured;
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_model::judgement::family;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

pub struct Run {
    pub report: Report,
    /// From start to exit, probing and shrinking included.
    pub seconds: f64,
    /// Our own resident MiB, at even intervals.
    pub resident: Vec<f64>,
    pub peak: f64,
}

pub fn binary() -> Measured<String> {
    Ok(std::env::var("CARGO_BIN_EXE_mcp-lockstep")?)
}

/// The path of the server of `tests/servers/rmcp`, built in this benchmark's profile.
pub fn rmcp_server() -> Measured<String> {
    let path = Path::new(&binary()?).with_file_name("examples/rmcp-server");
    if !path.exists() {
        return Err("first run `cargo build --release --example rmcp-server`".into());
    }
    Ok(path.display().to_string())
}

pub fn command(binary: &str, args: &[&str]) -> Measured<Run> {
    let out = tempfile::tempdir()?;
    let started = Instant::now();
    let mut command = Command::new(binary);
    let mut child =
        command.args(args).arg("--out").arg(out.path()).stdout(Stdio::null()).spawn()?;
    let (mut resident, mut peak) = (Vec::new(), 0.0);
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        resident.extend(mebibytes(&status, "VmRSS:"));
        peak = mebibytes(&status, "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(20));
    }
    let seconds = started.elapsed().as_secs_f64();
    let report = mcp_lockstep_core::report::read(&out.path().join("report.json"))?;
    match report.incomplete {
        Some(cause) => Err(cause.into()),
        None => Ok(Run { report, seconds, resident, peak }),
    }
}

pub fn fuzz(binary: &str, target: &[&str], seed: u64, time: Duration) -> Measured<Run> {
    let (seed, time) = (format!("--seed={seed}"), format!("--time={}", time.as_secs_f64()));
    command(binary, &[&["fuzz", &seed, &time], target].concat())
}

/// Fuzzes in this process until the time is up, or a rule of the `sought` family is broken.
pub fn fuzz_until(settings: &Settings, sought: Option<&str>) -> Measured<Report> {
    let stop = CancellationToken::new();
    let mut listen = |news: RunEvent<'_>| {
        if matches!(news, RunEvent::Suspected { rule } if Some(family(rule)) == sought) {
            stop.cancel();
        }
    };
    let run = campaign::run(settings, Job::Fuzz, &mut listen, stop.clone());
    Ok(tokio::runtime::Runtime::new()?.block_on(run)?)
}

fn mebibytes(status: &str, field: &str) -> Option<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix(field))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<f64>().ok()? / 1024.0)
}
