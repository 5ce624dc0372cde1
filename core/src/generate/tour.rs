//! The fixed cases of `check`: every row of the lifecycle table and every operation, in few
//! processes.
//!
//! A failure is looked at when its case ends, so no case should be longer than it has to be. The
//! newest revision of each era gets one case of ordinary use. Its odd tool arguments and illegal
//! input go into a case of the lifecycle tour, which opens such a session anyway.

use super::arguments::SampleKind::{Enum, Long, Plain};
use super::draft::ScriptDraft;
use super::inventory::{Inventory, offer_in};
use super::lifecycle_tour;
use super::opening::newest;
use super::operations::{FAMILIES, Legality, ON_LISTED_ITEMS, Operation, Toured, calls, lists};
use crate::profile::Profile;
use crate::script::{Action, Script};
use mcp_lockstep_model::lifecycle::Input;
use mcp_lockstep_model::names::META_LOG_LEVEL;
use mcp_lockstep_spec::Revision;
use serde_json::json;
use std::cmp::Reverse;

/// The only revision that has batches.
const BATCHING: Revision = Revision::V2025_03_26;

/// The fixed cases of `check`. The short ones come first, and ordinary use comes before stress, so
/// that a failure which both show gets its repro from the case with only legal input.
pub fn tour(profile: &Profile) -> Vec<Script> {
    let (modern, legacy) = (newest(profile, true), newest(profile, false));
    let mut older = profile.revisions.clone();
    older.retain(|revision| ![modern, legacy].contains(&Some(*revision)));
    if older.is_empty() {
        // Some handshake has to meet the tools without declaring capabilities.
        older.extend(legacy);
    }
    // The risky operations are the same in every revision, so one case is enough for them.
    let risky_revision = older.iter().max().copied();

    let (mut cases, stressed) = lifecycle_tour::cases(profile, stress);
    cases.extend(older.iter().map(|it| short_case(profile, *it, Some(*it) == risky_revision)));
    // A server refuses a batch with an error that has no id, and such an error is excused after
    // unusual input. So batches need a case that has none of the other risky operations.
    let has_case_for_batches = older.contains(&BATCHING) && risky_revision != Some(BATCHING);
    if profile.revisions.contains(&BATCHING) && !has_case_for_batches {
        cases.push(short_case(profile, BATCHING, false));
    }
    let newest = modern.into_iter().chain(legacy);
    cases.extend(newest.map(|it| ordinary_use(profile, it, risky_revision.is_none())));
    cases.extend(stressed);
    cases.extend(remaining_items(profile));
    cases
}

/// Every variant of every legal operation.
fn ordinary_use(profile: &Profile, revision: Revision, plays_all_risky: bool) -> Script {
    let mut draft = ScriptDraft::new(profile, revision);
    let undeclared = draft.capabilities.clone();
    draft.declare_all_capabilities();
    draft.open();
    // A tool's own code is the same in both eras, so it gets its odd arguments only once: from
    // `stress` if there is a handshake revision, and otherwise here.
    let last = if newest(profile, false).is_some() { Enum } else { Long };
    lists::list_everything(&mut draft);
    calls::tour_samples(&mut draft, |kind| kind <= last);
    lists::list_everything(&mut draft);
    if revision.is_modern() {
        draft.capabilities = undeclared;
    }
    play_all_variants(&mut draft, Legality::Legal);
    // By now there are subscriptions and a log level for the tools to respect.
    calls::tour_with_meta(&mut draft, "progressToken", |draft| json!(draft.next_serial()));
    if revision.is_modern() {
        calls::tour_with_meta(&mut draft, META_LOG_LEVEL, |_| json!("debug"));
        calls::tour_with_meta(&mut draft, META_LOG_LEVEL, |_| json!("emergency"));
    }
    lists::list_everything(&mut draft);
    for risky in risky_operations(&draft, plays_all_risky) {
        risky.play(&mut draft);
    }
    draft.check_serving();
    if !draft.is_stdio() {
        draft.check_liveness_in_new_session();
    } else if revision.is_modern() {
        draft.push("close-input", Action::CloseInput);
    }
    draft.finish()
}

