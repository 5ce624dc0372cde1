//! The rmcp server in our own process: the rate, and who spends the processor's time.

use crate::{Measured, Options, rmcp, runs, table};
use mcp_lockstep::settings::{Settings, Target};
use std::sync::Arc;
use std::time::Instant;

const SERVER_THREAD: &str = "rmcp";

pub fn rate(options: &Options, seed: u64) -> Measured<f64> {
    let target = Target::InProcess(Arc::new(|stream| Box::pin(rmcp::serve(stream))));
    let started = Instant::now();
    Ok(messages(target, options, seed)? / started.elapsed().as_secs_f64())
}

/// The server gets a thread of its own, whose time the kernel counts apart.
pub fn profile(options: &Options) -> Measured {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let servers = builder.worker_threads(1).thread_name(SERVER_THREAD).enable_all().build()?;
    let handle = servers.handle().clone();
    let target = Target::InProcess(Arc::new(move |stream| {
        let served = handle.spawn(rmcp::serve(stream));
        Box::pin(async { drop(served.await) })
    }));
    let before = microseconds_run("/proc/self")?;
    let messages = messages(target, options, 1)?;
    let all = microseconds_run("/proc/self")? - before;
    let mut server = 0.0;
    for thread in std::fs::read_dir("/proc/self/task")? {
        let thread = thread?.path().display().to_string();
        let name = std::fs::read_to_string(format!("{thread}/comm"));
        if name.is_ok_and(|name| name.trim() == SERVER_THREAD) {
            server += microseconds_run(&thread)?;
        }
    }
    let cores = std::thread::available_parallelism()?.get() as f64;
    let columns = ["Part", "Microseconds a message", "Messages a second, if it had every core"];
    table("Processor time in process", &columns);
    for (part, time) in [("rmcp", server), ("mcp-lockstep", all - server)] {
        println!("| {part} | {:.1} | {:.0} |", time / messages, 1e6 * cores * messages / time);
    }
    Ok(())
}

fn messages(target: Target, options: &Options, seed: u64) -> Measured<f64> {
    let mut settings = Settings::new(target);
    settings.search.seed = Some(seed);
    settings.search.time = Some(options.time);
    Ok(runs::fuzz_until(&settings, |_| false)?.stats.messages as f64)
}

/// In user and kernel mode, for the process or thread with this folder in `/proc`.
fn microseconds_run(folder: &str) -> Measured<f64> {
    const TICK: f64 = 10_000.0;
    let stat = std::fs::read_to_string(format!("{folder}/stat"))?;
    let (_, after_name) = stat.rsplit_once(')').ok_or("a stat file has no name")?;
    let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? * TICK)
}
