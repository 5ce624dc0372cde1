//! Covers every row of the lifecycle table in few cases, since each case may cost a process.
//!
//! A route is a path through the table along rows that change the phase. A self-loop is a row that
//! leaves a correct server in the same phase. It needs no case of its own, and is played by a route
//! that passes through its phase.

use super::case::OPENING;
use super::draft::ScriptDraft;
use super::messages::notification;
use super::opening::{UNKNOWN_VERSIONS, is_allowed, newest};
use crate::profile::Profile;
use crate::script::Script;
use mcp_lockstep_model::lifecycle::{self, Duty, Input, Phase, TABLE, Transition};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};

pub fn cases(profile: &Profile) -> Vec<Script> {
    let mut self_loops: Vec<_> = TABLE.iter().filter(|row| !changes_phase(row)).collect();
    self_loops.retain(|row| is_allowed(profile, row.input));
    // `initialized` goes last: real servers open the session on it, which would hide how they treat
    // the other inputs.
    self_loops.sort_by_key(|row| row.input == Input::Initialized);
    let mut cases = Vec::new();
    for route in routes(profile) {
        // On stdio, one version from the past and one from the future. HTTP sessions cost little, so
        // there every unknown version is tried.
        let variants = match (route[0], profile.transport) {
            (Input::InitializeUnknown, Transport::Stdio) => 2,
            (Input::InitializeUnknown, _) => UNKNOWN_VERSIONS.len(),
            _ => 1,
        };
        cases
            .extend((0..variants).map(|variant| follow(profile, &route, variant, &mut self_loops)));
    }
    let mut served = profile.facts.offers.keys();
    let has_both_eras = newest(profile, true).is_some() && served.any(|it| !it.is_modern());
    if has_both_eras && profile.transport == Transport::Stdio {
        cases.push(notification_after_discovery(profile));
    }
    cases
}

/// After `server/discover` alone, a process of both eras is still waiting to learn its era. A
/// cancellation that crossed the reply must not decide it.
fn notification_after_discovery(profile: &Profile) -> Script {
    let mut draft = ScriptDraft::new(profile, Revision::MODERN);
    let discover = draft.plain_request();
    let cancel = notification("notifications/cancelled", json!({"requestId": discover["id"]}));
    draft.send("lifecycle.modern", discover);
    draft.send("cancel.answered", cancel);
    let list = draft.inventory.served_list();
    draft.send_request("lifecycle.modern", list, Value::Null);
    draft.check_liveness();
    draft.finish()
}

fn changes_phase(row: &Transition) -> bool {
    row.to != row.from && !matches!(row.duty, Duty::Refuse(_))
}

/// The routes that are not a prefix of a longer one.
fn routes(profile: &Profile) -> Vec<Vec<Input>> {
    let walk = lifecycle::walk().into_iter();
    let routes = walk.filter_map(|(row, inputs)| changes_phase(&TABLE[row]).then_some(inputs));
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
    self_loops: &mut Vec<&'static Transition>,
) -> Script {
    let revision = newest(profile, false).unwrap_or(Revision::MODERN);
    let mut draft = ScriptDraft::new(profile, revision);
    let mut phase = Phase::Fresh;
    for &input in route {
        let is_due = |row: &mut &Transition| row.from == phase && goes_before(row, input);
        self_loops.extract_if(.., is_due).for_each(|row| play_self_loop(&mut draft, row));
        draft.forced_variant = (input == Input::InitializeUnknown).then_some(variant);
        draft.input(input).tag = OPENING;
        let mut rows = TABLE.iter();
        let row = rows.find(|row| row.from == phase && row.input == input);
        phase = row.map_or(phase, |row| row.to);
    }
    let is_due = |row: &mut &Transition| row.from == phase;
    if route.len() > 1 || phase != Phase::Greeted {
        self_loops.extract_if(.., is_due).for_each(|row| play_self_loop(&mut draft, row));
    }
    if phase == Phase::Greeted {
        finish_handshake(&mut draft, route);
    }
    draft.finish()
}

/// Whether to play the self-loop before the route's `next` input. What a client does first decides
/// what it is owed later. So a legal first step goes before the good handshake, a modern one before
/// other modern ones, and the rest before the malformed handshake.
fn goes_before(row: &Transition, next: Input) -> bool {
    match (row.from, row.input, row.duty) {
        (Phase::Fresh, Input::ModernMalformed, _) => next == Input::Modern,
        (Phase::Fresh, _, Duty::Serve(_)) => next == Input::Initialize,
        (Phase::Fresh, ..) => next == Input::InitializeMalformed,
        _ => true,
    }
}

/// Sends the row's input, and then a request that shows whether the phase stayed as it was.
fn play_self_loop(draft: &mut ScriptDraft<'_>, row: &Transition) {
    draft.input(row.input);
    if (row.from, row.to) == (Phase::Ready, Phase::Greeted) {
        // Takes a server that accepted a second handshake back to where the next row starts.
        draft.input(Input::Initialized);
    }
    let is_notable = !matches!(row.input, Input::Request | Input::Ping | Input::ModernMalformed);
    if is_notable && row.from != Phase::Stateless {
        draft.input(Input::Request);
    }
}

/// The route's `initialize` may have failed, and then a good one has to work.
fn finish_handshake(draft: &mut ScriptDraft<'_>, route: &[Input]) {
    if route.contains(&Input::InitializeMalformed) {
        draft.input(Input::Request);
    }
    if !route.contains(&Input::Initialize) {
        draft.input(Input::Initialize);
    }
    draft.input(Input::Initialized);
    draft.input(Input::Request);
}
