//! The cases of `diff`, which two servers have to answer alike.
//!
//! Where the servers use different transports, a case holds only well-formed requests, which mean
//! the same on both.

use super::arguments::{SampleKind, repeated};
use super::choices::{BLOCK_BYTES, Choices, seeded_bytes};
use super::draft::ScriptDraft;
use super::inventory::{Inventory, LISTS};
use super::opening::newest;
use super::operations::{Legality, Operation, PORTABLE, Toured, calls};
use super::tool_calls::Pick;
use super::tour::{play_variants, remaining_items};
use crate::profile::Profile;
use crate::script::{Action, Hole, Script};
use crate::tools::listing::Listing;
use mcp_lockstep_model::names::META_LOG_LEVEL;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

/// Characters of two, three and four bytes. Nine is odd, so the edge of a buffer whose size is a
/// power of two soon falls inside one.
const MULTI_BYTE: &str = "é世\u{1f980}";
const CALLS_AT_ONCE: usize = 24;
/// The most samples of one tool that the tour sends with a progress token.
const WITH_PROGRESS: usize = 6;

/// What often breaks in a gateway. Each takes the index of a tool.
const STRESSES: [fn(&mut ScriptDraft<'_>, usize); 5] = [logs, progress, long_text, twins, burst];

/// The opening and the lists of each revision that the reference serves, of those that are wanted.
pub fn surfaces(profile: &Profile, wanted: &[Revision]) -> Vec<Script> {
    let served = profile.facts.offers.keys().rev();
    let surface = |revision: &Revision| {
        let mut draft = opened(profile, *revision);
        if draft.is_modern() {
            draft.check_liveness();
        }
        for list in LISTS {
            if profile.revisions.contains(revision) && draft.inventory.declares(list.capability) {
                draft.send_request(list.method, list.method, Value::Null).follow = true;
            }
        }
        draft.finish()
    };
    served.filter(|it| wanted.is_empty() || wanted.contains(it)).map(surface).collect()
}

pub fn tour(profile: &Profile, share_a_transport: bool) -> Vec<Script> {
    let eras = [newest(profile, false), newest(profile, true)].into_iter().flatten();
    let stressed = eras.clone().filter(|_| !profile.callable.is_empty()).map(|revision| {
        let mut draft = opened(profile, revision);
        for stress in STRESSES {
            (0..draft.inventory.tools.len()).for_each(|tool| stress(&mut draft, tool));
        }
        draft.finish()
    });
    let ordinary = if share_a_transport {
        super::tour::tour(profile)
    } else {
        eras.map(|it| ordinary_use(profile, it)).chain(remaining_items(profile)).collect()
    };
    stressed.chain(ordinary).collect()
}

/// Case number `index` of the run with this seed.
pub fn case(seed: u64, index: u64, profile: &Profile, share_a_transport: bool) -> Script {
    if share_a_transport && index % 2 == 1 {
        return super::case(seed, index, profile);
    }
    let mut bytes = seeded_bytes(seed, index);
    let mut next = || Choices::new(&Vec::from_iter(bytes.by_ref().take(BLOCK_BYTES)));
    let mut outline = next();
    let revision = outline.pick(&profile.revisions).copied().unwrap_or(Revision::LATEST_LEGACY);
    let mut draft = opened(profile, revision);
    draft.inventory = Inventory::new(profile, revision, &mut next());
    let operations = portable_operations(&draft);
    for _ in 0..outline.one_of([4, 20, 60, 150]) {
        draft.choices = next();
        if !draft.inventory.tools.is_empty() && draft.choices.one_in(16) {
            let tool = draft.pick_tool();
            draft.choices.one_of(STRESSES)(&mut draft, tool);
        } else if let Some(operation) = draft.choices.weighted(&operations, |it| it.weight) {
            operation.play(&mut draft);
        }
    }
    draft.finish()
}

fn opened(profile: &Profile, revision: Revision) -> ScriptDraft<'_> {
    let mut draft = ScriptDraft::new(profile, revision);
    draft.declare_all_capabilities();
    draft.open();
    draft
}

fn portable_operations(draft: &ScriptDraft<'_>) -> Vec<&'static Operation> {
    let all = PORTABLE.into_iter().flatten();
    all.filter(|it| it.applies(draft) && it.legality(draft) == Legality::Legal).collect()
}

fn ordinary_use(profile: &Profile, revision: Revision) -> Script {
    let mut draft = opened(profile, revision);
    calls::tour_samples(&mut draft, |kind| kind <= SampleKind::Long);
    for operation in portable_operations(&draft) {
        if operation.toured != Toured::Never {
            play_variants(&mut draft, operation);
        }
    }
    draft.finish()
}

/// A call for which the server is asked to log all that it can.
fn logs(draft: &mut ScriptDraft<'_>, tool: usize) {
    if !draft.inventory.declares("logging") {
        return;
    }
    if !draft.is_modern() {
        draft.send_request("log.level", "logging/setLevel", json!({"level": "debug"})).wait = true;
    }
    let mut request = draft.tool_call(tool, Pick::Simplest);
    if draft.is_modern() {
        request["params"]["_meta"][META_LOG_LEVEL] = json!("debug");
    }
    draft.send_with_rounds("call.logged", request);
}

/// Many tools report progress only for some arguments, such as a count above zero.
fn progress(draft: &mut ScriptDraft<'_>, tool: usize) {
    let samples = draft.inventory.arguments(tool).samples.iter().enumerate();
    let mild =
        samples.filter(|(_, (kind, _))| kind.is_mild()).map(|(index, _)| Pick::Sample(index));
    for pick in Vec::from_iter(mild.take(WITH_PROGRESS).chain([Pick::Cancellable])) {
        let (mut request, serial) = (draft.tool_call(tool, pick), draft.next_serial());
        let is_text = draft.steps.len().is_multiple_of(2);
        request["params"]["_meta"]["progressToken"] =
            if is_text { json!(format!("p{serial}")) } else { json!(serial) };
        draft.send_with_rounds("call.progress", request);
    }
}

/// Multi-byte text, where the tool takes a long one: first in a message that is written in two
/// parts, and then in one that is larger than a pipe's buffer.
fn long_text(draft: &mut ScriptDraft<'_>, tool: usize) {
    fn replace_long_text(arguments: &mut Value, text: &Value) {
        match arguments {
            long if matches!(Hole::of(long), Some(Hole::Repeat { .. })) => *long = text.clone(),
            Value::Array(items) => items.iter_mut().for_each(|it| replace_long_text(it, text)),
            Value::Object(members) => {
                members.values_mut().for_each(|it| replace_long_text(it, text))
            }
            _ => {}
        }
    }
    let samples = &draft.inventory.arguments(tool).samples;
    let Some(long) = samples.iter().position(|(kind, _)| *kind == SampleKind::Long) else {
        return;
    };
    for times in [1, if draft.profile.oversized { 30_000 } else { 1000 }] {
        let mut request = draft.tool_call(tool, Pick::Sample(long));
        replace_long_text(&mut request["params"]["arguments"], &repeated(MULTI_BYTE, times));
        let inside_a_character = request.to_string().find(MULTI_BYTE).map(|start| start + 1);
        let step = draft.send_with_rounds("call.multi-byte", request);
        step.frame.split.extend(inside_a_character.filter(|_| times == 1));
    }
}

/// Two calls in flight whose ids are `7` and `"7"`.
fn twins(draft: &mut ScriptDraft<'_>, tool: usize) {
    if may_overlap(draft, tool) {
        let first = draft.tool_call(tool, Pick::Cancellable);
        let mut second = nth_mild_call(draft, tool, 1);
        second["id"] = first["id"].to_string().into();
        send_at_once(draft, "call.twins", vec![first, second]);
    }
}

/// Many calls in flight, with different arguments, so that a reply under the wrong id shows.
fn burst(draft: &mut ScriptDraft<'_>, tool: usize) {
    if may_overlap(draft, tool) {
        let count = (4 * CALLS_AT_ONCE / draft.inventory.tools.len()).clamp(4, CALLS_AT_ONCE);
        let calls = (0..count).map(|index| nth_mild_call(draft, tool, index)).collect();
        send_at_once(draft, "call.burst", calls);
    }
}

/// Writes that overlap may rightly end in either order.
fn may_overlap(draft: &ScriptDraft<'_>, tool: usize) -> bool {
    let tool = &draft.inventory.tools[tool];
    Listing::of(tool.listing).is_reader() && !tool.is_slow
}

fn nth_mild_call(draft: &mut ScriptDraft<'_>, tool: usize, number: usize) -> Value {
    let samples = draft.inventory.arguments(tool).samples.iter().enumerate();
    let mild = samples.filter(|(_, (kind, _))| kind.is_mild() || *kind == SampleKind::Text);
    let pick = mild.cycle().nth(number).map_or(Pick::Simplest, |(index, _)| Pick::Sample(index));
    draft.tool_call(tool, pick)
}

/// Waits for them all afterwards, so that no later write overtakes one.
fn send_at_once(draft: &mut ScriptDraft<'_>, tag: &'static str, requests: Vec<Value>) {
    let send = |request| {
        draft.send(tag, request).wait = false;
        draft.label_last_step()
    };
    for label in Vec::from_iter(requests.into_iter().map(send)) {
        draft.push(tag, Action::Await(label));
    }
}
