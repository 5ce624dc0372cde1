//! What a run has learned about the sources of values that make each tool succeed.

use std::collections::BTreeMap;

/// Bounds what a server that keeps changing its replies can make us remember.
const MAX_LINKS: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub tools: BTreeMap<String, Score>,
    by_source: BTreeMap<Link, Score>,
}

/// A source of values, for one parameter of one tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub tool: String,
    pub parameter: String,
    pub source: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub successes: usize,
    pub failures: usize,
}

impl Score {
    pub fn of(succeeded: bool) -> Self {
        Self { successes: succeeded.into(), failures: (!succeeded).into() }
    }

    fn add(&mut self, other: Self) {
        self.successes += other.successes;
        self.failures += other.failures;
    }
}

impl Links {
    pub fn tool(&self, name: &str) -> Score {
        self.tools.get(name).copied().unwrap_or_default()
    }

    pub fn count_call(&mut self, tool: &str, score: Score) {
        self.tools.entry(tool.to_owned()).or_default().add(score);
    }

    pub fn count_link(&mut self, link: Link, score: Score) {
        if self.by_source.len() < MAX_LINKS || self.by_source.contains_key(&link) {
            self.by_source.entry(link).or_default().add(score);
        }
    }

    /// The first guess at a link's weight, corrected by how it has done: up to eight times as much
    /// for one that succeeds, and ever less for one that never has.
    pub fn weigh(&self, link: &Link, guess: usize) -> usize {
        const SCALE: usize = 64;
        let Score { successes, failures } = self.by_source.get(link).copied().unwrap_or_default();
        let weight = match successes {
            0 => guess * SCALE / (1 + failures),
            _ => guess * SCALE * 8 * successes / (successes + failures),
        };
        weight.max(usize::from(guess > 0))
    }

    pub fn add(&mut self, other: Self) {
        other.tools.into_iter().for_each(|(tool, score)| self.count_call(&tool, score));
        other.by_source.into_iter().for_each(|(link, score)| self.count_link(link, score));
    }
}
