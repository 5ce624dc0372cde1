//! Prompts, and completion of their arguments.

use super::{MISSING, Move};
use crate::generate::arguments::{ODD_TEXT, text_for};
use crate::generate::case::Case;
use serde_json::{Map, Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(8, |case| get(case, "prompt.plain", is_required)).when(has_prompts).everywhere(),
    Move::legal(6, |case| get(case, "prompt.full", |_| true)).when(has_prompts),
    Move::legal(3, |case| get(case, "prompt.lacking", |_| false)).when(has_prompts),
    Move::legal(4, odd_text).when(has_prompts).untoured(),
    Move::legal(3, unknown).needs("prompts"),
    Move::legal(6, complete).needs("completions").when(has_prompts).everywhere(),
    Move::legal(2, complete_unknown).needs("completions"),
];

const MAX_ARGUMENTS: usize = 32;

fn has_prompts(case: &Case<'_>) -> bool {
    !case.stock.prompts.is_empty()
}

fn is_required(argument: &Value) -> bool {
    argument["required"] == true
}

fn pick<'a>(case: &mut Case<'a>) -> &'a Value {
    let index = case.variant(case.stock.prompts.len());
    case.stock.prompts[index]
}

fn argument_names(prompt: &Value, wanted: fn(&Value) -> bool) -> Vec<&str> {
    let arguments = prompt["arguments"].as_array().into_iter().flatten();
    let arguments = arguments.take(MAX_ARGUMENTS).filter(|a| wanted(a));
    arguments.filter_map(|a| a["name"].as_str()).collect()
}

fn params(case: &Case<'_>, prompt: &Value, wanted: fn(&Value) -> bool) -> Value {
    let names = argument_names(prompt, wanted).into_iter();
    let arguments = names.map(|name| (name.to_owned(), text_for(name, &case.stock.around)));
    let arguments: Map<_, _> = arguments.collect();
    if arguments.is_empty() {
        json!({"name": prompt["name"]})
    } else {
        json!({"name": prompt["name"], "arguments": arguments})
    }
}

fn get(case: &mut Case<'_>, tag: &'static str, wanted: fn(&Value) -> bool) {
    let prompt = pick(case);
    let request = case.request("prompts/get", params(case, prompt, wanted));
    case.send_work(tag, request);
}

fn odd_text(case: &mut Case<'_>) {
    let prompt = pick(case);
    let mut params = params(case, prompt, is_required);
    let names = argument_names(prompt, |_| true);
    let name = case.dice.pick(&names).unwrap_or(&"lockstep-extra");
    params["arguments"][*name] = json!(case.dice.of(ODD_TEXT));
    case.ask("prompt.text", "prompts/get", params);
}

fn unknown(case: &mut Case<'_>) {
    case.ask("prompt.unknown", "prompts/get", json!({"name": MISSING}));
}

/// The empty prefix comes first, as it matches the most.
pub fn ask_completion(case: &mut Case<'_>, tag: &'static str, reference: Value, argument: &str) {
    let prefix = case.dice.of(["", "a", "1", "\u{1f980}"]);
    let params = json!({"ref": reference, "argument": {"name": argument, "value": prefix}});
    case.ask(tag, "completion/complete", params);
}

fn complete(case: &mut Case<'_>) {
    let prompt = pick(case);
    let mut names = argument_names(prompt, |_| true);
    if names.is_empty() || case.dice.one_in(8) {
        names = vec![MISSING];
    }
    for name in names {
        let reference = json!({"type": "ref/prompt", "name": prompt["name"]});
        ask_completion(case, "complete.prompt", reference, name);
    }
}

fn complete_unknown(case: &mut Case<'_>) {
    let reference = json!({"type": "ref/prompt", "name": MISSING});
    ask_completion(case, "complete.unknown", reference, "a");
}
