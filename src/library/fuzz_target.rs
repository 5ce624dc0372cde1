//! The body of a cargo-fuzz target: bytes in, and a panic if the server fails the gate.
//!
//! Most inputs cost one run of one script. Only a violation that is new goes on to be confirmed and
//! shrunk, and then the same gate as in every other run decides whether it is a failure.

use super::{Checker, Error, Report, Script, panics};
use arbitrary::Unstructured;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{refuse_foreign, write_atomically};
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_core::script::{self, Action, Header, Hole};
use mcp_lockstep_core::{generate, identity};
use mcp_lockstep_engine::baseline::Baseline;
use mcp_lockstep_engine::campaign;
use mcp_lockstep_engine::probe::Probed;
use mcp_lockstep_engine::runner::{Client, RunOptions};
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::family;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

/// Names a file in which to save the script of each input.
const SAVE_SCRIPT: &str = "MCP_LOCKSTEP_SAVE_SCRIPT";
/// Megabytes take seconds in instrumented code. This is still more than a pipe or a usual buffer holds.
const MAX_STRING_BYTES: usize = 128 << 10;

/// The clock that a [`FuzzTarget`] and its server run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Jumps ahead whenever every task is waiting, so sleeps and time-outs take no time. A server
    /// that waits for a socket, a process or a thread of its own would seem to hang on this clock.
    Paused,
    /// Works for every server, but each sleep and time-out is waited for.
    Real,
}

/// Turns a fuzzer's bytes into scripts for one server, and runs them. Made by
/// [`Checker::fuzz_target`]. It has a runtime of its own, so it cannot be used from async code.
pub struct FuzzTarget {
    checker: Checker,
    probed: Probed,
    baseline: Baseline,
    secrets: Secrets,
    passed: Mutex<Passed>,
    runtime: Runtime,
}

/// What the gate has already let through, and so is not worth shrinking again.
#[derive(Default)]
struct Passed {
    /// Rules whose level does not fail the gate.
    rules: BTreeSet<String>,
    violations: Vec<Violation>,
}

impl Checker {
    /// Learns what the server offers, and returns the body of a cargo-fuzz target for it.
    ///
    /// From then on, a panic in the server does not reach libFuzzer, which would abort at once. It
    /// is printed, and judged like any other crash or missing reply, so a baseline can accept it.
    pub fn fuzz_target(self, clock: Clock) -> Result<FuzzTarget, Error> {
        let path = self.settings.baseline.as_deref();
        let baseline = path.map(|path| Baseline::load(path, false)).transpose().map_err(Error)?;
        let mut baseline = baseline.unwrap_or_default();
        // An old entry can accept too much until a run has replayed its repro, so those are left to
        // the gate.
        let vague = baseline.entries_to_narrow().filter(|entry| entry.repro.is_some());
        let vague: Vec<_> = vague.map(|entry| entry.id.clone()).collect();
        baseline.entries.retain(|entry| !vague.contains(&entry.id));

        let runtime = Builder::new_current_thread()
            .enable_all()
            .start_paused(clock == Clock::Paused)
            .on_thread_start(panics::contain_on_this_thread)
            .build()
            .map_err(|cause| Error(Failure::Untestable(format!("cannot start tokio: {cause}"))))?;
        Ok(FuzzTarget {
            probed: panics::contained(|| runtime.block_on(self.probe()))?,
            baseline,
            secrets: Secrets::of(&self.settings),
            passed: Mutex::default(),
            checker: self,
            runtime,
        })
    }
}

impl FuzzTarget {
    /// The script that these bytes stand for. It calls only the tools that the checker allows.
    pub fn script(&self, bytes: &[u8]) -> Script {
        let mut script = generate::script(&mut Unstructured::new(bytes), &self.probed.profile);
        for step in &mut script.steps {
            if let Action::Send(message) = &mut step.action {
                shorten_long_strings(message);
            }
        }
        Script::generated(script)
    }

    /// Runs the script that these bytes stand for.
    ///
    /// If the variable `MCP_LOCKSTEP_SAVE_SCRIPT` names a file, the script is saved there before it
    /// runs, and is replaced by its shrunk form if it fails.
    ///
    /// # Panics
    ///
    /// With the report, if the server fails the gate or cannot be tested.
    #[track_caller]
    pub fn run(&self, bytes: &[u8]) {
        match self.try_run(bytes) {
            Ok(report) => report.iter().for_each(Report::assert_passed),
            Err(error) => panic!("{error}"),
        }
    }

