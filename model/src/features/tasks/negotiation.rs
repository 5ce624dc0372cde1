//! Which requests may become tasks, and which have to.

use crate::tracker::{Call, History, Incoming, OTHER_FLAW, Reply, task_support};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::{
    INVALID_PARAMS, INVALID_REQUEST, META_CAPABILITIES, METHOD_NOT_FOUND, MISSING_CAPABILITY,
};
use crate::wire::quote;
use crate::wire::tasks::{self, Support};
use mcp_lockstep_spec::rules;
use serde_json::Value;

const NO_PLAIN_REQUEST: Excuse = Excuse {
    key: "not-served-without-task",
    reason: "A request with `task` was refused, but had not been served without it, or may have changed \
             something when it was.",
};

frozen_keys! {
    enum Cause {
        Unasked = "task for a client without the extension",
        Subscribed = "subscription served",
        Created = "task created",
        PlainResult = "plain result",
        Undeclared = "undeclared",
    }
}

/// For any well-formed request that reached its handler.
pub fn check(reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
    let call = reply.call;
    if call.is_modern() {
        return check_extension(reply, out);
    }
    let tool = || quote(call.target().unwrap_or_default());
    match (task_support(history, call), call.asks_for_task()) {
        // The server may have looked at the arguments first.
        (Some(Support::Required), false) | (Some(Support::Forbidden), true)
            if reply.code == Some(INVALID_PARAMS) =>
        {
            out.excuse(OTHER_FLAW)
        }
        (Some(Support::Required), false) => {
            let what = format!("of {}, which requires a task, had none and", tool());
            reply.require_error(
                &rules::TASKS_REQUIRED,
                &[METHOD_NOT_FOUND, INVALID_REQUEST],
                &what,
                out,
            )
        }
        (Some(Support::Forbidden), true) => {
            let what = format!("of {}, which does not support tasks, asked for one and", tool());
            reply.require_error(&rules::TASKS_FORBIDDEN, &[METHOD_NOT_FOUND], &what, out)
        }
        (Some(_), true) if reply.result.is_some_and(|result| result["isError"] != true) => out
            .require(&rules::TASKS_CREATED, reply.created_task().is_some(), || {
                let summary =
                    format!("a call of {} asked for a task, and got a plain result", tool());
                Breach::new(Cause::PlainResult, summary)
            }),
        (None, true) if call.method() != "tools/call" || !reply.offers_tasks() => {
            check_ignored(reply, history, out)
        }
        _ => {}
    }
}

/// For a request with `task`, of a kind for which the server declares no tasks.
fn check_ignored(reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
    let (call, rule) = (reply.call, &rules::TASKS_UNDECLARED);
    let (family, name) = call.method().split_once('/').unwrap_or((call.method(), ""));
    if reply
        .capabilities
        .is_none_or(|declared| declared["tasks"]["requests"][family][name].is_object())
    {
        return;
    }
    let mut plain = call.params().clone();
    plain.as_object_mut().map(|params| params.shift_remove("task"));
    let is_served_twin = |other: &Call| {
        let is_bare = other.params().is_null() && plain.as_object().is_some_and(|it| it.is_empty());
        (other.channel, other.method()) == (call.channel, call.method())
            && (is_bare || *other.params() == plain)
            && other.reply().is_some_and(|reply| reply.get("result").is_some())
    };
    if reply.result.is_some() {
        out.require(rule, reply.created_task().is_none(), || {
            let summary =
                format!("{} became a task, which the server does not declare", call.name());
            Breach::new(Cause::Created, summary)
        });
    } else if !reply.has_own_code()
        && !reply.may_write()
        && history.calls.iter().any(is_served_twin)
    {
        let summary =
            format!("{} was served, but with `task` it {}", call.method(), reply.outcome());
        out.broke(rule, Breach::new(SharedCause::Refused, summary).allowing("the same result"));
    } else {
        out.excuse(NO_PLAIN_REQUEST);
    }
}

fn declares_extension(call: &Call) -> bool {
    call.meta(META_CAPABILITIES).is_some_and(tasks::has_extension)
}

fn check_extension(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let (call, rule) = (reply.call, &rules::TASKS_CAPABILITY);
    if !reply.offers_tasks() {
        return;
    }
    if reply.created_task().is_some() {
        return out.require(rule, declares_extension(call), || {
            let summary =
                format!("{} got a task, though it did not declare the extension", call.name());
            Breach::new(Cause::Unasked, summary)
        });
    }
    let is_about_tasks =
        (call.task_id().is_some() && call.method() != "tasks/result") || follows_tasks(call);
    if !is_about_tasks || declares_extension(call) {
        return;
    }
    match reply.code {
        Some(INVALID_PARAMS) if reply.task().is_none() => out.excuse(OTHER_FLAW),
        Some(METHOD_NOT_FOUND) if call.is_subscription() => out.excuse(OTHER_FLAW),
        // An acknowledged subscription has been judged for that.
        _ if call.acknowledged => {}
        _ => reply.require_error(rule, &[MISSING_CAPABILITY], "without the tasks extension", out),
    }
}

fn follows_tasks(call: &Call) -> bool {
    call.is_subscription() && call.params()["notifications"]["taskIds"].get(0).is_some()
}

/// For the first notification of the subscription that is the subject of `out`.
pub fn check_subscription(history: &History, out: &mut Verdicts<'_>) {
    let calls = out.subject().exchange.map(|exchange| history.calls_of(exchange));
    let [call] = calls.unwrap_or_default() else { return };
    let offer = history.facts.offer(call.revision);
    if offer.is_some_and(|it| tasks::has_extension(&it.capabilities)) && follows_tasks(call) {
        out.require(&rules::TASKS_CAPABILITY, declares_extension(call), || {
            let summary =
                "a subscription to tasks was served, though it did not declare the extension";
            Breach::new(Cause::Subscribed, summary).allowing(format!("error {MISSING_CAPABILITY}"))
        });
    }
}

pub fn check_server_request(request: &Incoming<'_>, history: &History, out: &mut Verdicts<'_>) {
    let declared = &history.channels[request.arrival.channel].client_capabilities;
    let Some((family @ ("sampling" | "elicitation"), name)) = request.method.split_once('/') else {
        return;
    };
    if request.revision().is_some() && !declared.is_empty() {
        let allows = |client: &Value| client["tasks"]["requests"][family][name].is_object();
        let is_allowed = request.params.get("task").is_none() || declared.iter().any(allows);
        out.require(&rules::TASKS_CLIENT_CAPABILITY, is_allowed, || {
            let method = quote(request.method);
            Breach::new(
                Cause::Undeclared,
                format!("the server's {method} asks for a task, which the client did not declare"),
            )
        });
    }
}
