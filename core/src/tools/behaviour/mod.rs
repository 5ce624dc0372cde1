//! Checks on tools that one run can decide, because the run knows what it sent earlier.

mod addition;
mod controls;
mod destruction;
mod failures;
mod history;
mod items;
mod kept_arguments;
mod lost_text;
mod lost_values;
mod named_value;
mod replacement;
mod stored_text;

pub use controls::Control;

use super::breach::Verdicts;
use super::call::Call;
use crate::trace::Trace;
use history::History;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::{Rule, rules};

pub(super) static RULES_ON_STATE: [&Rule; 6] = [
    &rules::TOOLS_NON_DESTRUCTIVE,
    &rules::TOOLS_CREATED_MISSING,
    &rules::TOOLS_DELETED_SERVED,
    &rules::TOOLS_TEXT_CHANGED,
    &rules::TOOLS_FAILED_TOOK_EFFECT,
    &rules::TOOLS_ARGUMENTS_KEPT,
];
static RULES_ON_REPLIES: [&Rule; 2] =
    [&rules::TOOLS_FAILURE_AS_SUCCESS, &rules::TOOLS_EXCEPTION_LEAKED];

pub fn judges(rule: &str) -> bool {
    RULES_ON_STATE.iter().chain(&RULES_ON_REPLIES).any(|it| it.id == rule)
}

/// Without `owns_state`, the server may show what other runs stored, so only single replies are
/// judged.
pub fn judge(trace: &Trace, facts: &Facts, owns_state: bool) -> Verdicts {
    let calls = Call::all_in(trace, facts);
    let (history, mut verdicts) = (History { calls: &calls, facts }, Verdicts::default());
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| call.tool.is_some()) {
        failures::check_reply(&history, call, &mut verdicts);
        if owns_state {
            failures::check_effect(&history, index, &mut verdicts);
            items::check(&history, index, &mut verdicts);
            stored_text::check(&history, index, &mut verdicts);
            stored_text::check_prototype_key(&history, index, &mut verdicts);
            kept_arguments::check(&history, index, &mut verdicts);
            destruction::check(&history, index, &mut verdicts);
        }
    }
    verdicts
}
