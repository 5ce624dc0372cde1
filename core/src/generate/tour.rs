//! The fixed cases of `check`: every row of the lifecycle table and every move, in few processes.

use super::arguments::Flavour::{Enum, Long, Plain};
use super::case::Case;
use super::dice::Dice;
use super::moves::{FAMILIES, Manner, Move, Touring, applicable, calls, lists, moves_on_listed};
use super::opening::{all_capabilities, newest};
use super::routes;
use super::stock::{Stock, offer_in};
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
    // The risky moves are the same in every revision, so one case is enough for them.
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
    let routes = routes::cases(profile).into_iter();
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
        let parts = (1..).map_while(|part| Stock::part(profile, revision, part));
        cases.extend(parts.map(|stock| {
            let mut case = Case::new(profile, revision, Dice::plainest());
            case.stock = stock;
            if profile.client_capabilities.is_none() {
                case.capabilities = all_capabilities(revision);
            }
            case.handshake();
            case.set_up(true);
            calls::tour_samples(&mut case, Long);
            for listed in moves_on_listed(&case) {
                play_variants(&mut case, listed);
            }
            case.check_liveness();
            Script::of(case.steps)
        }));
    }
    cases
}

/// Every variant of every move.
fn thorough(profile: &Profile, revision: Revision, takes_risks: bool) -> Script {
    let mut case = Case::new(profile, revision, Dice::plainest());
    let undeclared = case.capabilities.clone();
    if profile.client_capabilities.is_none() {
        case.capabilities = all_capabilities(revision);
    }
    case.handshake();
    case.set_up(true);
    // A tool's own code is the same in both eras, so its odd values are sent in just one.
    let is_second_era = revision.is_modern() && newest(profile, false).is_some();
    let last = if is_second_era { Enum } else { Long };
    lists::take_stock(&mut case);
    calls::tour_samples(&mut case, last);
    lists::take_stock(&mut case);
    if revision.is_modern() {
        case.capabilities = undeclared;
    }
    play_all(&mut case, Manner::Legal);
    // By now there are subscriptions and a log level for the tools to respect.
    calls::tour_plainly(&mut case, "progressToken", |case| json!(case.next_serial()));
    if revision.is_modern() {
        calls::tour_plainly(&mut case, META_LOG_LEVEL, |_| json!("debug"));
        calls::tour_plainly(&mut case, META_LOG_LEVEL, |_| json!("emergency"));
    }
    lists::take_stock(&mut case);
    for risky in risky_moves(&case, takes_risks) {
        risky.play(&mut case);
    }
    play_all(&mut case, Manner::Illegal);
    if !case.is_stdio() {
        case.check_liveness_afresh();
    } else if revision.is_modern() {
        case.push("close-input", Action::CloseInput);
    }
    Script::of(case.steps)
}

/// What differs between revisions, from a client that declares no capabilities.
fn brief(profile: &Profile, revision: Revision, takes_risks: bool) -> Script {
    let mut case = Case::new(profile, revision, Dice::plainest());
    case.handshake();
    case.set_up(true);
    // Kinds of content were added over time, so the oldest revision is the easiest to overstep.
    let is_oldest = profile.revisions.iter().min() == Some(&revision);
    calls::tour_samples(&mut case, if is_oldest { Enum } else { Plain });
    play_everywhere(&mut case, Manner::Legal);
    let risky = risky_moves(&case, takes_risks);
    // Little is owed after illegal input, so the two do not share a process or a session.
    if !case.is_stdio() {
        case.in_new_session(|case| {
            case.handshake();
            play_everywhere(case, Manner::Illegal);
        });
    } else if risky.is_empty() {
        play_everywhere(&mut case, Manner::Illegal);
    }
    // In flight together, they share one time-out.
    case.window = usize::MAX;
    risky.iter().for_each(|risky| risky.play(&mut case));
    Script::of(case.steps)
}

fn risky_moves(case: &Case<'_>, all: bool) -> Vec<&'static Move> {
    let mut risky = moves(case, Manner::Risky);
    risky.retain(|risky| all || risky.touring == Touring::Everywhere);
    risky
}

fn play_everywhere(case: &mut Case<'_>, manner: Manner) {
    for toured in moves(case, manner) {
        if toured.touring == Touring::Everywhere {
            toured.play(case);
        }
    }
}

fn moves(case: &Case<'_>, manner: Manner) -> Vec<&'static Move> {
    let all = FAMILIES.into_iter().flat_map(|f| applicable(f, case));
    all.filter(|m| m.manner(case) == manner && m.touring != Touring::Never).collect()
}

fn play_all(case: &mut Case<'_>, manner: Manner) {
    for toured in moves(case, manner) {
        play_variants(case, toured);
    }
}

fn play_variants(case: &mut Case<'_>, toured: &Move) {
    case.variants = 1;
    let mut variant = 0;
    while variant < case.variants {
        case.dictated = Some(variant);
        toured.play(case);
        variant += 1;
    }
    case.dictated = None;
}
