//! Sends a request again after a rate limit or a temporary failure.

use super::Execution;
use crate::runner::link::{Link, Outgoing};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::tools::reply;
use mcp_lockstep_model::names::TRY_LATER;
use mcp_lockstep_model::{Event, Exchange};
use serde_json::Value;
use tokio::time::Instant;

/// How often one request is sent again after a 429 or a 503.
const MAX_RESENDS: usize = 4;
/// The pauses before a plain request is tried again, in sixteenths of the time for an answer.
const PAUSES: [u32; 5] = [0, 1, 2, 4, 9];

impl<L: Link> Execution<'_, L> {
    /// Sends, and waits for the answer.
    pub(super) async fn ask(
        &mut self,
        step: &Step,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let mut last = self.ask_despite_throttling(step, outgoing).await?;
        let wants_first_answer = step.until || expected_status(step).is_some();
        let mut pauses = PAUSES.into_iter();
        while let Some(exchange) = last.filter(|_| !wants_first_answer)
            && self.observer.monitor().is_worth_retrying(exchange)
            && let Some(request) = outgoing.message.json()
        {
            let Some(pause) = pauses.next() else {
                self.observer.log.record(Event::Deadline { exchange });
                break;
            };
            let resume = Instant::now() + self.observer.deadlines.current_timeout() * pause / 16;
            self.observer.listen_until(&mut self.link, resume, |_| false).await?;
            // Behind a gateway, the server may have seen the id.
            let again = Outgoing { message: self.renumbered(request.clone()), ..outgoing.clone() };
            let Some(exchange) = self.ask_despite_throttling(step, &again).await? else { break };
            last = Some(exchange);
        }
        Ok(last)
    }

    /// Sends a call of a tool, or a read of a resource, once more if it fails.
    pub(super) async fn ask_twice(
        &mut self,
        step: &Step,
        outgoing: Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let first = self.ask_or_follow(step, outgoing.clone()).await?;
        let has_failed = |exchange: &Exchange| {
            self.observer.monitor().reply(*exchange).is_some_and(|it| !reply::worked(it))
        };
        let is_call = |request: &&Value| {
            ["tools/call", "resources/read"].iter().any(|method| request["method"] == *method)
        };
        let request = first.filter(has_failed).and(outgoing.message.json().filter(is_call));
        let Some(request) = request.cloned() else { return Ok(first) };
        self.pause(self.observer.options.client.pause_before_repeating.unwrap_or_default()).await?;
        let again = Outgoing { message: self.renumbered(request), ..outgoing };
        Ok(self.ask_or_follow(step, again).await?.or(first))
    }

    pub(super) async fn ask_or_follow(
        &mut self,
        step: &Step,
        outgoing: Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        match step.follow {
            true => self.follow(step, outgoing).await,
            false => self.ask(step, &outgoing).await,
        }
    }

    /// Waits out a rate limit or an outage, for no longer than a patient client would. If it lasts,
    /// the case ends, since each further step would only wait as long again.
    async fn ask_despite_throttling(
        &mut self,
        step: &Step,
        outgoing: &Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let is_expected = expected_status(step).is_some_and(|it| TRY_LATER.contains(&it));
        let is_single = outgoing.message.json().is_some_and(Value::is_object);
        let (began, mut last) = (Instant::now(), None);
        for _ in 0..=MAX_RESENDS {
            let Some(exchange) = self.send(outgoing).await? else {
                return Ok(last);
            };
            last = Some(exchange);
            self.wait(exchange, is_single).await?;
            self.resume(exchange).await?;
            if is_expected || !self.link.is_throttled(exchange) {
                self.wait_for_expected(step, exchange).await?;
                return Ok(last);
            }
            if began.elapsed() > self.observer.options.hang_timeout {
                break;
            }
        }
        // A step with `until` has its own time in which to succeed.
        self.observer.has_given_up |= !step.until;
        Ok(last)
    }
}

fn expected_status(step: &Step) -> Option<u16> {
    step.expect.as_ref()?.status
}
