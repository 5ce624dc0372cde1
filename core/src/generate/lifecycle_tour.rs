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

/// Adds steps to a session that is open.
type Body = fn(&mut ScriptDraft<'_>);

/// Each era that is spoken has one route that opens a session in the ordinary way. `body` is played
/// there, before any input that could change the session's state. Returns the cases without it, and
/// then those with it.
pub fn cases(profile: &Profile, body: Body) -> (Vec<Script>, Vec<Script>) {
    let mut self_loops: Vec<_> = TABLE.iter().filter(|row| !changes_phase(row)).collect();
    self_loops.retain(|row| is_allowed(profile, row.input));
    if newest(profile, false).is_some() {
        // The tour sends the early ping in its case of the oldest revision.
        self_loops.retain(|row| (row.from, row.input) != (Phase::Fresh, Input::Ping));
    }
    // `initialized` goes last: real servers open the session on it, which would hide how they treat
    // the other inputs.
    self_loops.sort_by_key(|row| row.input == Input::Initialized);
    let (mut cases, mut with_body) = (Vec::new(), Vec::new());
    for route in routes(profile) {
        // On stdio, one version from the past and one from the future. HTTP sessions cost little, so
        // there every unknown version is tried.
        let variants = match (route[0], profile.transport) {
            (Input::InitializeUnknown, Transport::Stdio) => 2,
            (Input::InitializeUnknown, _) => UNKNOWN_VERSIONS.len(),
            _ => 1,
        };
        let is_modern = route[0] == Input::Modern;
        let spoken = newest(profile, is_modern);
        let has_body = spoken.is_some() && (is_modern || route.contains(&Input::Initialized));
        for variant in 0..variants {
            let mut draft = ScriptDraft::new(profile, spoken.unwrap_or(Revision::MODERN));
            if has_body && !is_modern {
                draft.declare_all_capabilities();
            }
            follow(&mut draft, &route, variant, has_body.then_some(body), &mut self_loops);
            if has_body { &mut with_body } else { &mut cases }.push(draft.finish());
        }
    }
    let mut served = profile.facts.offers.keys();
    let has_both_eras = newest(profile, true).is_some() && served.any(|it| !it.is_modern());
    if has_both_eras && profile.transport == Transport::Stdio {
        cases.push(notification_after_discovery(profile));
    }
    (cases, with_body)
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
    // The route with the good handshake has the longest case, so it goes last.
    routes.sort_by_key(|route| route.contains(&Input::Initialized));
    let is_whole = |route: &&Vec<Input>| {
        let mut longer = routes.iter().filter(|other| other.len() > route.len());
        !longer.any(|other| other.starts_with(route))
    };
    routes.iter().filter(is_whole).cloned().collect()
}

fn follow(
    draft: &mut ScriptDraft<'_>,
    route: &[Input],
    variant: usize,
    body: Option<Body>,
    self_loops: &mut Vec<&'static Transition>,
) {
    let mut play_due = |draft: &mut ScriptDraft<'_>, phase, next| {
        let is_due = |row: &mut &Transition| row.from == phase && goes_before(row, next);
        self_loops.extract_if(.., is_due).for_each(|row| play_self_loop(draft, row));
    };
    let mut phase = Phase::Fresh;
    for &input in route {
        play_due(draft, phase, Some(input));
        draft.forced_variant = (input == Input::InitializeUnknown).then_some(variant);
        draft.input(input).tag = OPENING;
        let row = TABLE.iter().find(|row| row.from == phase && row.input == input);
        phase = row.map_or(phase, |row| row.to);
        if let (Some(body), Phase::Ready | Phase::Stateless) = (body, phase) {
            body(draft);
        }
    }
    // The route's `initialize` may have failed, and then a good one has to work.
    if route.contains(&Input::InitializeMalformed) {
        draft.input(Input::Request);
    }
    if phase == Phase::Greeted && !route.contains(&Input::Initialize) {
        draft.input(Input::Initialize);
    }
    play_due(draft, phase, None);
    if phase == Phase::Greeted {
        draft.input(Input::Initialized);
        draft.input(Input::Request);
    }
}

/// Whether to play the self-loop before the route's `next` input, or at its end if there is none.
///
/// What a client does first decides what it is owed later. So only legal inputs go before or inside
/// the good handshake. A malformed modern request goes before a good one, and the other early
/// inputs go before the malformed handshake.
fn goes_before(row: &Transition, next: Option<Input>) -> bool {
    match (row.from, row.input, row.duty) {
        (Phase::Fresh, Input::ModernMalformed, _) => next == Some(Input::Modern),
        (Phase::Fresh, _, Duty::Serve(_)) => next == Some(Input::Initialize),
        (Phase::Fresh, ..) => next == Some(Input::InitializeMalformed),
        (Phase::Greeted, _, Duty::Serve(_)) => next == Some(Input::Initialized),
        (Phase::Greeted, ..) => next.is_none(),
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
