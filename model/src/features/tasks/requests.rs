//! Reading a task, fetching its result and cancelling it.

use crate::tool_schema::digest;
use crate::tracker::{Call, DECLINED, History, Reply, Task};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::{self, INVALID_PARAMS};
use crate::wire::{Exchange, quote, tasks};
use fnv::FnvHashMap;
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;

const MAY_BE_DELETED: Excuse = Excuse {
    key: "task-may-be-deleted",
    reason: "A request about a task was refused, but the task had been cancelled or had a short time \
             to live, so the server may have deleted it.",
};
const STILL_RUNNING: Excuse = Excuse {
    key: "task-still-running",
    reason: "We stopped waiting for the result of a task that had not ended. --timeout waits longer.",
};

frozen_keys! {
    enum Cause {
        OtherTask = "other task",
        EarlyResult = "before the end",
        OutcomeChanged = "outcome changed",
        Unrelated = "result",
        NotCancelled = "not cancelled",
    }
}

#[derive(Default)]
pub struct Requests {
    /// By task: answers that are right only if the task had ended by then.
    presumed_ends: FnvHashMap<String, Vec<PresumedEnd>>,
    /// By task: a digest of what `tasks/result` gave.
    outcomes: FnvHashMap<String, u64>,
    /// By task: a refusal that is wrong if a later request shows that the task was not lost.
    misdirected: FnvHashMap<String, Breach>,
}

/// What is broken if a request that is sent after `by` finds the task still at work.
struct PresumedEnd {
    by: Exchange,
    rule: &'static Rule,
    breach: Breach,
}

impl Requests {
    pub fn check(&mut self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let call = reply.call;
        let Some(id) = call.task_id() else { return };
        let Some(task) = reply.task() else {
            // Any other id may be that of a task from an earlier session.
            if names::is_made_up(id) {
                let is_must = !call.is_modern() || call.method() == "tasks/get";
                let rule = if is_must { &rules::TASKS_UNKNOWN } else { &rules::TASKS_UNKNOWN_ACK };
                reply.require_error(
                    rule,
                    &[INVALID_PARAMS],
                    "of a task that was never created",
                    out,
                );
            }
            return;
        };
        if reply.has_own_code() {
            return out.excuse(DECLINED);
        }
        if let [report] = reply.reported_tasks()
            && report["taskId"].is_string()
        {
            out.require(&rules::TASKS_SAME_TASK, report["taskId"] == id, || {
                Breach::new(
                    Cause::OtherTask,
                    format!("{} was answered with another task", call.method()),
                )
            });
        }
        match (call.method(), call.is_modern()) {
            ("tasks/get", _) => self.check_get(reply, id, task, out),
            ("tasks/result", _) => self.check_result(reply, id, task, history, out),
            ("tasks/cancel", false) => self.check_cancel(reply, id, task, history, out),
            // The extension says only that these are acknowledged if they succeed.
            _ => {}
        }
    }

    fn check_get(&mut self, reply: &Reply<'_>, id: &str, task: &Task, out: &mut Verdicts<'_>) {
        let Some(report) = reply.result else {
            let refused = |what: &str| {
                let summary = format!("tasks/get {what} {}", reply.outcome());
                Breach::new(SharedCause::Refused, summary).allowing("the task")
            };
            return match tasks::related(reply.call.params()) {
                _ if task.may_be_deleted() => out.excuse(MAY_BE_DELETED),
                Some(_) => {
                    self.misdirected
                        .insert(id.to_owned(), refused("with another task in its _meta"));
                }
                None => {
                    out.broke(&rules::TASKS_RETAINED, refused("within the task's time to live"))
                }
            };
        };
        if let Some(breach) = self.misdirected.remove(id) {
            out.broke(&rules::TASKS_SAME_TASK, breach);
        }
        out.held(&rules::TASKS_RETAINED);
        let is_at_work = matches!(report["status"].as_str(), Some("working" | "input_required"));
        let presumed = self.presumed_ends.get_mut(id).filter(|_| is_at_work);
        for end in presumed
            .into_iter()
            .flat_map(|all| all.extract_if(.., |it| it.by < reply.call.exchange))
        {
            out.broke(end.rule, end.breach);
        }
    }

    fn presume_end(&mut self, id: &str, history: &History, rule: &'static Rule, breach: Breach) {
        let end = PresumedEnd { by: history.now(), rule, breach };
        self.presumed_ends.entry(id.to_owned()).or_default().push(end);
    }

    fn check_result(
        &mut self,
        reply: &Reply<'_>,
        id: &str,
        task: &Task,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let rule = &rules::TASKS_RESULT;
        if let Some(result) = reply.result {
            out.require(
                &rules::TASKS_RELATED,
                tasks::related(result).is_some_and(|it| it["taskId"] == id),
                || {
                    Breach::new(
                        Cause::Unrelated,
                        "the result of tasks/result does not name its task in _meta",
                    )
                },
            );
        } else if task.may_be_deleted() {
            return out.excuse(MAY_BE_DELETED);
        }
        if task.end.is_none() {
            let summary =
                format!("tasks/result {} while the task was still at work", reply.outcome());
            let breach = Breach::new(Cause::EarlyResult, summary)
                .allowing("no answer until the task has ended");
            self.presume_end(id, history, rule, breach);
        } else if reply.result.is_none() && task.end.as_deref() == Some("completed") {
            let summary = format!("tasks/result of a completed task {}", reply.outcome());
            return out.broke(
                rule,
                Breach::new(SharedCause::Refused, summary).allowing("the call's result"),
            );
        }
        // An answer that came too early has been dealt with, and is no outcome to compare with.
        if task.end.is_some() {
            let outcome = outcome_digest(reply);
            let first = *self.outcomes.entry(id.to_owned()).or_insert(outcome);
            out.require(rule, first == outcome, || {
                Breach::new(
                    Cause::OutcomeChanged,
                    "tasks/result gave two different outcomes for one task",
                )
            });
        }
    }

    fn check_cancel(
        &mut self,
        reply: &Reply<'_>,
        id: &str,
        task: &Task,
        history: &History,
        out: &mut Verdicts<'_>,
    ) {
        let rule = &rules::TASKS_CANCEL;
        if task.had_ended_before(reply.call.exchange) {
            reply.require_error(rule, &[INVALID_PARAMS], "of a task that had ended", out);
        } else if let Some(report) = reply.result {
            out.require(rule, report["status"] == "cancelled", || {
                let summary = format!(
                    "tasks/cancel was answered with the status {}",
                    quote(&report["status"])
                );
                Breach::new(Cause::NotCancelled, summary)
            });
        } else {
            let summary =
                format!("tasks/cancel {}, though the task was still at work", reply.outcome());
            self.presume_end(id, history, rule, Breach::new(SharedCause::Refused, summary));
        }
    }
}

/// Leaves out `_meta`, the order of members and the wording of an error, which may all vary.
fn outcome_digest(reply: &Reply<'_>) -> u64 {
    let mut outcome = reply.result.cloned().unwrap_or(Value::from(reply.code));
    outcome.as_object_mut().map(|members| members.remove("_meta"));
    outcome.sort_all_objects();
    digest(&outcome)
}

pub fn deadline(calls: &[Call], out: &mut Verdicts<'_>) {
    let is_waiting = |call: &Call| call.method() == "tasks/result" && call.answer.is_none();
    let is_reported =
        |call: &Call| out.violations().iter().any(|it| it.exchange == Some(call.exchange));
    if calls.iter().any(|call| is_waiting(call) && !is_reported(call)) {
        out.excuse(STILL_RUNNING);
    }
}
