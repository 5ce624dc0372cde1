//! How the calls of one tool went.

use std::collections::BTreeMap;

/// Errors that differ only in their numbers and quoted values count as one kind.
const MAX_KINDS_OF_ERROR: usize = 32;
const KIND_CHARS: usize = 40;
/// A longer error is not quoted, since cutting it here could leave half of a secret.
const LONGEST_ERROR: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolUse {
    pub calls: u64,
    pub succeeded: u64,
    /// For each kind of error, how often it came, and its first text.
    errors: BTreeMap<String, (u64, String)>,
}

impl ToolUse {
    pub(crate) fn count_error(&mut self, text: &str) {
        let unquoted = text.split(['\'', '"', '`']).step_by(2).flat_map(str::chars);
        let kind = unquoted.filter(|c| c.is_alphabetic()).take(KIND_CHARS).collect();
        let text =
            if text.len() > LONGEST_ERROR { "an error that is too long to quote" } else { text };
        self.count_kind(kind, 1, text);
    }

    fn count_kind(&mut self, kind: String, times: u64, text: &str) {
        if self.errors.len() < MAX_KINDS_OF_ERROR || self.errors.contains_key(&kind) {
            self.errors.entry(kind).or_insert_with(|| (0, text.to_owned())).0 += times;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.succeeded += other.succeeded;
        for (kind, (times, text)) in &other.errors {
            self.count_kind(kind.clone(), *times, text);
        }
    }

    pub fn commonest_error(&self) -> Option<&str> {
        self.errors.values().max_by_key(|(times, _)| *times).map(|(_, text)| text.as_str())
    }
}
