//! What a run has learned about the sources of values that make each tool succeed.

use crate::finding::LinkRow;
use crate::tools::names::{Verb, verb_and_nouns};
use std::collections::BTreeMap;

/// The source that stands for leaving an optional parameter out.
pub const LEFT_OUT: &str = "left out";
/// Bounds what a server that keeps changing its replies can make us remember.
const MAX_LINKS: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub tools: BTreeMap<String, Score>,
    by_source: BTreeMap<Link, Score>,
    /// The same for all tools together, since parameters of one name usually take the same values.
    by_parameter: BTreeMap<(String, Source), Score>,
}

/// A source of values, for one parameter of one tool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub tool: String,
    pub parameter: String,
    pub source: Source,
}

/// Where a value comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// We made it up or took it from the schema or an error, in the way that this names.
    Own(String),
    /// A call of `tool` that succeeded had it for this parameter.
    Sent { tool: String, parameter: String },
    /// The reply of `tool` had it in this member, or after this word.
    Returned { tool: String, place: String },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub successes: usize,
    pub failures: usize,
}

impl Source {
    pub fn is_creating_tool(&self) -> bool {
        match self {
            Self::Own(_) => false,
            Self::Sent { tool, .. } | Self::Returned { tool, .. } => {
                verb_and_nouns(tool).0 == Verb::Create
            }
        }
    }
}

impl Score {
    pub fn of(succeeded: bool) -> Self {
        Self { successes: succeeded.into(), failures: (!succeeded).into() }
    }

    pub fn tries(self) -> usize {
        self.successes + self.failures
    }

    fn add(&mut self, other: Self) {
        self.successes += other.successes;
        self.failures += other.failures;
    }
}

impl Links {
    /// What [`Self::weigh`] multiplies the guess by for a link that has not been tried.
    pub const UNTRIED: usize = 64;

    pub fn tool(&self, name: &str) -> Score {
        self.tools.get(name).copied().unwrap_or_default()
    }

    pub fn score(&self, link: &Link) -> Score {
        self.by_source.get(link).copied().unwrap_or_default()
    }

    /// Each tool, with an optional parameter that it has succeeded without.
    pub fn needless(&self) -> impl Iterator<Item = (&str, &str)> {
        let worked = self.by_source.iter().filter(|(_, score)| score.successes > 0);
        let left_out =
            worked.filter(|(it, _)| matches!(&it.source, Source::Own(how) if how == LEFT_OUT));
        left_out.map(|(link, _)| (link.tool.as_str(), link.parameter.as_str()))
    }

    pub fn count_call(&mut self, tool: &str, score: Score) {
        self.tools.entry(tool.to_owned()).or_default().add(score);
    }

    pub fn count_link(&mut self, link: Link, score: Score) {
        if self.by_source.len() < MAX_LINKS || self.by_source.contains_key(&link) {
            let shared = (link.parameter.clone(), link.source.clone());
            self.by_parameter.entry(shared).or_default().add(score);
            self.by_source.entry(link).or_default().add(score);
        }
    }

    /// The first guess at a link's weight, corrected by how it has done: up to eight times as much
    /// for one that succeeds, and ever less for one that never has. Until it has succeeded in this
    /// tool, how it did in the others counts too.
    pub fn weigh(&self, link: &Link, guess: usize) -> usize {
        let corrected = |weight: usize, Score { successes, failures }| match successes {
            0 => weight / (1 + failures),
            _ => weight * 8 * successes / (successes + failures),
        };
        let own = self.score(link);
        let mut weight = corrected(guess * Self::UNTRIED, own);
        if own.successes == 0
            && let Some(all) = self.by_parameter.get(&(link.parameter.clone(), link.source.clone()))
        {
            // A failure elsewhere may have been another parameter's fault, so it counts for less.
            let failures = all.failures.saturating_sub(own.failures) / 4;
            weight = corrected(weight, Score { failures, ..*all });
        }
        weight.max(usize::from(guess > 0))
    }

    pub fn add(&mut self, other: &Self) {
        other.tools.iter().for_each(|(tool, score)| self.count_call(tool, *score));
        other.by_source.iter().for_each(|(link, score)| self.count_link(link.clone(), *score));
    }

    /// For each parameter that worked with another tool's value and hardly ever with our own, the
    /// source that worked most often.
    pub fn rows(&self) -> Vec<LinkRow> {
        const RARELY: usize = 10;
        let mut by_parameter: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (link, score) in self.by_source.iter().filter(|(_, score)| score.successes > 0) {
            let sources = by_parameter.entry((&link.tool, &link.parameter)).or_default();
            sources.push((&link.source, score.successes));
        }
        let row = |((to, parameter), sources): ((&String, &String), Vec<(&Source, usize)>)| {
            let (mut own, mut linked, mut best) = (0, 0, None);
            for (source, successes) in sources {
                match source {
                    Source::Own(_) => own += successes,
                    Source::Sent { tool, parameter: value }
                    | Source::Returned { tool, place: value } => {
                        linked += successes;
                        let creates =
                            (source.is_creating_tool(), matches!(source, Source::Returned { .. }));
                        best = best.max((tool != to).then_some((creates, successes, tool, value)));
                    }
                }
            }
            let (_, successes, from, value) = best.filter(|_| own * RARELY < linked)?;
            Some(LinkRow {
                from: from.clone(),
                value: value.clone(),
                to: to.clone(),
                parameter: parameter.clone(),
                successes: successes as u64,
            })
        };
        by_parameter.into_iter().filter_map(row).collect()
    }
}
