//! Collects what the features say into a [`Judgement`].

use super::breach::Breach;
use super::excuse::Excuse;
use super::judgement::{Judgement, Violation};
use crate::wire::{Exchange, Facts};
use fnv::FnvHashMap;
use mcp_lockstep_spec::{Revision, Rule, Transport};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A server that breaks rules without end must not fill our memory.
const MAX_VIOLATIONS: usize = 500;
const MAX_SKIPS: usize = 50;

/// The client action that a verdict is about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub exchange: Option<Exchange>,
    pub step: Option<usize>,
    /// None where no revision has been agreed.
    pub revision: Option<Revision>,
}

pub struct Collector {
    /// The index of the event being judged.
    pub event: usize,
    /// Each rule put to the test, by step. Kept only when rulings are wanted.
    pub tested: Option<BTreeSet<(usize, &'static str)>>,
    judgement: Judgement,
    /// How often each rule held. Every message adds to several, so they are found by address.
    held: FnvHashMap<usize, (&'static Rule, u64)>,
    transport: Transport,
    facts: Arc<Facts>,
}

impl Collector {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        let (judgement, held) = Default::default();
        Self { event: 0, tested: None, judgement, held, transport, facts }
    }

    pub fn about(&mut self, subject: Subject) -> Verdicts<'_> {
        Verdicts { subject, event: self.event, collector: self }
    }

    pub fn violations(&self) -> &[Violation] {
        &self.judgement.violations
    }

    pub fn excuse(&mut self, excuse: Excuse) {
        *self.judgement.excuses.entry(excuse).or_default() += 1;
    }

    /// Completes the violations that this event or a later one showed, and drops those seen before.
    pub fn complete_since(
        &mut self,
        event: usize,
        concerns_of: impl Fn(&Violation) -> BTreeSet<String>,
    ) {
        let violations = &mut self.judgement.violations;
        let first_new = violations.partition_point(|violation| violation.event < event);
        for mut new in violations.split_off(first_new) {
            if new.concerns.is_empty() {
                new.concerns = concerns_of(&new);
            }
            let is_repeat = |seen: &Violation| {
                (seen.rule.id, &seen.cause, &seen.traits, &seen.concerns)
                    == (new.rule.id, &new.cause, &new.traits, &new.concerns)
            };
            let is_new_rule = || violations.iter().all(|seen| seen.rule.id != new.rule.id);
            let has_room = violations.len() < MAX_VIOLATIONS || is_new_rule();
            if has_room && !violations.iter().any(is_repeat) {
                violations.push(new);
            }
        }
    }

    pub fn finish(mut self) -> Judgement {
        self.complete_since(0, |_| BTreeSet::new());
        self.judgement.held = self.held.values().map(|(rule, times)| (rule.id, *times)).collect();
        self.judgement
    }
}

/// Where a feature writes its verdicts on one subject.
pub struct Verdicts<'a> {
    collector: &'a mut Collector,
    subject: Subject,
    /// The index of the event that shows them.
    event: usize,
}

