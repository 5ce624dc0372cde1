//! Tasks, on a server that declares them.
//!
//! In the extension the server decides which calls become tasks, so every tool is tried. The runner
//! skips the steps about a task that was not created.

use super::cancels;
use super::operation::{Operation, is_legacy, is_modern};
use crate::generate::arguments::SampleKind;
use crate::generate::draft::ScriptDraft;
use crate::generate::inventory::Inventory;
use crate::generate::messages::{NEVER_ISSUED, remove};
use crate::generate::opening::all_capabilities;
use crate::generate::tool_calls::Pick;
use crate::script::Step;
use mcp_lockstep_model::names::META_CAPABILITIES;
use mcp_lockstep_model::tasks::{self, EXTENSION, LONG_TTL_MS, RELATED, Support};
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(4, life).when(has_task_tools),
    Operation::legal(2, cancelled)
        .when(|draft| has_task_tools(draft) && has_method(draft, "tasks/cancel")),
    Operation::legal(1, short_lived).when(has_legacy_task_tools),
    Operation::legal(1, other_session)
        .when(|draft| has_legacy_task_tools(draft) && !draft.is_stdio()),
    Operation::legal(1, subscribed).when(has_modern_task_tools),
    Operation::legal(2, unknown).when(has_tasks),
    Operation::illegal(1, without_credentials)
        .when(|draft| has_task_tools(draft) && !draft.profile.bad_credentials.is_empty()),
    Operation::illegal(1, without_extension).when(has_modern_task_tools),
    Operation::illegal(1, against_the_listing)
        .when(|draft| is_legacy(draft) && has_tasks(draft) && !draft.inventory.tools.is_empty()),
    Operation::illegal(1, undeclared_request).when(|draft| is_legacy(draft) && has_tasks(draft)),
    Operation::risky(1, other_task_in_meta).when(has_legacy_task_tools).in_every_revision(),
];

const METHODS: [&str; 5] =
    ["tasks/get", "tasks/result", "tasks/update", "tasks/cancel", "tasks/list"];

/// A user who chose the client's capabilities decides whether they include the extension.
fn has_tasks(draft: &ScriptDraft<'_>) -> bool {
    let chosen = draft.profile.client_capabilities.as_ref();
    Inventory::tasks_offered(draft.profile, draft.revision).is_some()
        && (is_legacy(draft) || chosen.is_none_or(tasks::has_extension))
}

fn has_method(draft: &ScriptDraft<'_>, method: &str) -> bool {
    let declared = Inventory::tasks_offered(draft.profile, draft.revision);
    declared.is_some_and(|declared| tasks::has_method(declared, draft.revision, method))
}

fn task_tools(draft: &ScriptDraft<'_>) -> Vec<usize> {
    let may_be_task =
        |tool: &usize| is_modern(draft) || draft.task_support(*tool) != Support::Forbidden;
    (0..draft.inventory.tools.len()).filter(may_be_task).collect()
}

fn has_task_tools(draft: &ScriptDraft<'_>) -> bool {
    has_tasks(draft) && !task_tools(draft).is_empty()
}

fn has_legacy_task_tools(draft: &ScriptDraft<'_>) -> bool {
    is_legacy(draft) && has_task_tools(draft)
}

fn has_modern_task_tools(draft: &ScriptDraft<'_>) -> bool {
    is_modern(draft) && has_task_tools(draft)
}

/// Declares the extension, and whatever a task may ask the client for.
fn with_extension(draft: &ScriptDraft<'_>, mut request: Value) -> Value {
    if is_modern(draft) && draft.profile.client_capabilities.is_none() {
        let mut capabilities = all_capabilities(draft.revision);
        capabilities["extensions"] = json!({EXTENSION: {}});
        request["params"]["_meta"][META_CAPABILITIES] = capabilities;
    }
    request
}

fn task_call(draft: &mut ScriptDraft<'_>, tool: usize, pick: Pick) -> Value {
    let mut request = draft.tool_call(tool, pick);
    if is_legacy(draft) {
        request["params"]["task"] = json!({"ttl": 2 * LONG_TTL_MS});
    }
    with_extension(draft, request)
}

/// Each tool that may run as a task is a variant.
fn any_task_call(draft: &mut ScriptDraft<'_>, pick: Pick) -> Value {
    let tool = draft.variant_of(&task_tools(draft));
    task_call(draft, tool, pick)
}

