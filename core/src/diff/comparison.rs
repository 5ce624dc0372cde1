//! What comparing the runs of one script showed.

use super::difference::{Difference, Place};
use mcp_lockstep_model::Excuse;
use mcp_lockstep_spec::Rule;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub const AFTER_DIVERGENCE: Excuse = Excuse {
    key: "after-divergence",
    reason: "A step was not compared, since an earlier one had left the two servers in different \
             states, or had ended one of them.",
};

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The first of each kind in each place, in the order seen.
    pub differences: Vec<Difference>,
    /// The places that differ between runs of the reference, and so were not compared.
    pub varied: BTreeSet<Place>,
    /// By subject, the summary of a difference that only some of the runs showed.
    pub intermittent: BTreeMap<String, String>,
    /// By subject, the changes that break no client, such as "new member total".
    pub additions: BTreeSet<(String, String)>,
    /// What could not be compared, as sentences.
    pub notes: BTreeSet<String>,
    /// How many steps were not compared, by the reason.
    pub excuses: BTreeMap<Excuse, u64>,
    /// The rules that were put to the test and held, once for each time.
    pub held: Vec<&'static Rule>,
    /// The step after which the servers' states differ, so that no later one was compared.
    pub diverged_at: Option<usize>,
}

impl Comparison {
    /// Counts the rule as held if nothing was `found`. `answers` gives what to show side by side.
    pub(super) fn check(
        &mut self,
        rule: &'static Rule,
        found: Vec<Difference>,
        step: Option<usize>,
        answers: impl Fn() -> [Value; 2],
    ) {
        if found.is_empty() {
            self.held.push(rule);
        }
        let mut shown = None;
        for difference in found {
            if self.differences.iter().all(|known| !known.is(&difference)) {
                let answers = shown.get_or_insert_with(|| Arc::new(answers())).clone();
                self.differences.push(Difference { step, answers, ..difference });
            }
        }
    }

    pub(super) fn add(&mut self, subject: &str, addition: impl Into<String>) {
        self.additions.insert((subject.to_owned(), addition.into()));
    }

    pub fn excuse(&mut self, excuse: Excuse, steps: usize) {
        if steps > 0 {
            *self.excuses.entry(excuse).or_default() += steps as u64;
        }
    }
}
