//! The properties of a server's own tools.

use super::conformance::Conformance;
use super::definition::{Property, Run};
use crate::runner::Client;
use mcp_lockstep_core::script::{Header, Step};
use mcp_lockstep_core::tools::behaviour::{self, Control};
use mcp_lockstep_core::tools::breach::Verdicts;
use mcp_lockstep_core::tools::comparison::{Contract, called_tool};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

/// The last check of a finding waits this long before it reads, for an index that lags.
const TIME_TO_SETTLE: Duration = Duration::from_millis(1200);
/// Two runs show what varies by itself.
const RUNS_OF_A_CONTROL: usize = 2;

/// How much care goes into telling a real difference from noise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rigour {
    /// One run of each script. If they agree, nothing more is needed.
    Quick,
    /// Two runs of each, which shows what varies by itself.
    Controlled,
    /// Many runs of each, with a pause before reading and before the second try of a call that fails.
    Final,
}

/// Conformance, and all that one run can show about the tools.
pub struct ToolBehaviour {
    owns_state: bool,
    rigour: Rigour,
    control: Option<Control>,
}

/// Conformance, and a contract that is decided by comparing runs.
pub struct KeepsContract {
    pub contract: Contract,
    pub rigour: Rigour,
}

/// The property that a stored script is about, by the rule that its header names.
pub fn for_script(header: &Header) -> Arc<dyn Property> {
    let (rule, rigour) = (header.broken_rule(), Rigour::Controlled);
    if let Some(contract) = Contract::ALL.into_iter().find(|it| Some(it.rule().id) == rule) {
        Arc::new(KeepsContract { contract, rigour })
    } else if rule.is_some_and(behaviour::judges) {
        Arc::new(ToolBehaviour::new(true))
    } else {
        Arc::new(Conformance)
    }
}

impl Rigour {
    fn prepare(self, run: &mut Run<'_>) {
        let options = run.options.to_mut();
        options.fresh = true;
        options.client.may_abridge = false;
        if self == Self::Final {
            options.client.pause_before_observing = TIME_TO_SETTLE;
            options.client.pause_before_repeating = Some(Client::PAUSE_WHEN_BUSY);
        }
    }
}

impl Property for ToolBehaviour {
    fn plan<'a>(&'a self, mut run: Run<'a>) -> Vec<Run<'a>> {
        self.rigour.prepare(&mut run);
        if self.rigour == Rigour::Final {
            for step in &mut run.steps {
                if called_tool(step, &run.options.facts).is_some_and(|tool| tool.is_reader()) {
                    step.to_mut().observe = true;
                }
            }
        }
        let steps = Vec::from_iter(run.steps.iter().map(AsRef::as_ref));
        match self.control.and_then(|it| it.variant(&steps, &run.options.facts)) {
            Some(control) => {
                let controls = vec![with_steps(&run, control); RUNS_OF_A_CONTROL];
                [vec![run; RUNS_OF_A_CONTROL], controls].concat()
            }
            None => vec![run],
        }
    }

    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Verdicts {
        let facts = &runs[0].options.facts;
        let mut own = behaviour::judge(&traces[0], facts, self.owns_state);
        if let Some((control, (as_written, controls))) =
            self.control.zip(traces.split_at_checked(RUNS_OF_A_CONTROL))
        {
            control.excuse(&mut own, as_written, controls, facts);
        }
        Conformance.judge(runs, traces).and(own)
    }

    fn final_check(&self, violation: &Violation) -> Option<Arc<dyn Property>> {
        Some(Arc::new(Self { rigour: Rigour::Final, control: Control::of(violation), ..*self }))
    }
}

impl ToolBehaviour {
    /// Without `owns_state`, the server may show what other runs stored.
    pub fn new(owns_state: bool) -> Self {
        Self { owns_state, rigour: Rigour::Controlled, control: None }
    }
}

impl Property for KeepsContract {
    /// The runs of the script as it is written, and then those of each variant.
    fn plan<'a>(&'a self, mut run: Run<'a>) -> Vec<Run<'a>> {
        self.rigour.prepare(&mut run);
        let options = run.options.to_mut();
        options.reads_fixture = true;
        if self.rigour != Rigour::Final {
            // A server that turns away some of its calls turns away other ones in each variant.
            options.client.pause_before_repeating = Some(Duration::ZERO);
        }
        let steps: Vec<_> = run.steps.iter().map(AsRef::as_ref).collect();
        let mut variants = self.contract.variants(&steps, &run.options.facts);
        if self.rigour == Rigour::Quick && self.contract != Contract::ConcurrentWrites {
            // The control only clears a suspicion.
            variants.truncate(1);
        }
        let mut runs =
            vec![run.clone(); if variants.is_empty() { 1 } else { self.runs_as_written() }];
        for variant in variants {
            runs.extend(vec![with_steps(&run, variant); self.runs()]);
        }
        runs
    }

    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Verdicts {
        let (as_written, variants) = traces.split_at(self.runs_as_written().min(traces.len()));
        let variants: Vec<_> = variants.chunks(self.runs()).collect();
        let steps: Vec<_> = runs[0].steps.iter().map(AsRef::as_ref).collect();
        let own = self.contract.judge(&steps, as_written, &variants, &runs[0].options.facts);
        Conformance.judge(runs, traces).and(own)
    }

    fn final_check(&self, _: &Violation) -> Option<Arc<dyn Property>> {
        Some(Arc::new(Self { rigour: Rigour::Final, ..*self }))
    }
}

impl KeepsContract {
    fn runs(&self) -> usize {
        match (self.rigour, self.contract) {
            (Rigour::Quick, _) => 1,
            (Rigour::Controlled, _) => 2,
            // Only the runs of the two orders can show that an outcome comes by chance.
            (Rigour::Final, Contract::ConcurrentWrites) => 8,
            (Rigour::Final, _) => 5,
        }
    }

    /// Calls at once may rightly end differently each time, so that run has no controls.
    fn runs_as_written(&self) -> usize {
        if self.contract == Contract::ConcurrentWrites { 1 } else { self.runs() }
    }
}

fn with_steps<'a>(run: &Run<'a>, steps: Vec<Step>) -> Run<'a> {
    Run { steps: steps.into_iter().map(Cow::Owned).collect(), ..run.clone() }
}
