//! The fixed cases of `check`: every row of the lifecycle table and every move, in few processes.

use super::case::{Case, LIVENESS, OPENING};
use super::dice::Dice;
use super::edit::drop_dangling;
use super::moves::{FAMILIES, Manner, Move, Touring, applicable, calls};
use super::opening::{all_capabilities, newest};
use super::routes;
use crate::profile::{Profile, Trigger};
use crate::script::{Action, Script, Step};

use mcp_lockstep_model::names::{META_CAPABILITIES, META_LOG_LEVEL};
use mcp_lockstep_spec::Revision;
use serde_json::json;

/// The fixed cases of `check`.
pub fn tour(profile: &Profile) -> Vec<Script> {
    let leads = [newest(profile, false), newest(profile, true)];
    let leads: Vec<_> = leads.into_iter().flatten().collect();
    let mut others = profile.revisions.clone();
    others.retain(|revision| !leads.contains(revision));
    if others.is_empty() {
        // Some case has to meet the tools without declaring capabilities.
        others.extend(newest(profile, false));
    }
    let mut cases = routes::cases(profile);
    cases.extend(
        leads
            .iter()
            .map(|&lead| thorough(profile, lead, lead == leads[0])),
    );
    cases.extend(others.iter().map(|&revision| brief(profile, revision)));
    cases
}

/// What is left of a tour case after its server died or hung at `steps_run`, behind a new opening.
pub fn remainder(case: &Script, steps_run: usize) -> Option<Script> {
    let (done, left) = case.steps.split_at_checked(steps_run)?;
    let fatal = done.iter().rfind(|step| step.tag != LIVENESS)?;
    if fatal.tag == OPENING {
        return None;
    }
    let is_new = |step: &&Step| Trigger::of(step) != Trigger::of(fatal);
    let left = left.iter().filter(is_new).skip_while(|s| s.tag == LIVENESS);
    let left: Vec<_> = left.collect();
    let is_needed = |step: &&Step| {
        step.tag == OPENING && left.iter().any(|later| later.session == step.session)
    };
    let steps = done.iter().filter(is_needed).chain(left.iter().copied());
    let mut steps = steps.cloned().collect();
    drop_dangling(&mut steps);
    (!left.is_empty()).then(|| Script::of(steps))
}

/// Every variant of every move. What no era changes is done only in the `first` such case.
fn thorough(profile: &Profile, revision: Revision, first: bool) -> Script {
    let mut case = Case::new(profile, revision, Dice::plainest());
    if profile.client_capabilities.is_none() && !revision.is_modern() {
        case.capabilities = all_capabilities(revision);
    }
    case.handshake();
    case.set_up(true);
    if first {
        calls::tour_samples(&mut case);
    }
    play_all(&mut case, Manner::Legal);
    // By now there are subscriptions and a log level for the tools to respect.
    call_with_options(&mut case);
    play_all(&mut case, Manner::Illegal);
    if !case.is_stdio() {
        case.in_new_session(|case| {
            case.handshake();
            case.check_liveness();
        });
    }
    let closes_input = case.is_stdio() && case.is_modern();
    if first {
        // In flight together they share one time-out, but closing the input would excuse them.
        case.window = if closes_input { 1 } else { usize::MAX };
        play_all(&mut case, Manner::Risky);
    }
    if closes_input {
        case.push("close-input", Action::CloseInput);
    }
    Script::of(case.steps)
}

fn call_with_options(case: &mut Case<'_>) {
    calls::tour_plainly(case, |case| {
        vec![("progressToken", json!(case.next_serial()))]
    });
    if case.is_modern() {
        calls::tour_plainly(case, |case| {
            let capabilities = all_capabilities(case.revision);
            vec![
                (META_CAPABILITIES, capabilities),
                (META_LOG_LEVEL, json!("debug")),
            ]
        });
        calls::tour_plainly(case, |_| vec![(META_LOG_LEVEL, json!("emergency"))]);
    }
}

/// What differs between revisions, from a client that declares no capabilities.
fn brief(profile: &Profile, revision: Revision) -> Script {
    let mut case = Case::new(profile, revision, Dice::plainest());
    case.handshake();
    case.set_up(true);
    calls::tour_plainly(&mut case, |_| Vec::new());
    for manner in [Manner::Legal, Manner::Illegal, Manner::Risky] {
        for toured in moves(&case, manner) {
            if toured.touring == Touring::Everywhere {
                toured.play(&mut case);
            }
        }
    }
    Script::of(case.steps)
}

fn moves(case: &Case<'_>, manner: Manner) -> Vec<&'static Move> {
    let all = FAMILIES.into_iter().flat_map(|f| applicable(f, case));
    all.filter(|m| m.manner(case) == manner && m.touring != Touring::Never)
        .collect()
}

fn play_all(case: &mut Case<'_>, manner: Manner) {
    for toured in moves(case, manner) {
        case.variants = 1;
        let mut variant = 0;
        while variant < case.variants {
            case.dictated = Some(variant);
            toured.play(case);
            variant += 1;
        }
        case.dictated = None;
    }
}
