//! Turns bytes into a script: an opening, a sequence of operations, and an ending.
//!
//! The input is a header of six blocks and then one block for each operation. The header says how
//! many operations there are, and no byte after the last of them is read.

use super::case::OPENING;
use super::choices::{BLOCK_BYTES, Choices};
use super::draft::ScriptDraft;
use super::inventory::Inventory;
use super::messages::remove;
use super::opening::{all_capabilities, is_allowed};
use super::swarm::Swarm;
use crate::profile::Profile;
use crate::script::{Action, Script};
use arbitrary::Unstructured;
use mcp_lockstep_model::lifecycle::{Input, TABLE};
use mcp_lockstep_spec::Revision;
use serde_json::json;

const HEADER_BLOCKS: usize = 6;
const MAX_OPERATIONS: usize = 700;
/// An operation adds two steps on average. This bounds an input that repeats the longest one.
const MAX_STEPS: usize = 1500;

/// The most bytes that [`script`] takes.
pub const MAX_BYTES: usize = (HEADER_BLOCKS + MAX_OPERATIONS) * BLOCK_BYTES;

/// Makes a script from the start of `input`, and leaves the rest of it unread.
///
/// Any bytes make a script. Zeros choose the simplest thing, and if the input runs out, the script
/// ends early.
pub fn script(input: &mut Unstructured<'_>, profile: &Profile) -> Script {
    let [mut outline, mut items, capabilities, families, opening, ending] =
        [(); HEADER_BLOCKS].map(|()| Choices::new(take(input, BLOCK_BYTES)));
    let revision = revision(&mut outline, profile);
    let mut draft = ScriptDraft::new(profile, revision);
    draft.inventory = Inventory::new(profile, revision, &mut items);
    let length = length(&mut outline, profile);
    let window = window(&mut outline, length, draft.is_stdio());
    let swarm = Swarm::new(&draft, families);

    draft.choices = capabilities;
    declare_capabilities(&mut draft);
    draft.choices = opening;
    open(&mut draft, &swarm, length);
    let mut blocks = take(input, length * BLOCK_BYTES).chunks(BLOCK_BYTES);
    // Even an empty input gets one operation.
    let first = blocks.next().unwrap_or_default();
    for (number, block) in (1usize..).zip([first].into_iter().chain(blocks)) {
        if draft.steps.len() < MAX_STEPS {
            (draft.choices, draft.waits) = (Choices::new(block), number.is_multiple_of(window));
            swarm.play_ordinary(&mut draft);
        }
    }
    draft.choices = ending;
    end(&mut draft, &swarm);
    draft.finish()
}

/// Takes `count` bytes, or as many as are left.
fn take<'a>(input: &mut Unstructured<'a>, count: usize) -> &'a [u8] {
    input.bytes(count.min(input.len())).unwrap_or_default()
}

/// Prefers the newest revisions, which have the most rules to break.
fn revision(choices: &mut Choices, profile: &Profile) -> Revision {
    let weight = |revision: &Revision| {
        if *revision >= Revision::LATEST_LEGACY { 3 } else { 1 }
    };
    let picked = choices.weighted(&profile.revisions, weight);
    picked.copied().unwrap_or(Revision::LATEST_LEGACY)
}

/// The number of operations. Short cases try many openings, and long ones make good use of a
/// server that was slow to start.
fn length(choices: &mut Choices, profile: &Profile) -> usize {
    let short = if profile.costly_starts { 2 } else { 3 };
    match choices.below(8) {
        draw if draw < short => choices.within(1..=6),
        draw if draw == short => choices.within(12..=60),
        // A case is held in memory whole, so the longest are few.
        7 if choices.one_in(3) => choices.within(350..=MAX_OPERATIONS),
        _ => choices.within(150..=350),
    }
}

/// How many operations are pipelined before one is waited for.
fn window(choices: &mut Choices, length: usize, is_stdio: bool) -> usize {
    match (length > 60, is_stdio) {
        (true, true) => choices.one_of([64, 64, 32, 32, 16, 128, 4, 64]),
        (true, false) => choices.one_of([1, 4, 8, 8]),
        (false, _) => choices.one_of([1, 1, 2, 8]),
    }
}