/// Sends the call, and returns the hole for the id of its task.
fn create(draft: &mut ScriptDraft<'_>, request: Value) -> Value {
    let pointer = if is_modern(draft) { "/result/taskId" } else { "/result/task/taskId" };
    let has_rounds = is_modern(draft);
    draft.send_and_wait("call.task", request).follow = has_rounds;
    json!({"$from": draft.label_last_step(), "pointer": pointer})
}

fn request_about(draft: &mut ScriptDraft<'_>, method: &str, task: &Value) -> Value {
    let params = match method {
        "tasks/list" => json!({}),
        "tasks/update" => json!({"taskId": task, "inputResponses": {}}),
        _ => json!({"taskId": task}),
    };
    let request = draft.request(method, params);
    with_extension(draft, request)
}

/// Sends the request if the server has the method. The tag is the method, so that one can be muted
/// without the others.
fn ask<'d>(
    draft: &'d mut ScriptDraft<'_>,
    method: &'static str,
    task: &Value,
) -> Option<&'d mut Step> {
    let request = has_method(draft, method).then(|| request_about(draft, method, task))?;
    let step = draft.send_and_wait(method, request);
    step.follow = method == "tasks/list";
    Some(step)
}

fn ask_each(draft: &mut ScriptDraft<'_>, methods: &[&'static str], task: &Value) {
    for method in methods {
        ask(draft, method, task);
    }
}

fn poll(draft: &mut ScriptDraft<'_>, task: &Value) {
    ask(draft, "tasks/get", task).into_iter().for_each(|step| step.poll = true);
}

/// Follows a task to its end, and then asks everything about it. A call with wrong arguments is the
/// likeliest to make a task fail.
fn life(draft: &mut ScriptDraft<'_>) {
    let tools = task_tools(draft);
    let variant = draft.variant(2 * tools.len());
    let tool = tools[variant / 2];
    let samples = &draft.inventory.arguments(tool).samples;
    let pick = match samples.iter().position(|(kind, _)| *kind == SampleKind::NearMiss) {
        Some(near_miss) if variant % 2 == 1 => Pick::Sample(near_miss),
        _ if draft.choices.one_in(2) => Pick::Random,
        _ => Pick::Simplest,
    };
    let mut request = task_call(draft, tool, pick);
    if is_legacy(draft) {
        request["params"]["_meta"]["progressToken"] = json!(draft.next_serial());
    }
    let task = create(draft, request);
    // In 2025-11-25 this is also what delivers the task's own requests.
    ask(draft, "tasks/result", &task).into_iter().for_each(|step| step.wait = false);
    poll(draft, &task);
    // The cancellation ends a task that has outlasted our polling, so that its result comes.
    ask_each(
        draft,
        &["tasks/list", "tasks/get", "tasks/cancel", "tasks/result", "tasks/update", "tasks/get"],
        &task,
    );
}

/// Cancels a task at once, and looks at it again when its work would have been done.
fn cancelled(draft: &mut ScriptDraft<'_>) {
    let mut request = any_task_call(draft, Pick::Cancellable);
    let mut twin = request.clone();
    if is_legacy(draft) {
        request["params"]["_meta"]["progressToken"] = json!(draft.next_serial());
    }
    let task = create(draft, request);
    ask_each(draft, &["tasks/cancel", "tasks/get"], &task);
    twin["id"] = json!(draft.next_serial());
    let twin = create(draft, twin);
    ask(draft, "tasks/result", &twin).into_iter().for_each(|step| step.wait = false);
    poll(draft, &twin);
    ask_each(draft, &["tasks/get", "tasks/cancel"], &task);
    ask(draft, "tasks/cancel", &twin);
}

/// A task that may be deleted while it is still at work, and one that asks for no time to live.
fn short_lived(draft: &mut ScriptDraft<'_>) {
    let tools = task_tools(draft);
    let lasting = tools.iter().find(|tool| draft.inventory.arguments(**tool).has_duration());
    let options = draft.variant_of(&[Some(1), None]).map_or(json!({}), |ttl| json!({"ttl": ttl}));
    let mut request = task_call(draft, *lasting.unwrap_or(&tools[0]), Pick::Cancellable);
    request["params"]["task"] = options;
    let task = create(draft, request);
    poll(draft, &task);
    ask(draft, "tasks/cancel", &task);
}

