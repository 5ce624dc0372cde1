//! Follows each task from the result that creates it to its terminal status.

use super::state::{Call, History, Oddity, Task, Wait};
use crate::wire::names::{self, META_CAPABILITIES};
use crate::wire::tasks::{self, LONG_TTL_MS, Support};
use mcp_lockstep_spec::Revision;
use serde_json::Value;

/// For each call that the client sends.
pub fn sent(history: &mut History, call: &mut Call) {
    if breaks_negotiation(history, call) {
        call.fault(Oddity::UndeclaredCapability);
    }
    let Some(id) = call.task_id() else { return };
    let task = history.channels[call.channel].tasks.get_mut(id);
    let has_ended = task.as_ref().is_some_and(|task| task.end.is_some());
    match (call.method(), task) {
        ("tasks/cancel", Some(task)) => task.may_be_cancelled |= !has_ended || call.is_modern(),
        // It waits for the task, which may take any time.
        ("tasks/result", _) if !has_ended && !names::is_made_up(id) && call.wait == Wait::Owed => {
            call.wait = Wait::Hoped
        }
        _ => {}
    }
}

/// Whether the client asks for a task where it may not, or for none where it has to.
fn breaks_negotiation(history: &History, call: &Call) -> bool {
    if call.is_modern() {
        return call.task_id().is_some()
            && !call.meta(META_CAPABILITIES).is_some_and(tasks::has_extension);
    }
    match support(history, call) {
        Some(Support::Required) => !call.asks_for_task(),
        Some(Support::Forbidden) => call.asks_for_task(),
        Some(Support::Optional) | None => false,
    }
}

/// What the tool that is called says of tasks. None unless the server offers tasks in 2025-11-25,
/// and the listing that we have is current.
pub fn support(history: &History, call: &Call) -> Option<Support> {
    let channel = &history.channels[call.channel];
    let revision =
        call.revision.filter(|it| *it == Revision::V2025_11_25 && call.method() == "tools/call")?;
    channel.capabilities.as_ref().filter(|declared| tasks::are_offered(declared, revision))?;
    let offer = history.facts.offer(call.revision).filter(|_| !channel.listings.have_changed())?;
    offer.tool(call.target()?).map(Support::of)
}

/// `creator` is the index of the call, if its result has just created the task.
pub fn reported(history: &mut History, channel: usize, report: &Value, creator: Option<usize>) {
    let Some(id) = report["taskId"].as_str() else { return };
    let (now, known) = (history.now(), &mut history.channels[channel].tasks);
    if let Some(creator) = creator {
        let task = Task {
            creator,
            created_at: report["createdAt"].clone(),
            created_by: now,
            end: None,
            ended_by: None,
            is_long_lived: true,
            may_be_cancelled: false,
            shares_its_id: known.contains_key(id),
        };
        known.insert(id.to_owned(), task);
    }
    let Some(task) = known.get_mut(id) else { return };
    let ttl = report.get("ttl").or(report.get("ttlMs"));
    task.is_long_lived &=
        ttl.is_some_and(|ttl| ttl.is_null() || ttl.as_f64() >= Some(LONG_TTL_MS as f64));
    if let Some(status) = report["status"].as_str().filter(|status| tasks::is_terminal(status)) {
        task.end = Some(status.to_owned());
        task.ended_by.get_or_insert(now);
    }
}