    /// Like [`run`](Self::run), but returns the report. There is none if the script showed nothing
    /// new: no violation, or only those that the gate is known to let through.
    pub fn try_run(&self, bytes: &[u8]) -> Result<Option<Report>, Error> {
        let script = self.script(bytes);
        // A stack overflow or an endless loop would leave no later chance to save it.
        save(&script)?;
        panics::contained(|| self.runtime.block_on(self.test(&script)))
    }

    async fn test(&self, script: &Script) -> Result<Option<Report>, Error> {
        let Probed { runner, options, .. } = &self.probed;
        // An impatient client would send every slow tool call on to be confirmed.
        let client =
            Client { is_patient: true, stops_at_hang: true, may_abridge: true, ..options.client };
        let options = RunOptions { client, ..options.clone() };
        let trace = runner.run(&script.0, &options).await.map_err(Error)?;
        let mut last = None;
        for violation in trace.judgement.violations.iter().filter(|it| self.is_new(it)) {
            let Some(repro) = self.shrink(script, violation).await? else {
                continue;
            };
            // A script whose header names a rule would fail whatever the baseline says.
            let unnamed = Script::generated(script::Script::of(repro.0.steps.clone()));
            let report = self.checker.replay(&unnamed).await?;
            if report.findings().any(|finding| finding.fails_gate()) {
                save(&repro)?;
                return Ok(Some(report));
            }
            self.remember(violation, &report);
            // A replay that was cut short says nothing against the server.
            last = Some(report).filter(Report::passed).or(last);
        }
        Ok(last)
    }

    /// None if the violation does not show again, or is excused.
    async fn shrink(&self, script: &Script, goal: &Violation) -> Result<Option<Script>, Error> {
        let header = Header {
            rule: Some(goal.rule.id.to_owned()),
            finding: Some(identity::of_violation(goal)),
            ..script.0.header.clone()
        };
        let script = script::Script { header, steps: script.0.steps.clone() };
        let settings = Settings { out: None, ..self.checker.settings.clone() };
        let never = CancellationToken::new();
        let shrunk = campaign::minimise(&settings, Path::new(Script::NAME), script, never).await;
        shrunk.map_err(Error)?.repro.map(|repro| repro.parse()).transpose()
    }

    fn is_new(&self, violation: &Violation) -> bool {
        let passed = self.passed();
        !passed.rules.contains(violation.rule.id)
            && !passed.violations.iter().any(|known| known.explains(violation))
            && !self.baseline.accepts(violation, &self.secrets)
    }

    /// A violation that was not confirmed is not remembered, since a later input may confirm it.
    fn remember(&self, violation: &Violation, report: &Report) {
        let mut passed = self.passed();
        for finding in &report.0.findings {
            let is_confirmed =
                matches!(finding.verdict, Verdict::ServerBug | Verdict::Underspecified);
            if is_confirmed && !finding.is_accepted() {
                passed.rules.insert(finding.rule.clone());
            } else if (is_confirmed || finding.verdict == Verdict::ModelError)
                && family(&finding.rule) == violation.family()
            {
                passed.violations.push(violation.clone());
            }
        }
    }

    fn passed(&self) -> MutexGuard<'_, Passed> {
        self.passed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn shorten_long_strings(value: &mut Value) {
    if let Some(Hole::Repeat { text, times }) = Hole::of(value) {
        value["times"] = times.min(MAX_STRING_BYTES / text.len().max(1)).into();
    } else if let Value::Object(members) = value {
        members.values_mut().for_each(shorten_long_strings);
    } else if let Value::Array(items) = value {
        items.iter_mut().for_each(shorten_long_strings);
    }
}

fn save(script: &Script) -> Result<(), Error> {
    let Some(file) = std::env::var_os(SAVE_SCRIPT) else {
        return Ok(());
    };
    let file = Path::new(&file);
    refuse_foreign(file, SAVE_SCRIPT, script::is_ours).map_err(Error)?;
    write_atomically(file, script.to_string().as_bytes()).map_err(Error)
}