/// Odd tool arguments, and then every variant of every illegal operation, in an open session.
fn stress(draft: &mut ScriptDraft<'_>) {
    draft.set_up(true);
    if !draft.is_modern() {
        // Each odd sample differs from the plain one in one place, and the model compares them.
        calls::tour_samples(draft, |kind| kind == Plain || (kind > Enum && kind <= Long));
    }
    play_all_variants(draft, Legality::Illegal);
    if !draft.is_stdio() {
        draft.check_liveness_in_new_session();
    }
}

/// What differs between revisions, from a client that declares no capabilities.
fn short_case(profile: &Profile, revision: Revision, plays_all_risky: bool) -> Script {
    let mut draft = ScriptDraft::new(profile, revision);
    let is_oldest = profile.revisions.iter().min() == Some(&revision);
    if is_oldest {
        // This row of the lifecycle table needs a good handshake after it. A server that then
        // refuses the handshake hides the rest of the case, so the row is in a short one.
        draft.input(Input::Ping);
    }
    draft.open();
    // Kinds of content were added over time, so a tool is likeliest to return one that the oldest
    // revision lacks.
    calls::tour_samples(&mut draft, |kind| kind <= if is_oldest { Enum } else { Plain });
    play_first_variants(&mut draft, Legality::Legal);
    let risky = risky_operations(&draft, plays_all_risky);
    // A server owes little after illegal input, so risky operations never follow it in a session.
    if !draft.is_stdio() {
        draft.in_new_session(|draft| {
            draft.handshake();
            play_first_variants(draft, Legality::Illegal);
        });
    } else if risky.is_empty() {
        play_first_variants(&mut draft, Legality::Illegal);
    }
    // In flight together, they share one time-out.
    draft.waits = false;
    risky.iter().for_each(|risky| risky.play(&mut draft));
    draft.finish()
}

/// The tools, prompts and resources for which the other cases had no room. Revisions that list the
/// same things share these cases.
pub(super) fn remaining_items(profile: &Profile) -> Vec<Script> {
    let mut revisions = profile.revisions.clone();
    revisions.sort_by_key(|revision| Reverse((!revision.is_modern(), *revision)));
    let (mut cases, mut toured) = (Vec::new(), Vec::new());
    for revision in revisions {
        let Some(offer) = offer_in(profile, revision) else { continue };
        let lists = [&offer.tools, &offer.prompts, &offer.resources];
        if toured.contains(&lists) {
            continue;
        }
        toured.push(lists);
        for inventory in (1..).map_while(|part| Inventory::part(profile, revision, part)) {
            let mut draft = ScriptDraft::new(profile, revision);
            draft.inventory = inventory;
            draft.declare_all_capabilities();
            draft.open();
            calls::tour_samples(&mut draft, |kind| kind <= Long);
            for operation in ON_LISTED_ITEMS {
                if operation.applies(&draft) {
                    play_variants(&mut draft, operation);
                }
            }
            draft.check_liveness();
            cases.push(draft.finish());
        }
    }
    cases
}

fn toured_operations(draft: &ScriptDraft<'_>, legality: Legality) -> Vec<&'static Operation> {
    let all = FAMILIES.into_iter().flatten().filter(|it| it.applies(draft));
    all.filter(|it| it.legality(draft) == legality && it.toured != Toured::Never).collect()
}

/// All the risky operations, or only those that are toured in every revision.
fn risky_operations(draft: &ScriptDraft<'_>, all: bool) -> Vec<&'static Operation> {
    let mut risky = toured_operations(draft, Legality::Risky);
    risky.retain(|risky| all || risky.toured == Toured::InEveryRevision);
    risky
}

/// Plays once each operation that is toured in every revision.
fn play_first_variants(draft: &mut ScriptDraft<'_>, legality: Legality) {
    for operation in toured_operations(draft, legality) {
        if operation.toured == Toured::InEveryRevision {
            operation.play(draft);
        }
    }
}

fn play_all_variants(draft: &mut ScriptDraft<'_>, legality: Legality) {
    for operation in toured_operations(draft, legality) {
        play_variants(draft, operation);
    }
}

/// An operation tells how many variants it has only when it is played.
pub(super) fn play_variants(draft: &mut ScriptDraft<'_>, operation: &Operation) {
    draft.variant_count = 1;
    let mut variant = 0;
    while variant < draft.variant_count {
        draft.forced_variant = Some(variant);
        operation.play(draft);
        variant += 1;
    }
    draft.forced_variant = None;
}
