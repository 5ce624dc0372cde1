//! Prompts, and the completion of their arguments and of the resource template's.

use super::call::Call;
use super::pagination::page;
use super::resources::{NOTE_TEMPLATE, NOTES};
use super::wire::{INTERNAL_ERROR, RpcError};
use serde_json::{Value, json};

/// Each prompt's name, and its arguments with whether they are required.
const PROMPTS: [(&str, &[(&str, bool)]); 3] = [
    ("greeting", &[]),
    ("review", &[("code", true), ("language", false)]),
    ("summary", &[("topic", false)]),
];
const PAGE_SIZE: usize = 2;
const MAX_COMPLETIONS: usize = 100;

fn arguments_of(name: &str) -> Option<&'static [(&'static str, bool)]> {
    let prompt = PROMPTS.iter().find(|(known, _)| *known == name);
    prompt.map(|(_, arguments)| *arguments)
}

pub fn list(call: &Call, times_listed: u64) -> Result<Value, RpcError> {
    let argument = |(name, required): &(&str, bool)| json!({"name": name, "required": required});
    let listed = PROMPTS.map(|(name, arguments)| {
        json!({"name": name, "arguments": arguments.iter().map(argument).collect::<Value>()})
    });
    if !call.is_modern() && call.fault("capability.list-changed") {
        let dropped = usize::from(times_listed > 0);
        return page(call, "prompts", &listed[dropped..], listed.len());
    }
    page(call, "prompts", &listed, PAGE_SIZE)
}

pub fn get(call: &Call) -> Result<Value, RpcError> {
    let name = call.text("/name")?;
    let all_text =
        |given: &Value| given.as_object().is_some_and(|o| o.values().all(Value::is_string));
    if !call.params.get("arguments").is_none_or(all_text) {
        return Err(call.malformed("/arguments", "an object of strings"));
    }
    let arguments = arguments_of(name).ok_or_else(|| RpcError::invalid("unknown prompt"))?;
    for (argument, required) in arguments {
        let given = call.params["arguments"].get(argument).is_some();
        if *required && !given && !call.fault("prompts.invalid") {
            return Err(RpcError::invalid(format!("missing argument {argument}")));
        }
    }
    let content = json!({"type": "text", "text": format!("Please write a {name}.")});
    Ok(json!({"messages": [{"role": "user", "content": content}]}))
}

pub fn complete(call: &Call) -> Result<Value, RpcError> {
    call.text("/argument/name")?;
    let typed = call.text("/argument/value")?;
    let candidates: Vec<String> = match call.text("/ref/type")? {
        "ref/prompt" if arguments_of(call.text("/ref/name")?).is_some() => {
            (0..120).map(|number| format!("choice-{number}")).collect()
        }
        "ref/prompt" if call.fault("completion.invalid-ref") => {
            return Err(RpcError::new(INTERNAL_ERROR, "no such key"));
        }
        "ref/resource" if call.text("/ref/uri")? == NOTE_TEMPLATE => NOTES.map(String::from).into(),
        _ => return Err(RpcError::invalid("unknown reference")),
    };
    let mut values: Vec<_> = candidates.iter().filter(|c| c.starts_with(typed)).collect();
    let total = values.len();
    if !call.fault("completion.max-values") {
        values.truncate(MAX_COMPLETIONS);
    }
    let more = values.len() < total;
    Ok(json!({"completion": {"values": values, "total": total, "hasMore": more}}))
}
