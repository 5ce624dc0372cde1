//! One generated case: an opening, a swarm of moves, and an ending.

use super::case::{Case, OPENING};
use super::dice::Dice;
use super::moves::{FAMILIES, Manner, Move, applicable};
use super::opening::{all_capabilities, is_allowed, remove};
use crate::profile::Profile;
use crate::script::{Action, Script};
use mcp_lockstep_model::lifecycle::{Input, TABLE};
use mcp_lockstep_spec::Revision;
use serde_json::json;

/// The odds that a case may hold muted steps.
const UNMUTED_ODDS: usize = 64;

pub fn script(mut dice: Dice<'_>, profile: &Profile) -> Script {
    let revision = revision(&mut dice, profile);
    let length = length(&mut dice, profile);
    let mut case = Case::new(profile, revision, dice);
    declare_capabilities(&mut case);
    let swarm = Swarm::new(&mut case);
    let is_plain = !case.dice.one_in(if length < 10 { 2 } else { 6 });
    if is_plain {
        case.handshake();
    } else {
        open_oddly(&mut case, &swarm);
    }
    case.set_up(is_plain);
    case.window = window(&mut case, length);
    swarm.play(&mut case, length);
    end(&mut case, &swarm);
    Script::of(case.steps)
}

/// The newest revisions have the most to get wrong.
fn revision(dice: &mut Dice<'_>, profile: &Profile) -> Revision {
    let weight = |revision: &Revision| {
        if *revision >= Revision::LATEST_LEGACY { 3 } else { 1 }
    };
    let picked = dice.weighted(&profile.revisions, weight);
    picked.copied().unwrap_or(Revision::LATEST_LEGACY)
}

/// Short cases try openings, and long ones repay the start of a process.
fn length(dice: &mut Dice<'_>, profile: &Profile) -> usize {
    let short = if profile.costly_starts { 2 } else { 3 };
    match dice.below(8) {
        draw if draw < short => dice.within(1..=8),
        draw if draw == short => dice.within(20..=100),
        // A case is held in memory whole, so the longest are few.
        7 if dice.one_in(3) => dice.within(600..=1200),
        _ => dice.within(250..=600),
    }
}

fn window(case: &mut Case<'_>, length: usize) -> usize {
    match (length > 100, case.is_stdio()) {
        (true, true) => case.dice.of([64, 64, 32, 32, 16, 128, 4, 64]),
        (true, false) => case.dice.of([1, 4, 8, 8]),
        (false, _) => case.dice.of([1, 1, 2, 8]),
    }
}

fn declare_capabilities(case: &mut Case<'_>) {
    if case.profile.client_capabilities.is_none() && case.dice.one_in(2) {
        case.capabilities = all_capabilities(case.revision);
        let left_out = case.dice.of(["", "", "", "roots", "sampling", "elicitation"]);
        remove(&mut case.capabilities, left_out);
        match case.dice.below(8) {
            5 => case.capabilities["roots"] = json!({"listChanged": true}),
            6 => case.capabilities["sampling"] = json!({"context": {}, "tools": {}}),
            7 => case.capabilities["elicitation"] = json!({}),
            _ => {}
        }
    }
}

/// Puts something before the handshake, inside it, or in its place.
fn open_oddly(case: &mut Case<'_>, swarm: &Swarm) {
    let kind = case.dice.below(8);
    if kind < 5 || case.is_modern() {
        for _ in 0..case.dice.within(1..=3) {
            swarm.unless_muted(case, |case| misplace(case, swarm));
        }
        return case.handshake();
    }
    let start = case.steps.len();
    swarm.unless_muted(case, unusual_initialize);
    if case.steps.len() == start {
        case.input(Input::Initialize).tag = OPENING;
    }
    for _ in 0..case.dice.below(3) {
        swarm.unless_muted(case, |case| misplace(case, swarm));
    }
    if !case.dice.one_in(4) {
        case.input(Input::Initialized).tag = OPENING;
    }
}

