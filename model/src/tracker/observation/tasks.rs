//! What a reply says about tasks.

use super::excuses::DECLINED;
use super::reply::Reply;
use crate::tracker::state::{Call, Task};
use crate::verdicts::{Breach, Verdicts};
use crate::wire::tasks;
use mcp_lockstep_spec::Rule;
use serde_json::Value;
use std::slice;

impl<'a> Reply<'a> {
    pub fn offers_tasks(&self) -> bool {
        let declared = self.capabilities.zip(self.call.revision);
        declared.is_some_and(|(capabilities, revision)| tasks::are_offered(capabilities, revision))
    }

    /// Checks a rule by which this request gets one of these errors. A server may limit the rate of
    /// requests about tasks, so an error code of its own is excused.
    pub fn require_error(
        &self,
        rule: &'static Rule,
        codes: &[i64],
        what: &str,
        out: &mut Verdicts<'_>,
    ) {
        if self.has_own_code() {
            return out.excuse(DECLINED);
        }
        out.require(rule, self.code.is_some_and(|code| codes.contains(&code)), || {
            let summary = format!("{} {what} {}", self.call.method(), self.outcome());
            Breach::new(self.cause(), summary).allowing(format!("error {}", codes[0]))
        });
    }

    pub fn created_task(&self) -> Option<&'a Value> {
        self.call.task_created_by(self.result?)
    }

    /// The task that the request is about, if it was created on this channel.
    pub fn task(&self) -> Option<&'a Task> {
        self.channel.tasks.get(self.call.task_id()?).filter(|task| !task.shares_its_id)
    }

    /// Each task whose state the result reports.
    pub fn reported_tasks(&self) -> &'a [Value] {
        let Some(result) = self.result.filter(|_| self.call.is_clear_and_well_formed()) else {
            return &[];
        };
        match (self.call.method(), self.call.is_modern()) {
            ("tasks/get", _) | ("tasks/cancel", false) => slice::from_ref(result),
            ("tasks/list", false) => result["tasks"].as_array().map_or(&[], Vec::as_slice),
            _ => self.created_task().map_or(&[], slice::from_ref),
        }
    }

    /// If this delivers the result of a task: the reply that its call would have got without one.
    pub fn task_outcome(&self, calls: &'a [Call]) -> Option<Self> {
        let (task, result) = (self.task().filter(|_| self.reached_handler)?, self.result?);
        let outcome = match (self.call.method(), self.call.is_modern()) {
            // A cancelled task has no result of its call to give.
            ("tasks/result", false) if !task.may_be_cancelled => result,
            ("tasks/get", true) if result["status"] == "completed" => result.get("result")?,
            _ => return None,
        };
        Some(Self { call: &calls[task.creator], result: Some(outcome), ..*self })
    }
}
