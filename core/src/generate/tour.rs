//! The fixed cases of `check`: every row of the lifecycle table and every operation, in few processes.

use super::arguments::SampleKind::{Enum, Long, Plain};
use super::draft::ScriptDraft;
use super::inventory::{Inventory, offer_in};
use super::lifecycle_tour;
use super::opening::{all_capabilities, newest};
use super::operations::{FAMILIES, Legality, ON_LISTED_ITEMS, Operation, Toured, calls, lists};
use crate::profile::Profile;
use crate::script::{Action, Script};
use mcp_lockstep_model::names::META_LOG_LEVEL;
use mcp_lockstep_spec::Revision;
use serde_json::json;
use std::cmp::Reverse;

/// The fixed cases of `check`, the shortest first.
pub fn tour(profile: &Profile) -> Vec<Script> {
    let (modern, legacy) = (newest(profile, true), newest(profile, false));
    let mut older = profile.revisions.clone();
    older.retain(|revision| ![modern, legacy].contains(&Some(*revision)));
    if older.is_empty() {
        // Some handshake has to meet the tools without declaring capabilities.
        older.extend(legacy);
    }
    // The risky operations are the same in every revision, so one case is enough for them.
    let risk_taker = older.iter().max();
    let briefs =
        (older.iter()).map(|revision| brief(profile, *revision, Some(revision) == risk_taker));
    // After unusual input an error without an id is excused, and that is how batches are refused.
    let batching = Revision::V2025_03_26;
    let has_plain_case = older.contains(&batching) && risk_taker != Some(&batching);
    let lacks_case = profile.revisions.contains(&batching) && !has_plain_case;
    let briefs = briefs.chain(lacks_case.then(|| brief(profile, batching, false)));
    let newest = modern.into_iter().chain(legacy);
    let thoroughs = newest.map(|revision| thorough(profile, revision, risk_taker.is_none()));
    let routes = lifecycle_tour::cases(profile).into_iter();
    routes.chain(briefs).chain(thoroughs).chain(overflow(profile)).collect()
}

/// The tools, prompts and resources for which the other cases had no room. Revisions that list the
/// same things share these cases.
fn overflow(profile: &Profile) -> Vec<Script> {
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
        let parts = (1..).map_while(|part| Inventory::part(profile, revision, part));
        cases.extend(parts.map(|inventory| {
            let mut draft = ScriptDraft::new(profile, revision);
            draft.inventory = inventory;
            if profile.client_capabilities.is_none() {
                draft.capabilities = all_capabilities(revision);
            }
            draft.handshake();
            draft.set_up(true);
            calls::tour_samples(&mut draft, Long);
            for listed in ON_LISTED_ITEMS {
                if listed.applies(&draft) {
                    play_variants(&mut draft, listed);
                }
            }
            draft.check_liveness();
            draft.finish()
        }));
    }
    cases
}

/// Every variant of every operation.
fn thorough(profile: &Profile, revision: Revision, takes_risks: bool) -> Script {
    let mut draft = ScriptDraft::new(profile, revision);
    let undeclared = draft.capabilities.clone();
    if profile.client_capabilities.is_none() {
        draft.capabilities = all_capabilities(revision);
    }
    draft.handshake();
    draft.set_up(true);
    // A tool's own code is the same in both eras, so its odd values are sent in just one.
    let is_second_era = revision.is_modern() && newest(profile, false).is_some();
    let last = if is_second_era { Enum } else { Long };
    lists::list_everything(&mut draft);
    calls::tour_samples(&mut draft, last);
    lists::list_everything(&mut draft);
    if revision.is_modern() {
        draft.capabilities = undeclared;
    }
    play_all(&mut draft, Legality::Legal);
    // By now there are subscriptions and a log level for the tools to respect.
    calls::tour_with_meta(&mut draft, "progressToken", |draft| json!(draft.next_serial()));
    if revision.is_modern() {
        calls::tour_with_meta(&mut draft, META_LOG_LEVEL, |_| json!("debug"));
        calls::tour_with_meta(&mut draft, META_LOG_LEVEL, |_| json!("emergency"));
    }
    lists::list_everything(&mut draft);
    for risky in risky_moves(&draft, takes_risks) {
        risky.play(&mut draft);
    }
    play_all(&mut draft, Legality::Illegal);
    if !draft.is_stdio() {
        draft.check_liveness_in_new_session();
    } else if revision.is_modern() {
        draft.push("close-input", Action::CloseInput);
    }
    draft.finish()
}

/// What differs between revisions, from a client that declares no capabilities.
fn brief(profile: &Profile, revision: Revision, takes_risks: bool) -> Script {
    let mut draft = ScriptDraft::new(profile, revision);
    draft.handshake();
    draft.set_up(true);
    // Kinds of content were added over time, so the oldest revision is the easiest to overstep.
    let is_oldest = profile.revisions.iter().min() == Some(&revision);
    calls::tour_samples(&mut draft, if is_oldest { Enum } else { Plain });
    play_everywhere(&mut draft, Legality::Legal);
    let risky = risky_moves(&draft, takes_risks);
    // Little is owed after illegal input, so the two do not share a process or a session.
    if !draft.is_stdio() {
        draft.in_new_session(|draft| {
            draft.handshake();
            play_everywhere(draft, Legality::Illegal);
        });
    } else if risky.is_empty() {
        play_everywhere(&mut draft, Legality::Illegal);
    }
    // In flight together, they share one time-out.
    draft.waits = false;
    risky.iter().for_each(|risky| risky.play(&mut draft));
    draft.finish()
}

fn risky_moves(draft: &ScriptDraft<'_>, all: bool) -> Vec<&'static Operation> {
    let mut risky = moves(draft, Legality::Risky);
    risky.retain(|risky| all || risky.toured == Toured::InEveryRevision);
    risky
}

fn play_everywhere(draft: &mut ScriptDraft<'_>, legality: Legality) {
    for toured in moves(draft, legality) {
        if toured.toured == Toured::InEveryRevision {
            toured.play(draft);
        }
    }
}

fn moves(draft: &ScriptDraft<'_>, legality: Legality) -> Vec<&'static Operation> {
    let all = FAMILIES.into_iter().flatten().filter(|it| it.applies(draft));
    all.filter(|m| m.legality(draft) == legality && m.toured != Toured::Never).collect()
}

fn play_all(draft: &mut ScriptDraft<'_>, legality: Legality) {
    for toured in moves(draft, legality) {
        play_variants(draft, toured);
    }
}

fn play_variants(draft: &mut ScriptDraft<'_>, toured: &Operation) {
    draft.variant_count = 1;
    let mut variant = 0;
    while variant < draft.variant_count {
        draft.forced_variant = Some(variant);
        toured.play(draft);
        variant += 1;
    }
    draft.forced_variant = None;
}
