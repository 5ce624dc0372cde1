//! Packs the walk of the lifecycle table into few cases, since each may cost a process.
//!
//! A route is a way through the table by rows that move on. A row that leaves a correct server
//! where it was needs no case of its own, and rides along with a route that comes by.

use super::case::{Case, OPENING, notification};
use super::dice::Dice;
use super::moves::lists;
use super::opening::{UNKNOWN_VERSIONS, is_allowed, newest};
use crate::profile::Profile;
use crate::script::Script;
use mcp_lockstep_model::lifecycle::{self, Duty, Input, Phase, TABLE, Transition};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};

pub fn cases(profile: &Profile) -> Vec<Script> {
    let mut riders: Vec<_> = TABLE.iter().filter(|row| !moves_on(row)).collect();
    riders.retain(|row| is_allowed(profile, row.input));
    // Real servers open the session on this, which would hide how they treat the others.
    riders.sort_by_key(|row| row.input == Input::Initialized);
    let mut cases = Vec::new();
    for route in routes(profile) {
        // A version from the past and one from the future; all of them where sessions are free.
        let variants = match (route[0], profile.transport) {
            (Input::InitializeUnknown, Transport::Stdio) => 2,
            (Input::InitializeUnknown, _) => UNKNOWN_VERSIONS.len(),
            _ => 1,
        };
        cases.extend((0..variants).map(|variant| follow(profile, &route, variant, &mut riders)));
    }
    let mut served = profile.facts.offers.keys();
    let has_both_eras = newest(profile, true).is_some() && served.any(|it| !it.is_modern());
    if has_both_eras && profile.transport == Transport::Stdio {
        cases.push(notification_after_discovery(profile));
    }
    cases
}

/// After `server/discover` alone, a process of both eras is still waiting to learn its era. A
/// cancellation that crossed the reply names none.
fn notification_after_discovery(profile: &Profile) -> Script {
    let mut case = Case::new(profile, Revision::MODERN, Dice::plainest());
    let discover = case.plain_request();
    let cancel = notification("notifications/cancelled", json!({"requestId": discover["id"]}));
    case.send("lifecycle.modern", discover);
    case.send("cancel.answered", cancel);
    let list = lists::served_method(&case);
    case.ask("lifecycle.modern", list, Value::Null);
    case.check_liveness();
    Script::of(case.steps)
}

fn moves_on(row: &Transition) -> bool {
    row.to != row.from && !matches!(row.duty, Duty::Refuse(_))
}

/// Only those that are not the start of another.
fn routes(profile: &Profile) -> Vec<Vec<Input>> {
    let walk = lifecycle::walk().into_iter();
    let routes = walk.filter_map(|(row, inputs)| moves_on(&TABLE[row]).then_some(inputs));
    let mut routes: Vec<_> = routes.collect();
    routes.retain(|route| route.iter().all(|input| is_allowed(profile, *input)));
    let is_whole = |route: &&Vec<Input>| {
        let mut longer = routes.iter().filter(|other| other.len() > route.len());
        !longer.any(|other| other.starts_with(route))
    };
    routes.iter().filter(is_whole).cloned().collect()
}

fn follow(
    profile: &Profile,
    route: &[Input],
    variant: usize,
    riders: &mut Vec<&'static Transition>,
) -> Script {
    let revision = newest(profile, false).unwrap_or(Revision::MODERN);
    let mut case = Case::new(profile, revision, Dice::plainest());
    let mut phase = Phase::Fresh;
    for &input in route {
        let is_due = |row: &mut &Transition| row.from == phase && rides_before(row, input);
        riders.extract_if(.., is_due).for_each(|row| ride(&mut case, row));
        case.dictated = (input == Input::InitializeUnknown).then_some(variant);
        case.input(input).tag = OPENING;
        let mut rows = TABLE.iter();
        let row = rows.find(|row| row.from == phase && row.input == input);
        phase = row.map_or(phase, |row| row.to);
    }
    let is_due = |row: &mut &Transition| row.from == phase;
    if route.len() > 1 || phase != Phase::Greeted {
        riders.extract_if(.., is_due).for_each(|row| ride(&mut case, row));
    }
    if phase == Phase::Greeted {
        finish_handshake(&mut case, route);
    }
    Script::of(case.steps)
}

/// What a client does first decides what it is owed later. So a legal first step goes before the
/// good handshake, a modern one before other modern ones, and the rest before the malformed one.
fn rides_before(row: &Transition, next: Input) -> bool {
    match (row.from, row.input, row.duty) {
        (Phase::Fresh, Input::ModernMalformed, _) => next == Input::Modern,
        (Phase::Fresh, _, Duty::Serve(_)) => next == Input::Initialize,
        (Phase::Fresh, ..) => next == Input::InitializeMalformed,
        _ => true,
    }
}

/// Sends the row's input, and then a request that shows whether the phase stayed as it was.
fn ride(case: &mut Case<'_>, row: &Transition) {
    case.input(row.input);
    if (row.from, row.to) == (Phase::Ready, Phase::Greeted) {
        // Takes a server that accepted a second handshake back to where the next row starts.
        case.input(Input::Initialized);
    }
    let is_notable = !matches!(row.input, Input::Request | Input::Ping | Input::ModernMalformed);
    if is_notable && row.from != Phase::Stateless {
        case.input(Input::Request);
    }
}

/// The route's `initialize` may have failed, and then a good one has to work.
fn finish_handshake(case: &mut Case<'_>, route: &[Input]) {
    if route.contains(&Input::InitializeMalformed) {
        case.input(Input::Request);
    }
    if !route.contains(&Input::Initialize) {
        case.input(Input::Initialize);
    }
    case.input(Input::Initialized);
    case.input(Input::Request);
}