impl Verdicts<'_> {
    pub fn subject(&self) -> Subject {
        self.subject
    }

    pub fn event(&self) -> usize {
        self.event
    }

    /// For verdicts on another subject.
    pub fn about(&mut self, subject: Subject) -> Verdicts<'_> {
        Verdicts { collector: self.collector, subject, event: self.event }
    }

    /// For verdicts that blame another step of the script, if there is one.
    pub fn blaming(&mut self, step: Option<usize>) -> Verdicts<'_> {
        self.about(Subject { step: step.or(self.subject.step), ..self.subject })
    }

    /// For verdicts under another revision's rules.
    pub fn in_revision(&mut self, revision: Revision) -> Verdicts<'_> {
        self.about(Subject { revision: Some(revision), ..self.subject })
    }

    /// For verdicts on what an earlier event showed.
    pub fn shown_by(&mut self, event: usize) -> Verdicts<'_> {
        Verdicts { collector: self.collector, subject: self.subject, event }
    }

    /// Records that the rule held, or how it broke. Outside the rule's revisions and transports
    /// it records nothing, so the catalogue alone decides where a rule holds.
    pub fn check(&mut self, rule: &'static Rule, breach: Option<Breach>) {
        match breach {
            None => self.held(rule),
            Some(breach) => self.broke(rule, breach),
        }
    }

    pub fn require(&mut self, rule: &'static Rule, holds: bool, breach: impl FnOnce() -> Breach) {
        if holds { self.held(rule) } else { self.broke(rule, breach()) }
    }

    pub fn held(&mut self, rule: &'static Rule) {
        if self.put_to_test(rule).is_some() {
            self.collector.held.entry(std::ptr::from_ref(rule).addr()).or_insert((rule, 0)).1 += 1;
        }
    }

    /// For a rule that only forbids, at the end of the trace: it held unless it was broken.
    pub fn held_throughout(&mut self, rule: &'static Rule) {
        let is_broken = self.violations().iter().any(|violation| violation.rule.id == rule.id);
        if !is_broken && self.subject.revision.is_some() {
            self.held(rule);
        }
    }

    pub fn broke(&mut self, rule: &'static Rule, breach: Breach) {
        let Some(revision) = self.put_to_test(rule) else { return };
        self.collector.judgement.violations.push(Violation {
            rule,
            revision,
            cause: breach.cause,
            traits: breach.traits,
            earlier_traits: breach.earlier_traits,
            concerns: breach.concerns,
            crash_site: breach.crash_site,
            summary: breach.summary,
            allowed: breach.allowed.unwrap_or_else(|| rule.text.to_owned()),
            exchange: self.subject.exchange,
            step: self.subject.step,
            event: self.event,
            timed_out: breach.timed_out,
        });
    }

    pub fn violations(&self) -> &[Violation] {
        self.collector.violations()
    }

    /// Withdraws violations that a later event has explained, and tells whether there were any.
    pub fn retract(&mut self, is_explained: impl Fn(&Violation) -> bool) -> bool {
        self.collector.judgement.violations.extract_if(.., |it| is_explained(it)).count() > 0
    }

    /// Records that something was not held against the server.
    pub fn excuse(&mut self, excuse: Excuse) {
        self.collector.excuse(excuse);
    }

    /// The same, where the report must not say that `rule` held, as when a limit of ours was reached.
    pub fn leave_unverified(&mut self, rule: &'static Rule, excuse: Excuse) {
        self.excuse(excuse);
        if self.revision_for(rule).is_some() {
            self.collector.judgement.unverified.insert(rule.id, excuse);
        }
    }

    pub fn skip(&mut self, what_and_why: String) {
        let skips = &mut self.collector.judgement.skips;
        if skips.len() < MAX_SKIPS {
            skips.insert(what_and_why);
        }
    }

    /// For recording what the trace covered: its messages, behaviours, transitions and service.
    pub fn coverage(&mut self) -> &mut Judgement {
        &mut self.collector.judgement
    }

    /// The revision in which the rule applies to the subject, if it does. With none agreed, that is
    /// the newest handshake revision that the server serves.
    pub fn revision_for(&self, rule: &Rule) -> Option<Revision> {
        let Collector { transport, facts, .. } = &*self.collector;
        if let Some(agreed) = self.subject.revision {
            return rule.revision_in(agreed, *transport);
        }
        Revision::ALL
            .into_iter()
            .filter(|revision| facts.offers.is_empty() || facts.serves(*revision))
            .filter(|revision| rule.applies(*revision, *transport))
            .max_by_key(|revision| (!revision.is_modern(), *revision))
    }

    fn put_to_test(&mut self, rule: &'static Rule) -> Option<Revision> {
        let revision = self.revision_for(rule)?;
        if let (Some(tested), Some(step)) = (&mut self.collector.tested, self.subject.step) {
            tested.insert((step, rule.id));
        }
        Some(revision)
    }
}
