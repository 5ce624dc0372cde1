//! Makes a failing script simpler. Only an [`Oracle`] knows what failing means.
//!
//! A [`Pass`] proposes candidates. One replaces the best so far if it comes earlier in the order
//! of simplicity, oversteps none of the original's bounds, and still fails.

mod bounds;
mod deletion;
mod links;
mod order;
mod piece;
mod plain;
mod rewriting;
mod stepwise;
#[cfg(test)]
mod tests;
mod values;

pub use bounds::tools_called;
pub use piece::{Piece, pieces, script};
pub use stepwise::Stepwise;

use bounds::Reach;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::Revision;
use std::collections::HashSet;

/// The oracle will answer no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spent;

pub trait Oracle: Send {
    /// Whether these steps still fail. After a yes, they are the best so far.
    fn fails(&mut self, steps: &[Piece]) -> impl Future<Output = Result<bool, Spent>> + Send;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Finds each step that matters by bisection: k among n in about k log n runs.
    Bisect,
    /// Swaps the last request for the plainest one that there is.
    PlainRequest,
    /// Deletes a session, a step, or two neighbours, with whatever depends on them.
    DeleteGroups,
    /// Drops pipelining, framing, headers and the other options.
    DropOptions,
    /// Opens with the canonical `initialize`, in the preferred revision.
    Handshake,
    /// Numbers the requests from 1.
    Renumber,
    /// Simplifies batches, JSON values and raw bytes.
    Values,
}

impl Pass {
    /// Those that remove most come first, so that the others have less to try.
    pub const ALL: [Self; 7] = [
        Self::Bisect,
        Self::PlainRequest,
        Self::DeleteGroups,
        Self::DropOptions,
        Self::Handshake,
        Self::Renumber,
        Self::Values,
    ];
}

/// The handshake revision that counts as simplest: the latest one that the server serves.
pub fn preferred_revision(facts: &Facts) -> Revision {
    let legacy = facts.offers.keys().rfind(|revision| !revision.is_modern());
    legacy.copied().unwrap_or(Revision::LATEST_LEGACY)
}

pub struct Shrinker<O> {
    pub oracle: O,
    best: Vec<Piece>,
    reach: Reach,
    /// The handshake revision that counts as simplest.
    preferred: Revision,
    /// Digests of the candidates that did not fail.
    passed: HashSet<u64>,
}

impl<O: Oracle> Shrinker<O> {
    /// `failing` is taken to fail, without asking the oracle.
    pub fn new(failing: Vec<Piece>, preferred: Revision, oracle: O) -> Self {
        Self {
            oracle,
            reach: Reach::of(&failing),
            best: failing,
            preferred,
            passed: HashSet::new(),
        }
    }

    pub fn best(&self) -> &[Piece] {
        &self.best
    }

    /// Starts again from `failing`, and forgets which candidates passed.
    pub fn restart(&mut self, failing: Vec<Piece>) {
        self.best = failing;
        self.passed.clear();
    }

    /// Tries each set of suspects (by origin) and what they need, at first with everything
    /// simplified at once. When the first guess is right, one run gives a nearly minimal repro.
    pub async fn guess(&mut self, guesses: &[Vec<usize>]) -> Result<bool, Spent> {
        let forms = |suspects: &Vec<usize>| {
            let place = |origin| self.best.binary_search_by_key(origin, |p| p.origin).ok();
            let slice = links::with_needs(&self.best, suspects.iter().filter_map(place));
            plain::boldest_first(slice, self.preferred)
        };
        let ranked = guesses.iter().flat_map(|g| forms(g).into_iter().enumerate());
        let mut candidates: Vec<_> = ranked.collect();
        candidates.sort_by_key(|(caution, _)| *caution);
        for (_, candidate) in candidates {
            if self.attempt(candidate).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Repeats the passes until none of them changes anything.
    pub async fn settle(&mut self, passes: &[Pass]) -> Result<(), Spent> {
        loop {
            let before = order::digest(&self.best);
            for &pass in passes {
                self.run(pass).await?;
            }
            if order::digest(&self.best) == before {
                return Ok(());
            }
        }
    }

    pub async fn run(&mut self, pass: Pass) -> Result<(), Spent> {
        match pass {
            Pass::Bisect => self.bisect().await,
            Pass::PlainRequest => self.plain_request().await,
            Pass::DeleteGroups => self.delete_groups().await,
            Pass::DropOptions => self.drop_options().await,
            Pass::Handshake => self.handshake().await,
            Pass::Renumber => self.renumber().await,
            Pass::Values => self.values().await,
        }
    }

    /// Whether the candidate became the best.
    async fn attempt(&mut self, candidate: Vec<Piece>) -> Result<bool, Spent> {
        let candidate = links::tidy(candidate);
        let worth_a_run = !candidate.is_empty()
            && order::is_simpler(&candidate, &self.best, self.preferred)
            && (bounds::is_orderly(&candidate) || !bounds::is_orderly(&self.best))
            && self.reach.covers(&candidate);
        if !worth_a_run {
            return Ok(false);
        }
        let digest = order::digest(&candidate);
        if self.passed.contains(&digest) {
            return Ok(false);
        }
        let fails = self.oracle.fails(&candidate).await?;
        if fails {
            self.best = candidate;
        } else {
            self.passed.insert(digest);
        }
        Ok(fails)
    }
}
