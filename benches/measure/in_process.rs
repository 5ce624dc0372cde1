//! How much processor time the rmcp server and mcp-lockstep each spend on a message.

use crate::{Measured, Options, rmcp, runs, table};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use std::sync::Arc;

const SERVER_THREAD: &str = "rmcp";

pub fn profile(options: &Options) -> Measured {
    let title = "Microseconds of processor time for each message";
    table(title, &["Server", "rmcp", "mcp-lockstep", "Ratio"]);
    for (name, [server, ours]) in
        [("on stdio", on_stdio(options)?), ("in process", within(options)?)]
    {
        println!("| {name} | {server:.1} | {ours:.1} | {:.2} |", ours / server);
    }
    Ok(())
}

fn on_stdio(options: &Options) -> Measured<[f64; 2]> {
    let command = Command { words: vec![runs::rmcp_server()?], ..Command::default() };
    let before = Usage::of("/proc/self")?;
    let messages = messages(Target::Stdio(command), options, 1)?;
    let after = Usage::of("/proc/self")?;
    Ok([after.children - before.children, after.own - before.own].map(|time| time / messages))
}

/// The server gets a thread of its own, whose time the kernel counts apart.
fn within(options: &Options) -> Measured<[f64; 2]> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let servers = builder.worker_threads(1).thread_name(SERVER_THREAD).enable_all().build()?;
    let handle = servers.handle().clone();
    let target = Target::InProcess(Arc::new(move |stream| {
        let served = handle.spawn(rmcp::serve(stream));
        Box::pin(async { drop(served.await) })
    }));
    let before = Usage::of("/proc/self")?.own;
    let messages = messages(target, options, 1)?;
    let all = Usage::of("/proc/self")?.own - before;
    let mut server = 0.0;
    for thread in std::fs::read_dir("/proc/self/task")? {
        let thread = thread?.path().display().to_string();
        let name = std::fs::read_to_string(format!("{thread}/comm"));
        if name.is_ok_and(|name| name.trim() == SERVER_THREAD) {
            server += Usage::of(&thread)?.own;
        }
    }
    Ok([server, all - server].map(|time| time / messages))
}

fn messages(target: Target, options: &Options, seed: u64) -> Measured<f64> {
    let mut settings = Settings::new(target);
    settings.search.seed = Some(seed);
    settings.search.time = Some(options.time);
    Ok(runs::fuzz_until(&settings, None)?.stats.messages as f64)
}

/// Microseconds in user and kernel mode.
struct Usage {
    own: f64,
    children: f64,
}

impl Usage {
    /// Of the process or thread with this folder in `/proc`.
    fn of(folder: &str) -> Measured<Self> {
        const TICK: f64 = 10_000.0;
        let stat = std::fs::read_to_string(format!("{folder}/stat"))?;
        let (_, after_name) = stat.rsplit_once(')').ok_or("a stat file has no name")?;
        let ticks = after_name.split_whitespace().skip(11).take(4).map(str::parse);
        let ticks: Vec<f64> = ticks.collect::<Result<_, _>>()?;
        let [user, kernel, children_user, children_kernel] = ticks[..] else {
            return Err("a stat file is too short".into());
        };
        Ok(Self { own: (user + kernel) * TICK, children: (children_user + children_kernel) * TICK })
    }
}