fn declare_capabilities(draft: &mut ScriptDraft<'_>) {
    if draft.profile.client_capabilities.is_none() && draft.choices.one_in(2) {
        draft.capabilities = all_capabilities(draft.revision);
        let left_out = draft.choices.one_of(["", "", "", "roots", "sampling", "elicitation"]);
        remove(&mut draft.capabilities, left_out);
        match draft.choices.below(8) {
            5 => draft.capabilities["roots"] = json!({"listChanged": true}),
            6 => draft.capabilities["sampling"] = json!({"context": {}, "tools": {}}),
            7 => draft.capabilities["elicitation"] = json!({}),
            _ => {}
        }
    }
}

fn open(draft: &mut ScriptDraft<'_>, swarm: &Swarm, length: usize) {
    if draft.choices.one_in(if length < 10 { 2 } else { 6 }) {
        open_oddly(draft, swarm);
        draft.set_up(false);
    } else {
        draft.open();
    }
}

/// Puts something before the handshake, inside it, or in its place.
fn open_oddly(draft: &mut ScriptDraft<'_>, swarm: &Swarm) {
    let kind = draft.choices.below(8);
    if kind < 5 || draft.is_modern() {
        for _ in 0..draft.choices.within(1..=3) {
            swarm.unless_muted(draft, |draft| misplace(draft, swarm));
        }
        return draft.handshake();
    }
    let start = draft.steps.len();
    swarm.unless_muted(draft, unusual_initialize);
    if draft.steps.len() == start {
        draft.input(Input::Initialize).tag = OPENING;
    }
    for _ in 0..draft.choices.below(3) {
        swarm.unless_muted(draft, |draft| misplace(draft, swarm));
    }
    if !draft.choices.one_in(4) {
        draft.input(Input::Initialized).tag = OPENING;
    }
}

/// Sends any input of the lifecycle table, or now and then plays any operation at all.
fn misplace(draft: &mut ScriptDraft<'_>, swarm: &Swarm) {
    if draft.choices.one_in(4) {
        return swarm.play_ordinary(draft);
    }
    let input = draft.choices.pick(TABLE).map(|row| row.input);
    if let Some(input) = input.filter(|input| is_allowed(draft.profile, *input)) {
        draft.input(input);
    }
}

/// A legal `initialize` that few clients send.
fn unusual_initialize(draft: &mut ScriptDraft<'_>) {
    let mut request = draft.initialize(draft.revision.as_str());
    let params = &mut request["params"];
    let variant = draft.choices.below(8);
    match variant {
        0 => params["protocolVersion"] = json!(draft.choices.one_of(Revision::ALL)),
        1 => params["capabilities"] = json!({"experimental": {"a": {}}, "lockstep-extra": {}}),
        2 => params["capabilities"] = json!({"roots": {"listChanged": true}}),
        3 => params["clientInfo"] = json!({"name": "", "version": "", "title": "\u{1f980}"}),
        4 => params["_meta"] = json!({"progressToken": draft.next_serial()}),
        5 => request["id"] = json!(request["id"].to_string()),
        6 if draft.is_first_use("0") => request["id"] = json!(0),
        _ => {}
    }
    // Only stdio can pipeline it: on HTTP, what follows needs the session id from its reply.
    let wait = variant < 7 || !draft.is_stdio();
    draft.send("lifecycle.unusual-initialize", request).wait = wait;
}

fn end(draft: &mut ScriptDraft<'_>, swarm: &Swarm) {
    if !draft.is_stdio() && draft.choices.one_in(3) {
        draft.check_liveness_in_new_session();
    }
    if draft.choices.one_in(8) {
        swarm.play_risky(draft);
    } else if draft.is_stdio() && draft.choices.one_in(8) {
        swarm.unless_muted(draft, |draft| {
            draft.check_liveness();
            draft.push("close-input", Action::CloseInput).wait = true;
        });
    }
}