/// Any input of the lifecycle table, or now and then any move at all.
fn misplace(case: &mut Case<'_>, swarm: &Swarm) {
    if case.dice.one_in(4) {
        return swarm.play_one(case);
    }
    let input = case.dice.pick(TABLE).map(|row| row.input);
    if let Some(input) = input.filter(|input| is_allowed(case.profile, *input)) {
        case.input(input);
    }
}

/// A legal `initialize` that few clients send.
fn unusual_initialize(case: &mut Case<'_>) {
    let mut request = case.initialize(case.revision.as_str());
    let params = &mut request["params"];
    let variant = case.dice.below(8);
    match variant {
        0 => params["protocolVersion"] = json!(case.dice.of(Revision::ALL)),
        1 => params["capabilities"] = json!({"experimental": {"a": {}}, "lockstep-extra": {}}),
        2 => params["capabilities"] = json!({"roots": {"listChanged": true}}),
        3 => params["clientInfo"] = json!({"name": "", "version": "", "title": "\u{1f980}"}),
        4 => params["_meta"] = json!({"progressToken": case.next_serial()}),
        5 => request["id"] = json!(request["id"].to_string()),
        6 if case.first_time("0") => request["id"] = json!(0),
        _ => {}
    }
    // Only stdio can pipeline it: on HTTP, what follows needs the session id from its reply.
    let wait = variant < 7 || !case.is_stdio();
    case.send("lifecycle.unusual-initialize", request).wait = wait;
}

fn end(case: &mut Case<'_>, swarm: &Swarm) {
    if !case.is_stdio() && case.dice.one_in(3) {
        case.check_liveness_afresh();
    }
    if case.dice.one_in(8) {
        swarm.play_from(&swarm.risky, case);
    } else if case.is_stdio() && case.dice.one_in(8) {
        swarm.unless_muted(case, |case| {
            case.check_liveness();
            case.push("close-input", Action::CloseInput).wait = true;
        });
    }
}

/// The moves that one case has on. Leaving whole families out lets the rest meet more often, and
/// lets a case get past whatever one of them breaks.
pub struct Swarm {
    ordinary: Vec<&'static Move>,
    risky: Vec<&'static Move>,
    heeds_muting: bool,
}

impl Swarm {
    pub fn new(case: &mut Case<'_>) -> Self {
        let is_legal_only = !case.dice.one_in(2);
        let eighths_on = case.dice.of([5, 3, 7]);
        let (mut ordinary, mut risky) = (Vec::new(), Vec::new());
        for family in FAMILIES {
            let is_on = case.dice.below(8) < eighths_on;
            for candidate in applicable(family, case) {
                match candidate.manner(case) {
                    Manner::Risky => risky.push(candidate),
                    Manner::Illegal if is_legal_only => {}
                    _ if is_on => ordinary.push(candidate),
                    _ => {}
                }
            }
        }
        Self { ordinary, risky, heeds_muting: !case.dice.one_in(UNMUTED_ODDS) }
    }

    /// Adds about `length` steps, and at least one move.
    pub fn play(&self, case: &mut Case<'_>, length: usize) {
        let goal = case.steps.len() + length;
        for _ in 0..length {
            self.play_one(case);
            if case.steps.len() >= goal || case.dice.is_spent() {
                break;
            }
        }
    }

    fn play_one(&self, case: &mut Case<'_>) {
        self.play_from(&self.ordinary, case);
    }

    fn play_from(&self, moves: &[&Move], case: &mut Case<'_>) {
        match case.dice.weighted(moves, |candidate| candidate.weight) {
            Some(chosen) => self.unless_muted(case, |case| chosen.play(case)),
            None => case.check_liveness(),
        }
    }

    /// Takes back all that `play` adds if any of it is muted.
    fn unless_muted(&self, case: &mut Case<'_>, play: impl FnOnce(&mut Case<'_>)) {
        let start = case.steps.len();
        play(case);
        let mut added = case.steps[start..].iter();
        if self.heeds_muting && added.any(|step| step.tag != OPENING && case.profile.is_muted(step))
        {
            case.steps.truncate(start);
        }
    }
}
