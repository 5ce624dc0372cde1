//! Who may see a task: credentials, other sessions, and ids that can be guessed.

use crate::tracker::{History, Http, Reply, Request};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::{Credential, quote};
use mcp_lockstep_spec::{Transport, rules};
use serde_json::Value;

/// Fewer characters than this cannot hold 128 random bits.
const SHORTEST_RANDOM_ID: usize = 22;
/// Other clients may create tasks between two of ours.
const LARGEST_STEP: u64 = 16;

frozen_keys! {
    enum Cause {
        IdRepeated = "repeated",
        IdCounts = "counter",
        Shown = "shown",
        Listed = "listed",
    }
}

#[derive(Default)]
pub struct Access {
    /// The missing or bad tokens with which a tool call got 401.
    refused: Vec<Credential>,
    latest_id: Option<String>,
    /// Two ids that count up, until it is known that nothing else protects their tasks.
    counting: Option<Breach>,
    /// A session without credentials has read another's task.
    is_open_to_all: bool,
}

impl Access {
    pub fn http(&mut self, request: &Request, seen: Http<'_>, history: &History) {
        if matches!(seen, Http::Head { status: 401, .. })
            && request.credential != Credential::Configured
            && !self.refused.contains(&request.credential)
            && history.calls_of(request.exchange).iter().any(|call| call.method() == "tools/call")
        {
            self.refused.push(request.credential);
        }
    }

    /// For any answer to a `tasks/` method, whatever its standing.
    pub fn check_credentials(&self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let credential = |exchange| history.http.requests.get(&exchange).map(|it| it.credential);
        if !credential(reply.call.exchange).is_some_and(|it| self.refused.contains(&it)) {
            return;
        }
        let is_protected = |id: &str| {
            let mut tasks = history.channels.iter().filter_map(|channel| channel.tasks.get(id));
            tasks.any(|task| {
                credential(history.calls[task.creator].exchange) == Some(Credential::Configured)
            })
        };
        let is_shown = reply.result.is_some_and(|result| match reply.call.task_id() {
            // The extension lets a server acknowledge these for a task that it does not find.
            Some(_) if reply.call.is_modern() && reply.call.method() != "tasks/get" => false,
            Some(id) => is_protected(id),
            None => listed(result).filter_map(|task| task["taskId"].as_str()).any(is_protected),
        });
        out.require(&rules::AUTH_TASK_ACCESS, !is_shown, || {
            let method = quote(reply.call.method());
            let summary = format!("{method} showed a task to a request without a valid token, though tools/call needs one");
            Breach::new(Cause::Shown, summary).allowing("status 401")
        });
    }

    pub fn created(
        &mut self,
        reply: &Reply<'_>,
        report: &Value,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let (call, Some(id)) = (reply.call, report["taskId"].as_str()) else { return };
        let earlier = reply.channel.tasks.get(id).filter(|task| !task.may_be_deleted());
        let is_another = earlier.is_some_and(|task| {
            let first = history.calls[task.creator].params();
            task.created_at != report["createdAt"]
                || ["name", "arguments"].iter().any(|it| first[it] != call.params()[it])
        });
        out.require(&rules::TASKS_UNIQUE_ID, !is_another, || {
            Breach::new(Cause::IdRepeated, "two tasks were given the same id")
        });

        let Some(previous) = self.latest_id.replace(id.to_owned()) else { return };
        if !counts_up(&previous, id) {
            return out.held(&rules::TASKS_GUESSABLE_ID);
        }
        let summary = format!("task ids count up: {} came after {}", quote(id), quote(previous));
        self.counting = Some(Breach::new(Cause::IdCounts, summary));
        if call.is_modern() || history.transport == Transport::Stdio || self.is_open_to_all {
            out.check(&rules::TASKS_GUESSABLE_ID, self.counting.take());
        }
    }

    /// Sessions with the same credentials may share their tasks, so this needs a run with none.
    pub fn check_other_sessions(
        &mut self,
        reply: &Reply<'_>,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let own = reply.call.channel;
        let others = || history.channels.iter().enumerate().filter(move |(index, _)| *index != own);
        if !history.facts.anonymous
            || reply.result.is_none()
            || others().all(|(_, it)| it.tasks.is_empty())
        {
            return;
        }
        let is_anothers = |report: &Value| {
            let id = report["taskId"].as_str().filter(|id| !reply.channel.tasks.contains_key(*id));
            let mut same_id = others().filter_map(|(_, other)| other.tasks.get(id?));
            same_id.any(|task| task.created_at == report["createdAt"])
        };
        let is_shown = reply.reported_tasks().iter().any(is_anothers);
        if reply.call.method() == "tasks/list" {
            out.require(&rules::TASKS_LIST_EXPOSED, !is_shown, || {
                Breach::new(
                    Cause::Listed,
                    "tasks/list shows a session without credentials the task of another",
                )
            });
        }
        self.is_open_to_all |= is_shown;
        if let Some(breach) = self.counting.take_if(|_| is_shown) {
            out.broke(&rules::TASKS_GUESSABLE_ID, breach);
        }
    }
}

fn listed(result: &Value) -> impl Iterator<Item = &Value> {
    result["tasks"].as_array().into_iter().flatten()
}

/// Whether two short ids differ only in a number at their end, which has grown a little.
fn counts_up(earlier: &str, later: &str) -> bool {
    fn split(id: &str) -> Option<(&str, u64)> {
        let stem = id.trim_end_matches(|it: char| it.is_ascii_digit());
        Some((stem, id[stem.len()..].parse().ok()?))
    }
    let Some(((stem, first), (same, second))) = split(earlier).zip(split(later)) else {
        return false;
    };
    later.len() < SHORTEST_RANDOM_ID
        && stem == same
        && (1..=LARGEST_STEP).contains(&second.wrapping_sub(first))
}

#[cfg(test)]
mod tests {
    use super::counts_up;

    #[test]
    fn only_short_ids_that_grow_a_little_count_up() {
        assert!(counts_up("task-9", "task-10") && counts_up("1", "4"));
        assert!(!counts_up("7", "7") && !counts_up("a1", "b2") && !counts_up("1042", "7719"));
        assert!(!counts_up("f81d4fae7dec11d0a76500a0c9-1", "f81d4fae7dec11d0a76500a0c9-2"));
    }
}
