//! What the model says of a trace.

use super::excuse::Excuse;
use super::keys::{FrozenKey, SharedCause};
use super::tool_use::ToolUse;
use crate::wire::Exchange;
use crate::wire::crash_report::LAST_LINE;
use mcp_lockstep_spec::{Revision, Rule, rules};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: &'static Rule,
    /// Always one that the rule cites.
    pub revision: Revision,
    /// The frozen key of the way in which the rule was broken. It never holds message text, ids or
    /// a revision.
    pub cause: String,
    /// What was unusual in the input. Some may be incidental: shrinking leaves those that matter.
    pub traits: BTreeSet<String>,
    /// The traits of all the input before it, where the culprit may have come earlier.
    pub earlier_traits: BTreeSet<String>,
    /// The tools, prompts and resources that it is about, as [`crate::concerns::name`] writes them.
    /// Before shrinking, some may be bystanders.
    pub concerns: BTreeSet<String>,
    /// For a server that was seen to die, the failing frames or the panic line. If the server left
    /// no report, its last line on stderr or nothing.
    pub crash_site: Option<String>,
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
pub const METHOD_TRAIT: &str = "method ";
/// The trait of a request that is sent only to see whether the server still serves.
pub const PLAIN_TRAIT: &str = "plain request";
/// The trait of a line on stdio that went out in several writes.
pub(crate) const SPLIT_TRAIT: &str = "line written in parts";
/// The trait of input that is not JSON. Any trait that says why it is not takes precedence.
pub(crate) const UNPARSEABLE_TRAIT: &str = "unparseable input";
/// Marks a death on a line that is no message. A server that gives up on one gives up on them all,
/// so how the line was malformed tells no two such deaths apart.
pub const UNDECODABLE_TRAIT: &str = "a line that is no message";

/// Pairs of rules for one failure: the first applies after illegal input, and the second when the
/// client kept every rule. In the last two pairs, the second is the stronger form of 2026-07-28.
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
    pub(crate) fn has_cause(&self, cause: impl FrozenKey) -> bool {
        self.cause == cause.to_string()
    }

    /// Its marks, which are the traits that identify it.
    pub fn marks(&self) -> BTreeSet<String> {
        match self.traits.get(UNDECODABLE_TRAIT) {
            Some(undecodable) => [undecodable.clone()].into(),
            None => self.most_telling_traits(),
        }
    }

    /// The traits that say what was odd. Without any, those that name a method, or else all.
    pub fn most_telling_traits(&self) -> BTreeSet<String> {
        let rank = |name: &str| match name {
            UNDECODABLE_TRAIT => 4,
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

    pub fn is_death(&self) -> bool {
        self.crash_site.is_some()
    }

    /// Whether the server died, or broke a connection as a worker does when it dies.
    pub fn shows_an_outage(&self) -> bool {
        self.is_death() || self.has_cause(SharedCause::ConnectionClosed)
    }

    /// Whether a tool, a prompt or a resource may be what missed the deadline.
    pub fn is_hung_call(&self) -> bool {
        self.timed_out && self.has_cause(SharedCause::NoReply) && !self.concerns.is_empty()
    }

    /// Whether the fault would lie in refusing, and not in how the refusal was written or framed.
    pub fn is_about_a_refusal(&self) -> bool {
        const ON_FORM: [&str; 7] = [
            "jsonrpc.reply-id",
            "jsonrpc.single-reply",
            "jsonrpc.envelope",
            "jsonrpc.notification-silence",
            "shape.",
            "stdio.",
            "cancel.",
        ];
        !self.is_death() && !ON_FORM.iter().any(|start| self.rule.id.starts_with(start))
    }

    /// Whether it is a crash whose report says where. That identifies it, whatever input led there.
    pub fn is_located(&self) -> bool {
        self.crash_site
            .as_ref()
            .is_some_and(|site| !site.is_empty() && !site.starts_with(LAST_LINE))
    }

    /// Whether this known failure accounts for `other` too.
    pub fn explains(&self, other: &Self) -> bool {
        self.is_same_mistake(other) && self.concerns.is_subset(&other.concerns)
    }

    /// Whether `other` is this known failure again, though perhaps in another tool.
    pub fn is_same_mistake(&self, other: &Self) -> bool {
        self.is_same_kind(other) && (self.is_located() || self.marks().is_subset(&other.traits))
    }

    /// Whether `self` is `other` again, or a plainer form of it. The rule may differ: a failure
    /// that stays when the illegal input goes falls under a stronger one.
    pub fn is_form_of(&self, other: &Self) -> bool {
        let is_shared = |mark: &String| {
            mark == PLAIN_TRAIT
                || other.traits.contains(mark)
                || other.earlier_traits.contains(mark)
        };
        let marks = self.marks();
        // What killed or stopped a server may have come long before that showed.
        let may_blame_another = self.is_death()
            || (self.timed_out && marks.iter().any(|mark| mark.starts_with(METHOD_TRAIT)));
        self.is_same_kind(other)
            && (self.is_located() || marks.iter().all(is_shared))
            && (may_blame_another || self.concerns.is_subset(&other.concerns))
    }

    /// The rule whose section of the specification to cite. A failure that happens only when a line
    /// is written in parts is a fault of the transport, whichever rule it then breaks.
    pub fn cited_rule(&self) -> &'static Rule {
        if self.traits.contains(SPLIT_TRAIT) { &rules::STDIO_ONLY_MESSAGES } else { self.rule }
    }

    /// The same rule id for all violations that can explain each other.
    pub fn family(&self) -> &'static str {
        family(self.rule.id)
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        let is_legal_form = || self.family() == other.rule.id;
        self.cause == other.cause
            && self.crash_site == other.crash_site
            && (self.rule.id == other.rule.id || is_legal_form())
    }
}

/// How the legal requests with one method fared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    pub was_served: bool,
    /// The server said that it has no such method.
    pub is_absent: bool,
    /// The first other refusal that did not blame the request, as the end of a sentence.
    pub refusal: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The first of each rule, cause, set of traits and tool concerned, in the order seen.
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
    /// How tool calls, lists, `ping` and `server/discover` fared, by method.
    pub service: BTreeMap<String, Service>,
    /// How the legal calls of each tool went.
    pub tools: BTreeMap<String, ToolUse>,
}

impl Judgement {
    /// Records that the excuse kept the rule from being checked.
    pub fn leave_unverified(&mut self, rule: &'static Rule, excuse: Excuse) {
        self.unverified.insert(rule.id, excuse);
        *self.excuses.entry(excuse).or_default() += 1;
    }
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
    /// The rule supports the answer that came. Otherwise it is only the nearest rule to the step.
    pub upholds: bool,
    /// The rule prescribes the error code or status, so that any other is wrong.
    pub exact: bool,
}
