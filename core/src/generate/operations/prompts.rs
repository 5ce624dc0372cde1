//! Prompts, and completion of their arguments.

use super::operation::Operation;
use crate::generate::arguments::{ODD_TEXT, text_for};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::MISSING;
use serde_json::{Map, Value, json};

pub const OPERATIONS: &[Operation] = &[
    GET_LISTED,
    Operation::legal(6, |draft| get(draft, "prompt.full", |_| true)).when(has_prompts),
    Operation::legal(3, |draft| get(draft, "prompt.lacking", |_| false)).when(has_prompts),
    Operation::legal(4, odd_text).when(has_prompts).search_only(),
    Operation::legal(3, unknown).needs("prompts"),
    Operation::legal(6, complete).needs("completions").when(has_prompts).in_every_revision(),
    Operation::legal(2, complete_unknown).needs("completions"),
];

pub const GET_LISTED: Operation =
    Operation::legal(8, |draft| get(draft, "prompt.plain", is_required))
        .when(has_prompts)
        .in_every_revision();

const MAX_ARGUMENTS: usize = 32;

fn has_prompts(draft: &ScriptDraft<'_>) -> bool {
    !draft.inventory.prompts.is_empty()
}

fn is_required(argument: &Value) -> bool {
    argument["required"] == true
}

fn pick<'a>(draft: &mut ScriptDraft<'a>) -> &'a Value {
    let index = draft.variant(draft.inventory.prompts.len());
    draft.inventory.prompts[index]
}

fn argument_names(prompt: &Value, wanted: fn(&Value) -> bool) -> Vec<&str> {
    let arguments = prompt["arguments"].as_array().into_iter().flatten();
    let arguments = arguments.take(MAX_ARGUMENTS).filter(|a| wanted(a));
    arguments.filter_map(|a| a["name"].as_str()).collect()
}

fn params(draft: &ScriptDraft<'_>, prompt: &Value, wanted: fn(&Value) -> bool) -> Value {
    let names = argument_names(prompt, wanted).into_iter();
    let arguments = names.map(|name| (name.to_owned(), text_for(name, &draft.inventory.known)));
    let arguments: Map<_, _> = arguments.collect();
    if arguments.is_empty() {
        json!({"name": prompt["name"]})
    } else {
        json!({"name": prompt["name"], "arguments": arguments})
    }
}

fn get(draft: &mut ScriptDraft<'_>, tag: &'static str, wanted: fn(&Value) -> bool) {
    let prompt = pick(draft);
    let request = draft.request("prompts/get", params(draft, prompt, wanted));
    draft.send_with_rounds(tag, request);
}

fn odd_text(draft: &mut ScriptDraft<'_>) {
    let prompt = pick(draft);
    let mut params = params(draft, prompt, is_required);
    let names = argument_names(prompt, |_| true);
    let name = draft.choices.pick(&names).unwrap_or(&"lockstep-extra");
    params["arguments"][*name] = json!(draft.choices.one_of(ODD_TEXT));
    draft.send_request("prompt.text", "prompts/get", params);
}

fn unknown(draft: &mut ScriptDraft<'_>) {
    draft.send_request("prompt.unknown", "prompts/get", json!({"name": MISSING}));
}

/// The empty prefix comes first, as it matches the most.
pub fn ask_completion(
    draft: &mut ScriptDraft<'_>,
    tag: &'static str,
    reference: Value,
    argument: &str,
) {
    let prefix = draft.choices.one_of(["", "a", "1", "\u{1f980}"]);
    let params = json!({"ref": reference, "argument": {"name": argument, "value": prefix}});
    draft.send_request(tag, "completion/complete", params);
}

fn complete(draft: &mut ScriptDraft<'_>) {
    let prompt = pick(draft);
    let mut names = argument_names(prompt, |_| true);
    if names.is_empty() || draft.choices.one_in(8) {
        names = vec![MISSING];
    }
    for name in names {
        let reference = json!({"type": "ref/prompt", "name": prompt["name"]});
        ask_completion(draft, "complete.prompt", reference, name);
    }
}

fn complete_unknown(draft: &mut ScriptDraft<'_>) {
    let reference = json!({"type": "ref/prompt", "name": MISSING});
    ask_completion(draft, "complete.unknown", reference, "a");
}
