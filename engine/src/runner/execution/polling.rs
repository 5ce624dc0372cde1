//! Polls a task until it has ended, and gives it the input that it asks for.

use super::Execution;
use crate::runner::answers;
use crate::runner::link::{Link, Outgoing};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_model::{Exchange, Message, tasks};
use serde_json::{Map, Value};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The pause doubles with each poll. A server's own interval is usually a second or more, which
/// would make each quick task take that long.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Enough further polls to see whether a task moves on once it has had its answer.
const TIME_TO_MOVE_ON: Duration = Duration::from_millis(2500);

impl<L: Link> Execution<'_, L> {
    /// Gives up after one time-out, since a task may fairly run for hours. Returns the last poll.
    pub(super) async fn poll(
        &mut self,
        step: &Step,
        mut outgoing: Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let Some(request) = outgoing.message.json().cloned() else { return Ok(None) };
        let (mut end, mut extra_time) =
            (Instant::now() + self.observer.options.timeout, TIME_TO_MOVE_ON);
        let (mut pause, mut answered_keys, mut last) = (FIRST_PAUSE, HashSet::new(), None);
        loop {
            // A request is answered after one whole poll, which shows the status of a waiting task.
            let was_asked = !self.observer.asked.is_empty();
            if was_asked {
                end += std::mem::take(&mut extra_time);
            }
            self.holds_task_requests = true;
            let Some(exchange) = self.ask(step, &outgoing).await? else { break };
            last = Some(exchange);
            self.holds_task_requests = !was_asked;
            self.answer_requests().await?;

            let task = self
                .observer
                .monitor()
                .reply(exchange)
                .map(|it| it["result"].clone())
                .unwrap_or_default();
            if task["status"].as_str().is_none_or(tasks::is_terminal) || Instant::now() >= end {
                break;
            }
            if let Some(update) = self.update(&request, &task, &mut answered_keys) {
                let update = Outgoing { message: self.renumbered(update), ..outgoing.clone() };
                self.ask(step, &update).await?;
            }
            let next = Instant::now() + pause.max(self.observer.options.client.pace);
            self.observer.listen_until(&mut self.link, next, |_| false).await?;
            pause = (pause * 2).min(LONGEST_PAUSE);
            outgoing.message = self.renumbered(request.clone());
        }
        self.holds_task_requests = false;
        self.answer_requests().await?;
        Ok(last)
    }

    /// The `tasks/update` that answers the task's new `inputRequests`, if it has any.
    fn update(
        &self,
        get: &Value,
        task: &Value,
        answered_keys: &mut HashSet<String>,
    ) -> Option<Value> {
        let new = task["inputRequests"]
            .as_object()?
            .iter()
            .filter(|(key, _)| answered_keys.insert((*key).clone()));
        let responses: Map<_, _> = new
            .filter_map(|(key, asked)| Some((key.clone(), self.answers.result(asked)?)))
            .collect();
        let mut update =
            Some(get.clone()).filter(|get| get["params"].is_object() && !responses.is_empty())?;
        update["method"] = "tasks/update".into();
        update["params"]["inputResponses"] = responses.into();
        Some(update)
    }

    /// The next message with requests that are due an answer, and the exchange that carried it.
    pub(super) fn next_request(&mut self) -> Option<(Option<Exchange>, Arc<Message>)> {
        let is_held = |message: &Message| {
            self.holds_task_requests
                && answers::requests_in(message).any(|it| tasks::related(&it["params"]).is_some())
        };
        let due = self.observer.asked.iter().position(|(_, message)| !is_held(message))?;
        self.observer.asked.remove(due)
    }
}
