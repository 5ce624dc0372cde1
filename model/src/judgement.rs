//! What the model says of a trace.

use crate::{Exchange, Excuse};
use mcp_lockstep_spec::{Revision, Rule, rules};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: &'static Rule,
    /// Always one that the rule cites.
    pub revision: Revision,
    /// How the rule was broken. Never holds message text, ids or a revision.
    pub cause: String,
    /// What was unusual in the input. Some may be incidental: shrinking leaves those that matter.
    pub traits: BTreeSet<String>,
    /// The traits of all the input before it, where the culprit may have come earlier.
    pub earlier_traits: BTreeSet<String>,
    pub summary: String,
    pub allowed: String,
    /// The client action at fault, and its script step.
    pub exchange: Option<Exchange>,
    pub step: Option<usize>,
    /// The index of the event that showed it.
    pub event: usize,
    /// It rests on a deadline, so only a run with a longer one can confirm it.
    pub timed_out: bool,
}

/// Begins the traits that name a method rather than something odd.
pub(crate) const METHOD_TRAIT: &str = "method ";
/// The trait of a request that is sent only to see whether the server still serves.
pub(crate) const PLAIN_TRAIT: &str = "plain request";
/// The trait of a line on stdio that went out in several writes.
pub(crate) const SPLIT_TRAIT: &str = "line written in parts";
/// Gives way to any trait that says what made the input so.
pub(crate) const UNPARSEABLE_TRAIT: &str = "unparseable input";

/// What a failure is called after illegal input, and what when the client was wholly legal. The last
/// two pairs are a duty, and its stronger form in 2026-07-28.
static LEGAL_FORMS: [(&Rule, &Rule); 7] = [
    (&rules::SERVER_SURVIVES, &rules::SERVER_CRASH),
    (&rules::SERVER_KEEPS_SERVING, &rules::JSONRPC_REPLY),
    (&rules::LIFECYCLE_STATE_KEPT, &rules::LIFECYCLE_HANDSHAKE_SERVED),
    (&rules::LIFECYCLE_STATE_KEPT, &rules::LIFECYCLE_REQUEST_SERVED),
    (&rules::LIFECYCLE_STATE_KEPT, &rules::PING_ANSWERED),
    (&rules::JSONRPC_METHOD_NOT_FOUND, &rules::HTTP_METHOD_NOT_FOUND),
    (&rules::RESOURCES_PATH_VALIDATED, &rules::RESOURCES_PATH_TRAVERSAL),
];

/// The rule that the same failure falls under after illegal input, which for most is the rule itself.
pub fn family(rule: &str) -> &str {
    let pair = LEGAL_FORMS.iter().find(|(_, legal)| legal.id == rule);
    pair.map_or(rule, |(illegal, _)| illegal.id)
}

impl Violation {
    /// The traits that identify it: what was odd, or failing that the methods, or failing that all.
    pub fn marks(&self) -> BTreeSet<String> {
        let rank = |name: &str| match name {
            PLAIN_TRAIT => 3,
            _ if name.starts_with(METHOD_TRAIT) => 2,
            UNPARSEABLE_TRAIT => 1,
            _ => 0,
        };
        let best = self.traits.iter().map(|name| rank(name)).min();
        let marks = self.traits.iter().filter(|name| Some(rank(name)) == best);
        marks.cloned().collect()
    }

    /// Whether these are its marks, or some of its traits. Nearly every case has a plain request,
    /// so that trait counts only where nothing else marks the violation.
    pub fn has_marks(&self, marks: &BTreeSet<String>) -> bool {
        marks.is_subset(&self.traits)
            && (!marks.contains(PLAIN_TRAIT) || self.marks().contains(PLAIN_TRAIT))
    }

    /// Whether this known failure accounts for `other` too.
    pub fn explains(&self, other: &Self) -> bool {
        self.is_same_kind(other) && self.marks().is_subset(&other.traits)
    }

    /// Whether `self` is `other` again, or a plainer form of it. The rule may differ: a failure
    /// that stays when the illegal input goes falls under a stronger one.
    pub fn is_form_of(&self, other: &Self) -> bool {
        let is_shared = |mark: &String| {
            mark == PLAIN_TRAIT
                || other.traits.contains(mark)
                || other.earlier_traits.contains(mark)
        };
        self.is_same_kind(other) && self.marks().iter().all(is_shared)
    }

    /// The rule whose section of the specification to cite. A failure that takes a line written in
    /// parts lies in the transport, whichever duty then goes unmet.
    pub fn cited_rule(&self) -> &'static Rule {
        if self.traits.contains(SPLIT_TRAIT) { &rules::STDIO_ONLY_MESSAGES } else { self.rule }
    }

    /// The same rule id for all violations that can explain each other.
    pub fn family(&self) -> &'static str {
        family(self.rule.id)
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        let is_legal_form = || self.family() == other.rule.id;
        self.cause == other.cause && (self.rule.id == other.rule.id || is_legal_form())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The first of each rule, cause and set of traits, in the order seen.
    pub violations: Vec<Violation>,
    /// How often each rule was put to the test and held.
    pub held: BTreeMap<&'static str, u64>,
    /// Client messages judged.
    pub messages: u64,
    /// Hashes of (transition, method, outcome, error code), the same in every run.
    pub behaviours: BTreeSet<u64>,
    /// Indexes into [`crate::lifecycle::TABLE`].
    pub transitions: BTreeSet<usize>,
    /// What could not be judged, and why.
    pub skips: BTreeSet<String>,
    /// How often each excuse was granted.
    pub excuses: BTreeMap<Excuse, u64>,
    /// The rules, by id, that an excuse kept from being checked in full.
    pub unverified: BTreeMap<&'static str, Excuse>,
}

/// What the specification says of one script step, for pins and unmet expectations.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub step: usize,
    /// The rule that speaks most directly of the step.
    pub rule: &'static Rule,
    pub revision: Revision,
    pub allowed: String,
    /// The outcome is the vendor's to define: a method or URL outside the specification, or a legal
    /// call of the server's own tools, prompts or resources.
    pub vendor: bool,
    /// The rule speaks for the answer that came, and is not just the nearest to the step.
    pub upholds: bool,
    /// The rule prescribes the error code or status, so that any other is wrong.
    pub exact: bool,
}
