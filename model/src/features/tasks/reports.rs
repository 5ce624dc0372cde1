//! Each report of a task's state: its form, and whether it fits what came before.

use crate::shapes;
use crate::tracker::{History, Incoming, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::{Exchange, quote, tasks};
use mcp_lockstep_spec::shapes::Shape;
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

const MAY_HAVE_EXPIRED: Excuse = Excuse {
    key: "task-failed-by-expiry",
    reason: "A task that had ended was later reported as failed, as it may be once its time to live \
             has passed.",
};

frozen_keys! {
    enum Cause {
        Timestamp = "timestamp",
        ResultType = "resultType",
        Reopened = "reopened",
        EndChanged = "other end",
        NoMessage = "missing",
        RelatedNamed = "named",
        Streamed = "stream",
    }
}

/// Where a report came.
struct Source<'a> {
    channel: usize,
    /// The method of the request or the notification.
    method: &'a str,
    /// The request that it answers. None for a notification, which may be late.
    exchange: Option<Exchange>,
}

pub fn check_reply(reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
    let (call, method) = (reply.call, reply.call.method());
    let Some(result) = reply.result else { return };
    let is_new = reply.created_task().is_some();
    match (method, call.is_modern()) {
        _ if is_new => check_shape(Shape::TaskCreated, result, "a new task", out),
        ("tasks/get", true) => check_shape(Shape::TaskDetailed, result, "a task", out),
        (_, true) => check_acknowledgement(method, result, out),
        ("tasks/result", false) => {}
        (_, false) => check_unrelated(method, result, out),
    }
    if let Some(request) =
        history.http.requests.get(&call.exchange).filter(|_| method == "tasks/get")
    {
        out.require(&rules::TASKS_GET_JSON, !request.is_stream, || {
            Breach::new(Cause::Streamed, "tasks/get was answered with an event stream")
        });
    }
    let source = Source { channel: call.channel, method, exchange: Some(call.exchange) };
    for report in reply.reported_tasks() {
        check_timestamps(report, out);
        // A cancellation that changes a terminal status breaks the rule on cancelling.
        if !is_new && method != "tasks/cancel" {
            check_status(report, &source, history, out);
        }
        if method == "tasks/get" && report["status"] == "failed" {
            out.require(&rules::TASKS_STATUS_MESSAGE, report["statusMessage"].is_string(), || {
                Breach::new(Cause::NoMessage, "a failed task has no statusMessage")
            });
        }
    }
}

pub fn check_notification(notice: &Incoming<'_>, history: &History, out: &mut Verdicts<'_>) {
    check_shape(Shape::TaskDetailed, notice.params, "a task", out);
    check_timestamps(notice.params, out);
    check_unrelated(notice.method, notice.params, out);
    let source = Source { channel: notice.arrival.channel, method: notice.method, exchange: None };
    check_status(notice.params, &source, history, out);
}

/// The shapes that the core schema gives to a method are checked with all the others.
fn check_shape(shape: Shape<'_>, value: &Value, what: &str, out: &mut Verdicts<'_>) {
    if let Some(definition) = out.subject().revision.and_then(|it| shapes::of_server(it, shape)) {
        out.check(
            &rules::TASKS_SHAPE,
            shapes::breaches(definition, value, what, &[]).into_iter().next(),
        );
    }
}

/// A missing `resultType` breaks the rule on all results.
fn check_acknowledgement(method: &str, result: &Value, out: &mut Verdicts<'_>) {
    if let Some(kind) = result.get("resultType") {
        out.require(&rules::TASKS_SHAPE, kind == "complete", || {
            Breach::new(
                Cause::ResultType,
                format!("the result of {method} has the resultType {}", quote(kind)),
            )
        });
    }
}

fn check_unrelated(method: &str, holder: &Value, out: &mut Verdicts<'_>) {
    out.require(&rules::TASKS_RELATED_OMITTED, tasks::related(holder).is_none(), || {
        Breach::new(
            Cause::RelatedNamed,
            format!("the server names a related task in the _meta of {method}"),
        )
    });
}

fn check_timestamps(report: &Value, out: &mut Verdicts<'_>) {
    for member in ["createdAt", "lastUpdatedAt"] {
        let Some(text) = report[member].as_str() else { continue };
        out.require(&rules::TASKS_SHAPE, is_timestamp(text), || {
            let summary = format!(
                "a task's {member} is {}, which is no ISO 8601 timestamp",
                quote(&report[member])
            );
            Breach::new(Cause::Timestamp, summary)
        });
    }
}

/// Looks only at the date, the hours and the minutes, since ISO 8601 has many forms of the rest.
fn is_timestamp(text: &str) -> bool {
    let form = text.chars().filter(|it| !matches!(it, '-' | ':')).map(|it| match it {
        '0'..='9' => '0',
        't' | ' ' => 'T',
        other => other,
    });
    form.take("00000000T0000".len()).eq("00000000T0000".chars())
}

fn check_status(report: &Value, source: &Source<'_>, history: &History, out: &mut Verdicts<'_>) {
    let task =
        report["taskId"].as_str().and_then(|id| history.channels[source.channel].tasks.get(id));
    let Some((task, status)) = task.zip(report["status"].as_str()) else { return };
    let Some(end) = task.end.as_ref().filter(|_| !task.shares_its_id) else { return };
    let is_modern = out.subject().revision.is_some_and(Revision::is_modern);
    let cause = match source.exchange {
        _ if status == end => None,
        _ if is_modern && status == "failed" && !task.is_long_lived => {
            return out.excuse(MAY_HAVE_EXPIRED);
        }
        _ if tasks::is_terminal(status) => Some(Cause::EndChanged),
        Some(asked) if task.had_ended_before(asked) => Some(Cause::Reopened),
        _ => return,
    };
    let rule = if is_modern { &rules::TASKS_STATUS_KEPT } else { &rules::TASKS_STATUS_FINAL };
    let summary = || format!("a task that was {end} is {} in {}", quote(status), source.method);
    out.check(rule, cause.map(|cause| Breach::new(cause, summary())));
}

#[cfg(test)]
mod tests {
    use super::is_timestamp;

    #[test]
    fn a_timestamp_has_a_date_and_a_time() {
        for text in ["2025-11-25T10:30:00Z", "2025-11-25 10:30:00.5+01:00", "20251125T1030"] {
            assert!(is_timestamp(text), "{text}");
        }
        for text in ["", "1764066600000", "2025-11-25", "Tue Nov 25 2025 10:30:00"] {
            assert!(!is_timestamp(text), "{text}");
        }
    }
}
