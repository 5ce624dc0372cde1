//! Finds out which tool and which crash each entry of a format 1 baseline was written for. That
//! format did not say, so an entry would accept its bug's neighbours too.

use super::schedule::can_run;
use crate::baseline::{Baseline, Entry};
use crate::confirm;
use crate::probe::Probed;
use crate::property::Evaluator;
use crate::secrets::Secrets;
use futures_util::StreamExt;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_core::trace::parts;
use mcp_lockstep_model::concerns;
use mcp_lockstep_model::judgement::METHOD_TRAIT;
use std::collections::BTreeSet;

const AT_ONCE: usize = 4;

pub async fn narrow(
    baseline: &mut Baseline,
    repros: &[(String, Script)],
    probed: &Probed,
    secrets: &Secrets,
) {
    let mut replays = Vec::new();
    for entry in baseline.entries_to_narrow() {
        if let Some((_, repro)) = repros.iter().find(|(id, _)| *id == entry.id) {
            replays.push(narrowed(entry.clone(), repro, probed, secrets));
        }
    }
    let entries: Vec<_> = futures_util::stream::iter(replays).buffered(AT_ONCE).collect().await;
    entries.into_iter().for_each(|entry| baseline.replace(entry));
}

async fn narrowed(mut entry: Entry, repro: &Script, probed: &Probed, secrets: &Secrets) -> Entry {
    let requests = repro.steps.iter().filter_map(Step::message).flat_map(parts);
    let mut concerned: BTreeSet<_> = requests.filter_map(concerns::named_by).collect();
    entry.is_guessed = true;
    let evaluator = Evaluator::conformance(&probed.runner, &probed.options)
        .with(|options| options.client.stops_at_hang = true);
    if probed.obstacle.is_none()
        && can_run(repro, &probed.profile)
        && let Ok(outcomes) = confirm::from_scratch(&evaluator, repro, 1).await
    {
        match outcomes[0].violations.iter().find(|it| entry.describes(it, secrets)) {
            Some(bug) => {
                concerned = bug.concerns.clone();
                entry.site = bug.crash_site.as_ref().map(|site| secrets.redact(site));
                entry.is_guessed = false;
                // The same odd input crashing at the same place is the same bug, in any tool.
                if bug.is_located() && !entry.traits.iter().any(|it| it.starts_with(METHOD_TRAIT)) {
                    return entry;
                }
            }
            // A crash that is gone must not stand for the next one.
            None => entry.site = entry.is_about_a_death().then(String::new),
        }
    }
    entry.concerns = Some(concerned.iter().map(|name| secrets.redact(name)).collect());
    entry
}
