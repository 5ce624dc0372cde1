//! A tool with `destructiveHint: false` removes and overwrites nothing. This finds the reads that
//! show the same thing before such a call and after it.

use super::addition::{Addition, Loss};
use super::history::History;
use super::{lost_text, lost_values, replacement};
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::failed_read::{self, READ_REFUSED};
use mcp_lockstep_model::Excuse;
use mcp_lockstep_spec::rules;

const NO_LOSS_SEEN: Excuse = Excuse {
    key: "no-loss-seen",
    reason: "A tool's name or description suggests that it replaces things, but no read showed a loss. \
             It may change something that we cannot follow.",
};

pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let call = &history.calls[index];
    let Some(tool) = call.tool.as_ref().filter(|it| call.worked && it.says_non_destructive())
    else {
        return;
    };
    let (rule, reads) = (&rules::TOOLS_NON_DESTRUCTIVE, history.reads_after(index));
    if replacement::is_suggested(tool) {
        verdicts.unverified.push((rule, NO_LOSS_SEEN));
    }
    for before in history.reads_before(index).filter(|it| it.worked) {
        let Some(after) = reads.clone().find(|it| it.asks_the_same_as(before)) else { continue };
        let addition = Addition { history, index, call, tool, before, after };
        let was_refused =
            !failed_read::shows_state(after) || reads.clone().any(failed_read::says_busy);
        let losses = [lost_text::find(&addition), lost_values::find(&addition)];
        match losses.into_iter().flatten().min_by_key(|it| matches!(it, Loss::Doubtful(_))) {
            None if addition.reads_plainly() && before.markers_recalled().next().is_some() => {
                verdicts.held.push(rule);
            }
            None => {}
            Some(_) if was_refused => verdicts.unverified.push((rule, READ_REFUSED)),
            Some(Loss::Doubtful(excuse)) => verdicts.unverified.push((rule, excuse)),
            Some(Loss::Certain { cause, writers, deed }) => {
                let accusation = Accusation {
                    rule,
                    cause,
                    culprits: &[call],
                    shown_by: after,
                    with: &[writers, vec![before]].concat(),
                    summary: format!(
                        "`{}` has destructiveHint: false, but it {deed} that `{}` showed just before",
                        call.name(),
                        before.name()
                    ),
                    allowed: "only additions, or destructiveHint: true",
                };
                verdicts.accuse(accusation, history.calls, history.facts);
            }
        }
    }
}
