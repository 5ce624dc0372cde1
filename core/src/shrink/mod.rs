//! Makes a failing script simpler. Only an [`Oracle`] knows what failing means.
//!
//! A [`Pass`] proposes candidates. A candidate replaces the best script so far if it is simpler,
//! keeps to the constraints that the original sets, and still fails.

mod canonical;
mod complexity;
mod constraints;
mod deletion;
mod dependencies;
mod rewriting;
mod shrinker;
mod stepwise;
#[cfg(test)]
mod tests;
mod tracked_step;
mod values;

pub use constraints::tools_called;
pub use shrinker::{Oracle, OutOfBudget, Shrinker};
pub use stepwise::Stepwise;
pub use tracked_step::{TrackedStep, script, track};

use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::Revision;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Finds each step that matters by bisection: k among n in about k log n runs.
    Bisect,
    /// Replaces the last request with `initialize`, `ping` or `server/discover`.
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
    /// The passes that remove the most come first, so that the others have less to try.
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

impl<O: Oracle> Shrinker<O> {
    /// Tries each guess: a set of steps, by their index in the original, with the steps that they
    /// depend on. Fully simplified forms come first, so a good guess gives a nearly minimal repro
    /// in one run. Returns whether any guess failed.
    pub async fn guess(&mut self, guesses: &[Vec<usize>]) -> Result<bool, OutOfBudget> {
        let forms = |suspects: &Vec<usize>| {
            let place = |origin| self.best.binary_search_by_key(origin, |p| p.origin).ok();
            let slice =
                dependencies::with_dependencies(&self.best, suspects.iter().filter_map(place));
            canonical::forms_of_guess(slice, self.preferred)
        };
        let ranked = guesses.iter().flat_map(|g| forms(g).into_iter().enumerate());
        let mut candidates: Vec<_> = ranked.collect();
        candidates.sort_by_key(|(rank, _)| *rank);
        for (_, candidate) in candidates {
            if self.attempt(candidate).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Repeats the passes until none of them changes anything.
    pub async fn run_to_fixed_point(&mut self, passes: &[Pass]) -> Result<(), OutOfBudget> {
        loop {
            let before = complexity::digest(&self.best);
            for &pass in passes {
                self.run(pass).await?;
            }
            if complexity::digest(&self.best) == before {
                return Ok(());
            }
        }
    }

    pub async fn run(&mut self, pass: Pass) -> Result<(), OutOfBudget> {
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
}
