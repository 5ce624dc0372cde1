//! Progress notifications.

use super::Feature;
use crate::tracker::{
    Call, Channel, History, Incoming, Kind, Observation, PerChannel, Task, UNATTRIBUTED,
};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::{Id, quote};
use fnv::FnvHashMap;
use mcp_lockstep_spec::rules;

const UNORDERED_PROGRESS: Excuse = Excuse {
    key: "progress-on-another-stream",
    reason: "Progress came on another stream than its request's, so its order was not judged.",
};

frozen_keys! {
    enum Cause {
        UnknownToken = "unknown token",
        AfterReply = "after the reply",
        NoIncrease = "no increase",
    }
}

#[derive(Default)]
pub struct Progress(PerChannel<FnvHashMap<Id, Token>>);

enum Token {
    /// The index of the one call that gave it, and the latest progress that was reported for it.
    Unique { call: usize, latest: Option<f64> },
    /// Several calls gave it.
    Shared,
}

impl Feature for Progress {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Sent(calls) => {
                for (call, sent) in (history.calls.len() - calls.len()..).zip(calls) {
                    if let Some(token) = sent.meta("progressToken") {
                        let token = self.0.of(sent.channel).entry(Id::of(token));
                        token
                            .and_modify(|it| *it = Token::Shared)
                            .or_insert(Token::Unique { call, latest: None });
                    }
                }
            }
            Observation::Notified(notice)
                if notice.method == "notifications/progress" && notice.revision().is_some() =>
            {
                self.check(history, notice, out)
            }
            _ => {}
        }
    }
}

impl Progress {
    fn check(&mut self, history: &History, notice: &Incoming<'_>, out: &mut Verdicts<'_>) {
        let Some(token) = notice.params.get("progressToken").map(Id::of) else {
            return;
        };
        let channel = &history.channels[notice.arrival.channel];
        let (call, latest) = match self.0.of(notice.arrival.channel).get_mut(&token) {
            Some(Token::Unique { call, latest }) => (&history.calls[*call], latest),
            Some(Token::Shared) => return out.excuse(UNATTRIBUTED),
            // Input that we could not classify may have carried it.
            None if channel.unanswerable.is_some() => return out.excuse(UNATTRIBUTED),
            None => {
                let summary = format!(
                    "progress was reported for the token {}, which no request gave",
                    quote(token)
                );
                return out
                    .broke(&rules::PROGRESS_TOKEN, Breach::new(Cause::UnknownToken, summary));
            }
        };
        if !call.is_clear_and_well_formed() {
            return out.excuse(UNATTRIBUTED);
        }
        let out = &mut out.about(call.subject());
        // Two streams have no order between them.
        let is_ordered = channel.kind == Kind::Pipe || notice.arrival.post == Some(call.exchange);
        if !is_ordered {
            out.excuse(UNORDERED_PROGRESS);
        }
        let (is_over, end) = match task_of(call, channel) {
            // A server may hold a task's messages back until `tasks/result` fetches them.
            Some((id, task)) => {
                let is_fetching = history
                    .open_calls(call.channel)
                    .any(|it| it.method() == "tasks/result" && it.task_id() == Some(id));
                (task.end.is_some() && !is_fetching, "its task had ended")
            }
            None => (call.answer.is_some(), "its reply"),
        };
        out.require(&rules::PROGRESS_TOKEN, !is_over || !is_ordered, || {
            let summary = format!("progress was reported for {} after {end}", call.name());
            Breach::new(Cause::AfterReply, summary)
        });
        if let Some(progress) = notice.params["progress"].as_f64().filter(|_| is_ordered)
            && let Some(before) = latest.replace(progress)
        {
            out.require(&rules::PROGRESS_INCREASES, progress > before, || {
                let summary =
                    format!("the progress of {} went from {before} to {progress}", call.name());
                Breach::new(Cause::NoIncrease, summary)
            });
        }
    }
}

/// In 2025-11-25, the token of a call that became a task lasts as long as the task.
fn task_of<'a>(call: &Call, channel: &'a Channel) -> Option<(&'a String, &'a Task)> {
    let created = call.task_created_by(&call.reply()?["result"]).filter(|_| !call.is_modern())?;
    channel.tasks.get_key_value(created["taskId"].as_str()?).filter(|(_, it)| !it.shares_its_id)
}
