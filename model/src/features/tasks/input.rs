//! A task that needs something from the client.

use crate::tracker::{Call, History, Incoming, Reply};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::{Exchange, Id, quote, tasks};
use fnv::FnvHashMap;
use mcp_lockstep_spec::rules;
use serde_json::Value;

/// A server needs a moment to take in an answer. With our pauses, this many polls take at least
/// 300 ms.
const POLLS_TO_MOVE_ON: usize = 6;

frozen_keys! {
    enum Cause {
        Unrelated = "request",
        StillWorking = "working",
        StillWaiting = "input_required",
        KeyReused = "reused",
    }
}

#[derive(Default)]
pub struct Input {
    /// In 2025-11-25, the requests that each task has made.
    questions: FnvHashMap<String, Questions>,
    /// In the extension, the request that each task has put under each key.
    keys: FnvHashMap<(String, String), Value>,
}

#[derive(Default)]
struct Questions {
    unanswered: Vec<Id>,
    /// When one last came or was answered.
    changed_by: Exchange,
    /// How many polls since then have found the task waiting.
    polls: usize,
}

impl Input {
    pub fn requested(
        &mut self,
        request: &Incoming<'_>,
        id: &Id,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        if !matches!(request.method, "sampling/createMessage" | "elicitation/create")
            || request.revision().is_none()
        {
            return;
        }
        let arrival = request.arrival;
        if let Some(task) = tasks::related(request.params).and_then(|it| it["taskId"].as_str()) {
            let questions = self.questions.entry(task.to_owned()).or_default();
            questions.unanswered.push(id.clone());
            (questions.changed_by, questions.polls) = (history.now(), 0);
            return out.held(&rules::TASKS_RELATED);
        }
        let possible: Vec<&Call> = match arrival.post {
            Some(post) => history.calls_of(post).iter().collect(),
            None => history.open_calls(arrival.channel).collect(),
        };
        if possible.iter().any(|call| call.method() == "tasks/result")
            && possible.iter().all(|call| call.task_id().is_some())
        {
            let summary = format!("a task's {} does not name the task in _meta", request.method);
            out.broke(&rules::TASKS_RELATED, Breach::new(Cause::Unrelated, summary));
        }
    }

    /// The client has answered a request of the server's.
    pub fn supplied(&mut self, answer: &Call) {
        let Some(id) = Id::in_message(&answer.message, answer.part) else { return };
        for questions in self.questions.values_mut().filter(|it| it.unanswered.contains(&id)) {
            questions.unanswered.retain(|asked| *asked != id);
            (questions.changed_by, questions.polls) = (answer.exchange, 0);
        }
    }

    pub fn polled(&mut self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let (call, rule) = (reply.call, &rules::TASKS_INPUT_REQUIRED);
        let Some(report) = reply.result.filter(|_| call.method() == "tasks/get") else { return };
        self.check_keys(report, out);
        let questions = call.task_id().and_then(|id| self.questions.get_mut(id));
        let Some(questions) = questions.filter(|it| it.changed_by < call.exchange) else { return };
        if !questions.unanswered.is_empty() {
            return out.require(rule, report["status"] != "working", || {
                Breach::new(
                    Cause::StillWorking,
                    "a task is `working` while it waits for our answer",
                )
            });
        }
        // Unless `tasks/result` is in flight, the task may have a further request that we have yet to get.
        let fetches =
            |other: &Call| other.method() == "tasks/result" && other.task_id() == call.task_id();
        let is_waiting =
            report["status"] == "input_required" && history.open_calls(call.channel).any(fetches);
        questions.polls = if is_waiting { questions.polls + 1 } else { 0 };
        if questions.polls == POLLS_TO_MOVE_ON {
            let summary = "a task stays `input_required` after it has had every answer";
            out.broke(rule, Breach::new(Cause::StillWaiting, summary));
        }
    }

    pub fn check_keys(&mut self, report: &Value, out: &mut Verdicts<'_>) {
        let Some((task, requests)) =
            report["taskId"].as_str().zip(report["inputRequests"].as_object())
        else {
            return;
        };
        for (key, request) in requests {
            let mut request = request.clone();
            request
                .get_mut("params")
                .and_then(Value::as_object_mut)
                .map(|params| params.remove("_meta"));
            let first =
                self.keys.entry((task.to_owned(), key.clone())).or_insert_with(|| request.clone());
            out.require(&rules::TASKS_INPUT_KEYS, *first == request, || {
                let summary =
                    format!("a task has two different requests under the key {}", quote(key));
                Breach::new(Cause::KeyReused, summary)
            });
        }
    }
}
