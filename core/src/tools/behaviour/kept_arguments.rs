//! A tool that is marked read-only or idempotent does not collect the arguments of its calls.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use mcp_lockstep_spec::rules;

pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let (call, earlier) = (&history.calls[index], &history.calls[..index]);
    let Some(tool) = call.tool.as_ref().filter(|_| call.worked) else { return };
    let own = || earlier.iter().rev().filter(|it| it.name() == tool.name);
    let Some(last) = own().find(|it| !it.markers_sent.is_empty()) else { return };
    let is_repeat = last.step + 1 == call.step && last.asks_the_same_as(call);
    let kept_from = if tool.says_read_only() {
        let is_stored = |marker| {
            earlier.iter().any(|it| it.name() != tool.name && it.markers_sent.contains(marker))
        };
        let mut kept = call.markers_recalled().filter(|it| !is_stored(*it));
        kept.find_map(|marker| own().find(|it| it.markers_sent.contains(marker)))
    } else if tool.says_idempotent() && is_repeat && last.worked {
        // A second reply may mention its arguments where the first did not.
        let times = |call: &Call<'_>, marker: &str| call.text.matches(marker).count();
        let has_doubled =
            |it: &String| times(last, it) > 0 && times(call, it) == 2 * times(last, it);
        call.markers_sent.iter().any(has_doubled).then_some(last)
    } else {
        return;
    };
    let accusation = Accusation {
        rule: &rules::TOOLS_ARGUMENTS_KEPT,
        cause: "an earlier call's text is shown",
        culprits: &[call],
        shown_by: call,
        with: &[kept_from.unwrap_or(last)],
        summary: format!(
            "the reply of `{}` holds text that an earlier call of it had sent",
            tool.name
        ),
        allowed: "a reply that does not depend on the tool's earlier calls. We inferred that it \
                  keeps them from a made-up word that turned up again",
    };
    history.check(kept_from.is_none(), accusation, verdicts);
}
