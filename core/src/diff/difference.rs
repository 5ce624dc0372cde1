//! One way in which the target differs from the reference.

use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Revision, Rule};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What differs about the values at one path.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// Whether they are there, how many there are, or their types. Nothing inside them is compared.
    #[default]
    Shape,
    Value,
    Order,
    /// In prose, the word that follows this one.
    WordAfter(String),
}

/// Where a difference is. It is the same for every call of one tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Such as `tool search` or `method ping`.
    pub subject: String,
    /// A JSON Pointer with `*` for each index. It is empty for the answer as a whole.
    pub path: String,
    pub aspect: Aspect,
}

impl Place {
    pub fn whole(subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..Self::default() }
    }

    /// Whether a difference at `other` means nothing, given that the reference varies here.
    pub fn covers(&self, other: &Self) -> bool {
        let below = other.path.strip_prefix(&self.path);
        self.subject == other.subject
            && match (&self.aspect, below) {
                (Aspect::Shape, Some(rest)) => rest.is_empty() || rest.starts_with('/'),
                (Aspect::Value, Some("")) => matches!(other.aspect, Aspect::Value | Aspect::Order),
                (aspect, Some("")) => *aspect == other.aspect,
                _ => false,
            }
    }

    /// The name of the innermost member. One with a digit is likely to be an id, and becomes `#`.
    pub fn member(&self) -> &str {
        match self.path.rsplit('/').find(|name| *name != "*").unwrap_or_default() {
            name if name.contains(|c: char| c.is_ascii_digit()) => "#",
            name => name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub rule: &'static Rule,
    pub place: Place,
    /// Finding ids hash it. Differences with one rule, cause and set of traits make one finding.
    pub cause: String,
    pub traits: BTreeSet<String>,
    /// What the finding lists as affected, and what a baseline accepts it for.
    pub concerns: BTreeSet<String>,
    pub summary: String,
    /// The step whose answer shows it.
    pub step: Option<usize>,
    /// What each server said.
    pub answers: Arc<[Value; 2]>,
    pub timed_out: bool,
    pub crash_site: Option<String>,
}

impl Difference {
    /// A difference that makes one finding with those that have the same cause in other subjects.
    pub fn new(rule: &'static Rule, place: Place, cause: &str, summary: String) -> Self {
        Self {
            rule,
            concerns: [place.subject.clone()].into(),
            place,
            cause: cause.to_owned(),
            traits: BTreeSet::new(),
            summary,
            step: None,
            answers: Arc::default(),
            timed_out: false,
            crash_site: None,
        }
    }

    /// Gives it a finding apart from other subjects', since each tool has code of its own.
    pub fn kept_to_its_subject(mut self) -> Self {
        self.traits.insert(self.place.subject.clone());
        self
    }

    /// Names the member too, so that a baseline does not accept a later change in another one.
    pub fn naming_its_member(mut self) -> Self {
        if !self.place.member().is_empty() {
            self.concerns = [format!("{} at {}", self.place.subject, self.place.member())].into();
        }
        self
    }

    /// Equal for the same difference in other runs and other scripts.
    pub fn key(&self) -> (&'static str, String, Place) {
        (self.rule.id, self.cause.clone(), self.place.clone())
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.rule.id, &self.cause, &self.place) == (other.rule.id, &other.cause, &other.place)
    }

    /// `event` is the index of the event that shows it in the target's trace.
    pub fn violation(&self, revision: Revision, event: usize) -> Violation {
        let is_cited = self.rule.citation(revision).is_some();
        Violation {
            rule: self.rule,
            revision: if is_cited { revision } else { Revision::LATEST_LEGACY },
            cause: self.cause.clone(),
            traits: self.traits.clone(),
            earlier_traits: BTreeSet::new(),
            concerns: self.concerns.clone(),
            crash_site: self.crash_site.clone(),
            summary: self.summary.clone(),
            allowed: "what the other server does; --update-baseline accepts an intended change"
                .to_owned(),
            exchange: None,
            step: self.step,
            event,
            timed_out: self.timed_out,
        }
    }
}
