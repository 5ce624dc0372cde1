//! Handles steps that have an expectation: waits for the answer, retries, and records a mismatch.

use super::Execution;
use crate::runner::link::{Link, Outgoing};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Answer, Step};
use mcp_lockstep_core::trace::{Unmet, is_nameless_error, is_sound_notification};
use mcp_lockstep_model::Exchange;
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::collections::HashMap;
use std::time::Duration;
use tokio::time::Instant;

const UNTIL_PAUSE: Duration = Duration::from_millis(100);
/// How long to wait for an error reply that the server does not have to send.
const REFUSAL_WAIT: Duration = Duration::from_secs(1);

impl<L: Link> Execution<'_, L> {
    /// Tries a step until it goes well, for as long as a server may take to come up.
    pub(super) async fn repeat(
        &mut self,
        step: &Step,
        mut outgoing: Outgoing<'_>,
    ) -> Result<Option<Exchange>, Failure> {
        let (end, mut last) = (Instant::now() + self.observer.shared.limits.startup, None);
        while let Some(exchange) = self.ask(step, &outgoing).await? {
            last = Some(exchange);
            let answer = self.observer.log.answer(exchange);
            if self.shortfall(step, &answer).is_none() || Instant::now() >= end {
                break;
            }
            let resume = Instant::now() + UNTIL_PAUSE;
            self.observer.listen_until(&mut self.link, resume, |_| false).await?;
            if let Some(request) = outgoing.message.json() {
                outgoing.message = self.renumbered(request.clone());
            }
        }
        Ok(last)
    }

    /// A script may expect a reply that the specification does not promise. And an error with no id
    /// goes to the latest step, so one that comes unasked must not be left for the next.
    pub(super) async fn wait_for_expected(
        &mut self,
        step: &Step,
        exchange: Exchange,
    ) -> Result<(), Failure> {
        if !self.may_reply_unasked(exchange) || self.observer.deadlines.missed_in_a_row > 0 {
            return Ok(());
        }
        let Some((sender, message)) = self.observer.log.opening(exchange) else {
            return Ok(());
        };
        // They differ when `step` is an `await`.
        let steps = [step, self.steps.get(sender).map_or(step, |it| it)];
        let wants_result = steps.into_iter().any(Step::expects_result);
        let wants_reply = wants_result || steps.into_iter().any(Step::expects_error);
        let waits_for_refusal = self.observer.options.hears_refusals
            || self.last_refusals.get(step.tag) > Some(&self.exchanges.len());
        let may_be_refused = waits_for_refusal && !is_sound_notification(message);
        if !wants_reply && !may_be_refused {
            return Ok(());
        }
        self.observer.await_startup(&mut self.link).await?;
        let current_timeout = self.observer.deadlines.current_timeout();
        let end = Instant::now()
            + if wants_reply { current_timeout } else { current_timeout.min(REFUSAL_WAIT) };
        let may_be_anothers = |reply: Value| wants_result && is_nameless_error(&reply);
        while !self.observer.is_over()
            && self.observer.log.answer(exchange).reply.is_none_or(may_be_anothers)
            && self.observer.listen(&mut self.link, end).await?
        {
            self.answer_requests().await?;
        }
        Ok(())
    }

    /// On Streamable HTTP, all that answers a message comes in its own response.
    fn may_reply_unasked(&self, exchange: Exchange) -> bool {
        let log = &self.observer.log;
        let has_body = || log.opening(exchange).is_some_and(|(_, it)| !it.bytes().is_empty());
        match log.transport {
            Transport::Stdio => true,
            Transport::Http => false,
            Transport::Sse => has_body() && matches!(log.answer(exchange).status, Some(200..300)),
        }
    }

    fn shortfall(&self, step: &Step, answer: &Answer) -> Option<String> {
        let Some(expect) = &step.expect else {
            return (!succeeded(answer)).then(|| "it never succeeded".to_owned());
        };
        let applicable = if self.is_stdio() { &expect.without_http() } else { expect };
        match self.filler().expectation(applicable) {
            Some(filled) => filled.shortfall(answer),
            None => Some("expected a value that no earlier reply gave".to_owned()),
        }
    }

    /// A note on the expectations that were skipped, so that a pass is not taken to cover them.
    pub(super) fn unchecked_expectations(&self) -> Option<String> {
        (self.is_stdio() && self.steps.iter().any(|step| step.expects_http())).then(|| {
            "what a script expects of HTTP was not checked, since this is stdio".to_owned()
        })
    }

    pub(super) fn unmet(&self, index: usize, step: &Step) -> Option<Unmet> {
        let is_skipped = self.is_stdio() && matches!(step.action, Action::Http { .. });
        if !step.has_expectation() || is_skipped {
            return None;
        }
        let exchange = self.exchanges.get(index).copied().flatten();
        let answer = exchange.map(|exchange| self.observer.log.answer(exchange));
        let answer = answer.unwrap_or_default();
        Some(Unmet { step: index, shortfall: self.shortfall(step, &answer)?, answer })
    }
}

/// The index of the last step that expects an error, by tag: set-up steps wait only for each other,
/// or every generated case would be slowed.
pub(super) fn last_refusals(steps: &[&Step]) -> HashMap<&'static str, usize> {
    let refused = steps.iter().enumerate().filter(|(_, step)| step.expects_error());
    refused.map(|(index, step)| (step.tag, index)).collect()
}

fn succeeded(answer: &Answer) -> bool {
    match &answer.reply {
        Some(reply) => reply.get("error").is_none() && reply["result"]["isError"] != true,
        None => matches!(answer.status, Some(200..300)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcp_lockstep_core::script::Expect;
    use serde_json::json;

    #[test]
    fn an_error_that_set_up_expects_holds_up_no_other_step() {
        let plain = Step::send(json!({}));
        let expect = Some(Expect { error: Some(json!({})), ..Expect::default() });
        let refused = Step { expect, ..plain.clone() };
        let set_up = Step { tag: "open", ..refused.clone() };
        assert_eq!(last_refusals(&[&refused, &plain, &refused, &plain]), [("", 2)].into());
        assert_eq!(last_refusals(&[&plain, &set_up, &plain]), [("open", 1)].into());
    }
}
