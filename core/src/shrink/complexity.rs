//! Which of two scripts is simpler. Each accepted candidate is strictly simpler, so shrinking ends.

use super::{TrackedStep, canonical};
use crate::script::Action;
use mcp_lockstep_model::Credential;
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Compares scripts of the same length. Earlier fields matter more.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Complexity {
    /// Raw bytes, options, and an `initialize` that is not the canonical one.
    irregularities: usize,
    /// JSON values, at any depth.
    nodes: usize,
    /// How far the versions asked for are from the preferred one.
    versions: usize,
    /// Requests whose id is not their number.
    misnumbered: usize,
    /// The length of strings and the magnitude of numbers.
    size: u128,
}

pub(super) fn is_simpler(
    candidate: &[TrackedStep],
    best: &[TrackedStep],
    preferred: Revision,
) -> bool {
    let by_length = candidate.len().cmp(&best.len());
    let by_complexity = || complexity(candidate, preferred).cmp(&complexity(best, preferred));
    by_length.then_with(by_complexity).is_lt()
}

/// A hash of the steps. The cache stores this, since the steps of a long script are large.
pub(super) fn digest(steps: &[TrackedStep]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for step in steps {
        format!("{:?}", **step).hash(&mut hasher);
    }
    hasher.finish()
}

fn complexity(steps: &[TrackedStep], preferred: Revision) -> Complexity {
    let mut complexity = Complexity::default();
    let ids = steps.iter().flat_map(TrackedStep::request_ids).map(|(_, id)| id);
    complexity.misnumbered = ids.zip(1..).filter(|(id, number)| *id != number).count();
    for step in steps {
        complexity.irregularities += irregularities(step);
        for version in canonical::versions_named(step) {
            let ranked = canonical::simplest_versions(version, preferred);
            complexity.versions += ranked.iter().take_while(|known| **known != version).count();
        }
        let options = step.headers.values().chain(step.answers.values());
        for value in step.message().into_iter().chain(options) {
            complexity.add(value);
        }
        if let Action::Raw(bytes) = &step.action {
            complexity.size += size_of_text(bytes);
        }
    }
    complexity
}

fn irregularities(step: &TrackedStep) -> usize {
    let flags = [
        matches!(step.action, Action::Raw(_)),
        step.method() == Some("initialize") && !canonical::is_canonical_initialize(step),
        canonical::has_other_invalid_utf8(step),
        !step.wait,
        step.label.is_some(),
        step.session.is_some(),
        step.token != Credential::Configured,
        step.frame.crlf,
        step.follow,
        step.until,
        step.poll,
        step.observe,
    ];
    let listed = step.frame.split.len() + step.headers.len() + step.answers.len();
    listed + flags.into_iter().filter(|set| *set).count()
}

impl Complexity {
    fn add(&mut self, value: &Value) {
        self.nodes += 1;
        match value {
            Value::Null => {}
            Value::Bool(set) => self.size += u128::from(*set),
            Value::Number(number) => {
                let magnitude = number.as_i128().map_or(1 << 64, i128::unsigned_abs);
                self.size += 2 * magnitude + u128::from(!number.is_u64());
            }
            Value::String(text) => self.size += size_of_text(text.as_bytes()),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(members) => members.values().for_each(|member| self.add(member)),
        }
    }
}

/// `x` is the simplest letter, and `1` the next.
fn size_of_text(bytes: &[u8]) -> u128 {
    let size = |byte: &u8| match byte {
        b'x' => 3,
        b'1' => 4,
        _ => 5,
    };
    bytes.iter().map(size).sum()
}
