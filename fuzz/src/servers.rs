//! Generated scripts against a server in this process, whose code libFuzzer sees too.

#[path = "../../tests/servers/rmcp/server.rs"]
mod rmcp_server;

use arbitrary::Unstructured;
use mcp_lockstep_core::generate;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::baseline::Baseline;
use mcp_lockstep_engine::probe::{self, Probed};
use mcp_lockstep_engine::confirm::{Budget, Goal, Task};
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_engine::settings::{Settings, Target};
use mcp_lockstep_model::Violation;
use mcp_lockstep_specimen as specimen;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

/// Names the file in which to save a finding as a shrunk script, instead of panicking on it.
const SHRINK_TO: &str = "LOCKSTEP_SHRINK_TO";

/// Any violation that `rmcp-baseline.toml` does not accept is a finding.
pub fn rmcp(data: &[u8]) {
    static BENCH: LazyLock<Bench> = LazyLock::new(|| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("rmcp-baseline.toml");
        let baseline = Baseline::load(&path, false).expect("the baseline is readable");
        let serve = |stream| Box::pin(rmcp_server::serve(stream)) as _;
        Bench::new(Target::InProcess(Arc::new(serve)), baseline)
    });
    BENCH.run(data);
}

/// The specimen is correct, so any violation is a bug in it or in the model.
pub fn specimen(data: &[u8]) {
    static BENCH: LazyLock<Bench> = LazyLock::new(|| {
        Bench::new(
            Target::in_process(specimen::server(specimen::Config::default())),
            Baseline::default(),
        )
    });
    BENCH.run(data);
}

struct Bench {
    runtime: Runtime,
    probed: Probed,
    baseline: Baseline,
}

impl Bench {
    fn new(target: Target, baseline: Baseline) -> Self {
        // A paused clock jumps ahead whenever all is idle, so sleeps and time-outs cost nothing.
        let mut builder = Builder::new_current_thread();
        let runtime = builder.enable_all().start_paused(true).build();
        let runtime = runtime.expect("a runtime starts");
        let settings = Settings::new(target);
        let probed =
            runtime.block_on(async { probe::probe(&Runner::new(&settings)?, &settings).await });
        Self { runtime, probed: probed.expect("the server can be probed"), baseline }
    }

    fn run(&self, data: &[u8]) {
        let Probed { runner, options, profile, .. } = &self.probed;
        let script = generate::script(&mut Unstructured::new(data), profile);
        let trace = self.runtime.block_on(runner.run(&script, options));
        let trace = trace.expect("a server in this process can be reached");
        let mut violations = trace.judgement.violations.iter();
        let Some(violation) = violations.find(|violation| !self.accepts(violation)) else {
            return;
        };
        match std::env::var_os(SHRINK_TO) {
            Some(path) => {
                let repro = self.shrink(&Arc::new(script), &trace, violation).to_jsonl();
                std::fs::write(path, repro).expect("the script can be written");
            }
            None => panic!("{}: {}\n{violation:?}", violation.rule.id, violation.summary),
        }
    }

    fn accepts(&self, violation: &Violation) -> bool {
        let mut entries = self.baseline.entries.iter();
        entries.any(|entry| entry.describes(violation, &Default::default()))
    }

    fn shrink(&self, script: &Arc<Script>, trace: &Trace, violation: &Violation) -> Script {
        let budget = Budget {
            runs: 10_000,
            time: Duration::from_secs(1 << 20),
            confirmations: 3,
            may_vary_calls: true,
            stop: CancellationToken::new(),
        };
        let goal = Goal::Violation(violation.clone());
        let Probed { runner, options, .. } = &self.probed;
        let task = Task {
            runner,
            options,
            script,
            trace,
            goal: &goal,
            budget: &budget,
            was_waited_out: false,
        };
        let reduced = self.runtime.block_on(task.reduce());
        let mut repro = reduced.expect("the server can be run again").script;
        repro.header.rule = Some(violation.rule.id.to_owned());
        repro.header.why = Some(violation.summary.clone());
        repro
    }
}
