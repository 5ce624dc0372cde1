//! What a property is, and what comes of checking one.

use crate::runner::{RunOptions, Runner};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::tools::breach::Verdicts;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::Rule;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

pub trait Property: Send + Sync {
    /// The runs to compare, given the run of the script as it is written. That run stays first,
    /// since violations refer to its steps and events.
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>>;

    /// `traces` has the trace of each of `runs`, in the same order.
    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Verdicts;

    /// A more careful form of the property, which a shrunk failure has to break as well.
    fn final_check(&self, _: &Violation) -> Option<Arc<dyn Property>> {
        None
    }

    /// If the property compares two servers, what each of them said where it was broken.
    fn answers(&self, _traces: &[Trace], _violation: &Violation) -> Option<Arc<[Value; 2]>> {
        None
    }
}

/// Steps to send to one server.
#[derive(Clone)]
pub struct Run<'a> {
    pub steps: Vec<Cow<'a, Step>>,
    pub runner: &'a Runner,
    pub options: Cow<'a, RunOptions>,
}

impl Run<'_> {
    /// Fails only if the server cannot be started or reached at all.
    pub async fn execute(&self) -> Result<Trace, Failure> {
        let pause = self.options.client.pause_before_starting;
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        let steps: Vec<&Step> = self.steps.iter().map(AsRef::as_ref).collect();
        self.runner.run_steps(&steps, &self.options).await
    }
}

/// The result of checking a property on one script.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// One for each planned run, so never empty.
    pub traces: Vec<Trace>,
    pub violations: Vec<Violation>,
    /// For each violation, the steps that the property says are behind it.
    steps: Vec<BTreeSet<usize>>,
    /// The rules that held, besides those that the model counts in each trace.
    pub held: Vec<&'static Rule>,
}

impl Outcome {
    pub fn new(mut traces: Vec<Trace>, verdicts: Verdicts) -> Self {
        for (rule, excuse) in verdicts.unverified {
            traces[0].judgement.leave_unverified(rule, excuse);
        }
        let (violations, steps) =
            verdicts.breaches.into_iter().map(|it| (it.violation, it.steps)).unzip();
        Self { traces, violations, steps, held: verdicts.held }
    }

    /// Whether the model saw the violation while the script ran, as opposed to a property afterwards.
    pub fn is_from_the_model(&self, violation: &Violation) -> bool {
        self.trace().judgement.violations.contains(violation)
    }

    pub fn steps_behind(&self, violation: &Violation) -> Option<&BTreeSet<usize>> {
        self.steps.get(self.violations.iter().position(|it| it == violation)?)
    }

    /// The trace of the script as it is written.
    pub fn trace(&self) -> &Trace {
        &self.traces[0]
    }

    /// The violation that is `wanted` again, or a plainer form of it.
    pub fn form_of(&self, wanted: &Violation) -> Option<&Violation> {
        let forms = self.violations.iter().filter(|seen| seen.is_form_of(wanted));
        forms.min_by_key(|form| form.traits.len())
    }
}
