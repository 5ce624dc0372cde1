//! Collects what the judges say into a [`Judgement`].

use crate::{Exchange, Excuse, Facts, Judgement, Violation, concerns};
use mcp_lockstep_spec::{Revision, Rule, Transport};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

/// A server that breaks rules without end must not fill our memory.
const MAX_VIOLATIONS: usize = 500;
const MAX_SKIPS: usize = 50;
const QUOTED_BYTES: usize = 240;

/// What the next verdicts are about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Subject {
    pub exchange: Option<Exchange>,
    pub step: Option<usize>,
    /// None where no revision has been agreed.
    pub revision: Option<Revision>,
}

/// One way in which a rule was broken: see [`Violation`] for the fields.
#[derive(Clone, Debug, Default)]
pub struct Breach {
    cause: String,
    summary: String,
    allowed: Option<String>,
    concerns: BTreeSet<String>,
    crash_site: Option<String>,
    traits: BTreeSet<String>,
    earlier_traits: BTreeSet<String>,
    timed_out: bool,
}

impl Breach {
    pub fn new(cause: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { cause: cause.into(), summary: summary.into(), ..Self::default() }
    }

    /// Says what was allowed more exactly than the rule's own text does.
    pub fn allowing(mut self, allowed: impl Into<String>) -> Self {
        self.allowed = Some(allowed.into());
        self
    }

    /// Names the tool, prompt or resource at fault, where that is not what the request names.
    pub fn concerning(mut self, kind: &str, name: &str) -> Self {
        self.concerns.insert(concerns::name(kind, name));
        self
    }

    pub fn with_concerns(mut self, concerns: BTreeSet<String>) -> Self {
        self.concerns.extend(concerns);
        self
    }

    /// The server died. `site` is empty if it did not say where.
    pub fn death(mut self, site: String) -> Self {
        self.crash_site = Some(site);
        self
    }

    pub fn with_traits(mut self, traits: impl IntoIterator<Item = String>) -> Self {
        self.traits.extend(traits);
        self
    }

    pub fn after(mut self, earlier_traits: impl IntoIterator<Item = String>) -> Self {
        self.earlier_traits.extend(earlier_traits);
        self
    }

    pub fn timed_out(mut self) -> Self {
        self.timed_out = true;
        self
    }
}

pub struct Verdicts {
    pub subject: Subject,
    /// The index of the event being judged.
    pub event: usize,
    pub judgement: Judgement,
    /// Each rule put to the test, by step. Kept only when rulings are wanted.
    pub tested: Option<BTreeSet<(usize, &'static str)>>,
    transport: Transport,
    facts: Arc<Facts>,
}

impl Verdicts {
    pub fn new(transport: Transport, facts: Arc<Facts>) -> Self {
        Self {
            subject: Subject::default(),
            event: 0,
            judgement: Judgement::default(),
            tested: None,
            transport,
            facts,
        }
    }

    /// Records that the rule held, or how it broke. Outside the rule's revisions and transports
    /// it records nothing, so the catalogue alone decides where a rule holds.
    pub fn check(&mut self, rule: &'static Rule, breach: Option<Breach>) {
        let Some(revision) = self.revision_for(rule) else {
            return;
        };
        if let (Some(tested), Some(step)) = (&mut self.tested, self.subject.step) {
            tested.insert((step, rule.id));
        }
        match breach {
            None => *self.judgement.held.entry(rule.id).or_default() += 1,
            Some(breach) => self.record(rule, revision, breach),
        }
    }

    pub fn require(&mut self, rule: &'static Rule, holds: bool, breach: impl FnOnce() -> Breach) {
        self.check(rule, (!holds).then(breach));
    }

    pub fn held(&mut self, rule: &'static Rule) {
        self.check(rule, None);
    }

    pub fn broke(&mut self, rule: &'static Rule, breach: Breach) {
        self.check(rule, Some(breach));
    }

    /// Withdraws violations that a later event has explained.
    pub fn retract(&mut self, is_explained: impl Fn(&Violation) -> bool) {
        self.judgement.violations.retain(|violation| !is_explained(violation));
    }

    /// Records that something was not held against the server.
    pub fn excuse(&mut self, excuse: Excuse) {
        *self.judgement.excuses.entry(excuse).or_default() += 1;
    }

    /// The same, where the report must not say that `rule` held, as when a limit of ours was reached.
    pub fn leave_unverified(&mut self, rule: &'static Rule, excuse: Excuse) {
        self.excuse(excuse);
        if self.revision_for(rule).is_some() {
            self.judgement.unverified.insert(rule.id, excuse);
        }
    }

    pub fn skip(&mut self, what_and_why: String) {
        if self.judgement.skips.len() < MAX_SKIPS {
            self.judgement.skips.insert(what_and_why);
        }
    }

    /// The subject's revision, or with none agreed the newest handshake revision that the server serves.
    pub fn revision_for(&self, rule: &Rule) -> Option<Revision> {
        if let Some(agreed) = self.subject.revision {
            return rule.revision_in(agreed, self.transport);
        }
        let nothing_known = self.facts.offers.is_empty();
        Revision::ALL
            .into_iter()
            .filter(|revision| nothing_known || self.facts.serves(*revision))
            .filter(|revision| rule.applies(*revision, self.transport))
            .max_by_key(|revision| (!revision.is_modern(), *revision))
    }

    /// Completes the violations that this event or a later one showed, and drops those seen before.
    pub fn settle_since(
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

    fn record(&mut self, rule: &'static Rule, revision: Revision, breach: Breach) {
        self.judgement.violations.push(Violation {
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
}

/// Foreign text on one line, cut between words so that a secret in it can still be recognised.
pub fn quote(text: impl Display) -> String {
    let text = text.to_string();
    let mut quoted = String::new();
    for word in text.split_whitespace().flat_map(|word| [word, " "]) {
        for piece in word.split_inclusive('"') {
            if quoted.len() + piece.len() > QUOTED_BYTES {
                return quoted + "…";
            }
            quoted.push_str(piece);
        }
    }
    quoted.trim_end().to_owned()
}