fn first_task(draft: &mut ScriptDraft<'_>) -> Value {
    let tools = task_tools(draft);
    let tool = draft.choices.pick(&tools).copied().unwrap_or_default();
    let request = task_call(draft, tool, Pick::Simplest);
    create(draft, request)
}

fn other_session(draft: &mut ScriptDraft<'_>) {
    let task = first_task(draft);
    draft.in_new_session(|draft| {
        draft.handshake();
        ask_each(draft, &["tasks/list", "tasks/get"], &task);
    });
    ask_each(draft, &["tasks/get", "tasks/cancel"], &task);
}

fn subscription(draft: &mut ScriptDraft<'_>, task: &Value) -> Value {
    // The subscription is sent in any case, since a later step ends it.
    let mut task = task.clone();
    task["else"] = json!(NEVER_ISSUED);
    draft.request("subscriptions/listen", json!({"notifications": {"taskIds": [task]}}))
}

fn subscribed(draft: &mut ScriptDraft<'_>) {
    let request = any_task_call(draft, Pick::Simplest);
    let task = create(draft, request);
    let request = subscription(draft, &task);
    let request = with_extension(draft, request);
    cancels::send_and_cancel(draft, "tasks.listen", request, true, |draft| poll(draft, &task));
}

fn unknown(draft: &mut ScriptDraft<'_>) {
    let methods = Vec::from_iter(METHODS.into_iter().filter(|method| has_method(draft, method)));
    let method = draft.variant_of(&methods);
    let mut request = request_about(draft, method, &json!(NEVER_ISSUED));
    if method == "tasks/list" {
        request["params"]["cursor"] = json!(NEVER_ISSUED);
    }
    draft.send("tasks.unknown", request);
}

/// The first call shows whether the token is needed at all.
fn without_credentials(draft: &mut ScriptDraft<'_>) {
    let mut request = any_task_call(draft, Pick::Simplest);
    let token = draft.choices.pick(&draft.profile.bad_credentials).copied().unwrap_or_default();
    draft.send_and_wait("tasks.credential", request.clone()).token = token;
    request["id"] = json!(draft.next_serial());
    let task = create(draft, request);
    for method in ["tasks/get", "tasks/list", "tasks/cancel"] {
        ask(draft, method, &task).into_iter().for_each(|step| step.token = token);
    }
    ask(draft, "tasks/cancel", &task);
}

fn without_extension(draft: &mut ScriptDraft<'_>) {
    let request = any_task_call(draft, Pick::Simplest);
    let task = create(draft, request);
    let undeclare = |mut request: Value| {
        remove(&mut request["params"]["_meta"][META_CAPABILITIES], "extensions");
        request
    };
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        let request = undeclare(request_about(draft, method, &task));
        draft.send_and_wait("tasks.no-extension", request);
    }
    let request = undeclare(subscription(draft, &task));
    cancels::send_and_cancel(draft, "tasks.no-extension", request, true, |_| {});
    ask(draft, "tasks/cancel", &task);
}

/// Asks for a task where the tool forbids it, and for none where it requires one.
fn against_the_listing(draft: &mut ScriptDraft<'_>) {
    let wanted = draft.variant_of(&[Support::Forbidden, Support::Required]);
    if let Some(tool) =
        (0..draft.inventory.tools.len()).find(|tool| draft.task_support(*tool) == wanted)
    {
        let mut request = task_call(draft, tool, Pick::Simplest);
        if wanted == Support::Required {
            remove(&mut request["params"], "task");
        }
        draft.send("call.task-mismatch", request);
    }
}

/// No server can declare tasks for a list, so it has to ignore the member.
fn undeclared_request(draft: &mut ScriptDraft<'_>) {
    draft.check_serving();
    let list = draft.inventory.served_list();
    draft.send_request("tasks.undeclared", list, json!({"task": {}}));
}

fn other_task_in_meta(draft: &mut ScriptDraft<'_>) {
    let task = first_task(draft);
    let mut request = request_about(draft, "tasks/get", &task);
    request["params"]["_meta"][RELATED] = json!({"taskId": NEVER_ISSUED});
    draft.send_and_wait("tasks.related", request);
    ask(draft, "tasks/get", &task);
}
