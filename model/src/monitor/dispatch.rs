//! Shows each observation to the features, and collects their verdicts.

use crate::features::{self, Feature};
use crate::tracker::{History, MAIN, Observation, Observer, Standing};
use crate::verdicts::{Collector, Excuse, Subject, Violation};
use crate::wire::{Exchange, Facts};
use mcp_lockstep_spec::{Transport, rules};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The beginnings of the ids of the rules that judge what one tool, prompt or resource produced.
/// The other rules judge the protocol around it, whichever request happens to show the fault.
const RULES_ON_CONTENT: [&str; 9] = [
    "tools.",
    "prompts.",
    "resources.",
    "content.",
    "progress.",
    "mrtr.",
    "shape.result",
    "shape.error",
    "http.stream-",
];

pub struct Dispatcher {
    features: Vec<Box<dyn Feature>>,
    pub collector: Collector,
}

impl Dispatcher {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        Self { features: features::all(), collector: Collector::new(transport, facts) }
    }

    pub fn awaits(&self, exchange: Exchange) -> bool {
        self.features.iter().any(|feature| feature.awaits(exchange))
    }

    /// Completes the violations of the current event and returns them, and moves on to the next.
    pub fn end_event(&mut self, history: &History) -> &[Violation] {
        let event = self.collector.event;
        self.collector.complete_since(event, |violation| default_concerns(violation, history));
        self.collector.event += 1;
        let violations = self.collector.violations();
        &violations[violations.partition_point(|violation| violation.event < event)..]
    }
}

impl Observer for Dispatcher {
    fn observe(&mut self, history: &History, subject: Subject, observation: Observation<'_>) {
        if let Standing::Excused(excuse) = observation.standing() {
            self.collector.excuse(excuse);
        }
        let out = &mut self.collector.about(subject);
        for feature in &mut self.features {
            feature.observe(&observation, history, out);
        }
    }

    fn excuse(&mut self, excuse: Excuse) {
        self.collector.excuse(excuse);
    }

    fn violations(&self) -> &[Violation] {
        self.collector.violations()
    }

    fn event(&self) -> usize {
        self.collector.event
    }
}

/// For a violation whose feature did not say what it concerns.
fn default_concerns(violation: &Violation, history: &History) -> BTreeSet<String> {
    if violation.rule.id == rules::STDIO_ONLY_MESSAGES.id {
        return history.concerns_of(history.open_calls(MAIN));
    }
    let is_on_content = RULES_ON_CONTENT.iter().any(|start| violation.rule.id.starts_with(start));
    let calls = violation.exchange.filter(|_| is_on_content).map(|it| history.calls_of(it));
    history.concerns_of(calls.unwrap_or_default())
}
