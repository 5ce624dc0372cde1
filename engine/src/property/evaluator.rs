//! Checks a property on a live server.

use super::conformance::Conformance;
use super::definition::{Outcome, Property, Run};
use crate::runner::{RunOptions, Runner};
use futures_util::future::try_join_all;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use std::borrow::Cow;
use std::sync::Arc;

/// A property, the server to check it on, and how the client behaves.
#[derive(Clone)]
pub struct Evaluator {
    pub property: Arc<dyn Property>,
    pub runner: Runner,
    pub options: RunOptions,
}

impl Evaluator {
    pub fn conformance(runner: &Runner, options: &RunOptions) -> Self {
        Self { property: Arc::new(Conformance), runner: runner.clone(), options: options.clone() }
    }

    /// A copy with some options changed.
    pub fn with(&self, change: impl FnOnce(&mut RunOptions)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.options);
        changed
    }

    /// Makes the runs that the property plans for these steps, side by side, and judges them.
    /// Fails only if a server cannot be started or reached at all.
    pub async fn evaluate(&self, steps: &[&Step]) -> Result<Outcome, Failure> {
        let runs = self.property.plan(Run {
            steps: steps.iter().map(|step| Cow::Borrowed(*step)).collect(),
            runner: &self.runner,
            options: Cow::Borrowed(&self.options),
        });
        let traces = try_join_all(runs.iter().map(Run::execute)).await?;
        let verdicts = self.property.judge(&runs, &traces);
        Ok(Outcome::new(traces, verdicts))
    }
}
