//! Tool calls. Every call is built here, from the tools that the stock holds as callable.

use super::{MISSING, Move, has_tools, is_legacy, is_modern};
use crate::generate::arguments::Flavour;
use crate::generate::case::Case;
use crate::generate::opening::{all_capabilities, remove};
use mcp_lockstep_model::names::{LOG_LEVELS, META_CAPABILITIES, META_LOG_LEVEL};
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(50, drawn).when(has_tools).untoured(),
    Move::legal(70, sampled).when(has_tools).untoured(),
    Move::legal(16, with_progress).when(has_tools).untoured(),
    Move::legal(8, with_log_level).when(has_modern_tools).untoured(),
    Move::legal(8, with_capabilities).when(has_modern_tools).untoured(),
    Move::legal(3, without_arguments).when(has_tools),
    Move::legal(2, with_odd_answers).when(|case| has_tools(case) && is_legacy(case)).untoured(),
    Move::illegal(1, unasked_input).when(has_modern_tools),
    Move::legal(4, unknown_tool).needs("tools").everywhere(),
];

/// The samples that the tour sends, to one tool and to all together.
const TOURED_PER_TOOL: usize = 96;
const TOURED: usize = 1024;

fn has_modern_tools(case: &Case<'_>) -> bool {
    has_tools(case) && is_modern(case)
}

/// An index into the stock's tools, seldom a slow one. The stock must have tools.
pub fn pick_tool(case: &mut Case<'_>) -> usize {
    let tools = &case.stock.tools;
    let picked = case.dice.below(tools.len());
    let mut onward = (picked..tools.len()).chain(0..picked);
    if tools[picked].is_slow && !case.dice.one_in(16) {
        return onward.find(|tool| !tools[*tool].is_slow).unwrap_or(picked);
    }
    picked
}

pub fn request(case: &mut Case<'_>, tool: usize, arguments: Value) -> Value {
    let mut params = json!({"name": case.stock.tools[tool].name});
    params["arguments"] = arguments;
    case.request("tools/call", params)
}

pub fn plain_request(case: &mut Case<'_>, tool: usize) -> Value {
    let arguments = case.stock.arguments(tool).plain();
    request(case, tool, arguments)
}

fn drawn_request(case: &mut Case<'_>) -> Value {
    let tool = pick_tool(case);
    let arguments = case.stock.arguments(tool).draw(&mut case.dice);
    request(case, tool, arguments)
}

/// Each tool's samples in turn, up to a flavour.
pub fn tour_samples(case: &mut Case<'_>, last: Flavour) {
    let tools = case.stock.tools.len();
    for tool in 0..tools {
        let samples = case.stock.arguments(tool).samples.iter();
        let samples = samples.take_while(|(flavour, _)| *flavour <= last);
        let share = TOURED_PER_TOOL.min(TOURED / tools);
        for (flavour, arguments) in samples.take(share).cloned().collect::<Vec<_>>() {
            let request = request(case, tool, arguments);
            case.send_work(flavour.tag(), request);
        }
    }
}

/// Each tool's plain call, with one more member in its `_meta`.
pub fn tour_plainly(case: &mut Case<'_>, key: &str, value: fn(&mut Case<'_>) -> Value) {
    for tool in 0..case.stock.tools.len() {
        let mut request = plain_request(case, tool);
        request["params"]["_meta"][key] = value(case);
        case.send_work("call.meta", request);
    }
}

fn drawn(case: &mut Case<'_>) {
    let request = drawn_request(case);
    case.send_work("call.drawn", request);
}

fn sampled(case: &mut Case<'_>) {
    let tool = pick_tool(case);
    let weight = |flavour| match flavour {
        Flavour::Huge => case.profile.oversized.into(),
        Flavour::Long | Flavour::Wide => 2,
        _ => 8,
    };
    let samples = &case.stock.arguments(tool).samples;
    let sample = case.dice.weighted(samples, |(flavour, _)| weight(*flavour));
    if let Some((flavour, arguments)) = sample.cloned() {
        let request = request(case, tool, arguments);
        case.send_work(flavour.tag(), request);
    }
}

fn with_meta(case: &mut Case<'_>, tag: &'static str, key: &str, value: Value) {
    let mut request = drawn_request(case);
    request["params"]["_meta"][key] = value;
    case.send_work(tag, request);
}

fn with_progress(case: &mut Case<'_>) {
    let serial = case.next_serial();
    let token = match case.dice.below(4) {
        0 => json!(serial),
        1 => json!(serial.to_string()),
        2 => json!(format!("\u{1f980}{serial}")),
        _ if case.first_time("progress token 0") => json!(0),
        _ => json!(format!("p{serial}")),
    };
    with_meta(case, "call.progress", "progressToken", token);
}

fn with_log_level(case: &mut Case<'_>) {
    let level = case.dice.of(LOG_LEVELS);
    with_meta(case, "call.log-level", META_LOG_LEVEL, json!(level));
}

/// A modern server may rely only on what this very request declares.
fn with_capabilities(case: &mut Case<'_>) {
    let mut capabilities = all_capabilities(case.revision);
    for capability in ["roots", "sampling", "elicitation"] {
        if case.dice.one_in(2) {
            remove(&mut capabilities, capability);
        }
    }
    with_meta(case, "call.capabilities", META_CAPABILITIES, capabilities);
}

fn without_arguments(case: &mut Case<'_>) {
    let tools = 0..case.stock.tools.len();
    // With no arguments a tool falls back on its defaults, and those may be long sleeps.
    let is_safe = |tool: &usize| case.stock.arguments(*tool).plain() == json!({});
    let safe: Vec<_> = tools.filter(is_safe).collect();
    if let Some(tool) = safe.get(case.variant(safe.len())) {
        let params = json!({"name": case.stock.tools[*tool].name});
        case.ask("call.no-arguments", "tools/call", params);
    }
}

/// Changes how the client answers the server's own requests, from this call on.
fn with_odd_answers(case: &mut Case<'_>) {
    let image = json!({"type": "image", "data": "", "mimeType": "image/png"});
    let (method, result) = match case.dice.below(5) {
        0 => ("elicitation/create", json!({"action": "decline"})),
        1 => ("elicitation/create", json!({"action": "cancel"})),
        2 => ("elicitation/create", json!({"action": "accept"})),
        3 => ("roots/list", json!({"roots": []})),
        _ => {
            ("sampling/createMessage", json!({"role": "assistant", "model": "m", "content": image}))
        }
    };
    let request = drawn_request(case);
    let step = case.send_work("call.answers", request);
    step.answers.insert(method.to_owned(), result);
}

/// A retry of a round that the server never began.
fn unasked_input(case: &mut Case<'_>) {
    let mut request = drawn_request(case);
    let params = &mut request["params"];
    match case.variant(2) {
        0 => params["requestState"] = json!("lockstep-never-issued"),
        _ => params["inputResponses"] = json!({MISSING: {"action": "decline"}}),
    }
    case.send("call.unasked-input", request);
}

fn unknown_tool(case: &mut Case<'_>) {
    let params = json!({"name": MISSING, "arguments": {}});
    case.ask("call.unknown", "tools/call", params);
}
