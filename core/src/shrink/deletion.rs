//! The passes that delete steps.

use super::{Oracle, OutOfBudget, Shrinker, TrackedStep, dependencies};
use std::collections::BTreeSet;

/// Up to this length, deleting steps one at a time costs no more than bisection.
const SHORT: usize = 5;

impl<O: Oracle> Shrinker<O> {
    /// Works from the end. The shortest prefix that fails, when followed by the steps already
    /// known to matter, ends with the next step that matters.
    pub(super) async fn bisect(&mut self) -> Result<(), OutOfBudget> {
        if self.best.len() <= SHORT {
            return Ok(());
        }
        let steps = self.best.clone();
        let mut kept = BTreeSet::new();
        let mut end = steps.len();
        // Steps that matter are often adjacent, and the last step nearly always matters.
        let mut expects_neighbour = true;
        while end > 0 {
            let last_matters =
                expects_neighbour && !self.prefix_fails(&steps, end - 1, &kept).await?;
            let shortest = if last_matters {
                end
            } else {
                let failing = end - usize::from(expects_neighbour);
                self.shortest_prefix(&steps, failing, &kept).await?
            };
            let Some(matters) = shortest.checked_sub(1) else {
                break;
            };
            kept.extend(dependencies::needed_indices(&steps, [matters]));
            (expects_neighbour, end) = (shortest == end, matters);
        }
        Ok(())
    }

    async fn shortest_prefix(
        &mut self,
        steps: &[TrackedStep],
        mut failing: usize,
        kept: &BTreeSet<usize>,
    ) -> Result<usize, OutOfBudget> {
        if failing == 0 || self.prefix_fails(steps, 0, kept).await? {
            return Ok(0);
        }
        let mut passing = 0;
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            if self.prefix_fails(steps, middle, kept).await? {
                failing = middle;
            } else {
                passing = middle;
            }
        }
        Ok(failing)
    }

    async fn prefix_fails(
        &mut self,
        steps: &[TrackedStep],
        length: usize,
        kept: &BTreeSet<usize>,
    ) -> Result<bool, OutOfBudget> {
        let indices = (0..length).chain(kept.range(length..).copied());
        let candidate: Vec<TrackedStep> = indices.map(|at| steps[at].clone()).collect();
        let origin = |step: &TrackedStep| step.origin;
        let is_best = (candidate.iter().map(origin)).eq(self.best.iter().map(origin));
        Ok(is_best || self.attempt(candidate).await?)
    }

    pub(super) async fn delete_groups(&mut self) -> Result<(), OutOfBudget> {
        for group in groups(&self.best) {
            let mut rest = self.best.clone();
            rest.retain(|step| !group.contains(&step.origin));
            if rest.len() < self.best.len() {
                self.attempt(rest).await?;
            }
        }
        Ok(())
    }
}

/// Sets of steps to delete together, by their index in the original.
fn groups(steps: &[TrackedStep]) -> Vec<Vec<usize>> {
    let origins = |fits: &dyn Fn(&TrackedStep) -> bool| -> Vec<usize> {
        let members = steps.iter().filter(|step| fits(step));
        members.map(|step| step.origin).collect()
    };
    let sessions: BTreeSet<_> = steps.iter().map(|step| &step.session).collect();
    let whole = |session| origins(&|step| &step.session == session);
    let mut groups: Vec<Vec<usize>> = sessions.into_iter().map(whole).collect();
    groups.push(origins(&|p| p.initialize_version().is_some() || p.is_initialized_notification()));
    for id in steps.iter().filter_map(TrackedStep::cancelled_id) {
        groups.push(origins(&|p| p.request_id().or(p.cancelled_id()) == Some(id)));
    }
    let all = origins(&|_| true);
    for size in [1, 2] {
        groups.extend(all.windows(size).rev().map(<[usize]>::to_vec));
    }
    groups
}
