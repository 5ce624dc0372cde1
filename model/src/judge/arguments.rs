//! A tool's behaviour, against its own schemas.

use super::refusals::{self, Refusal, texts};
use super::reply::Reply;
use crate::call::Form;
use crate::channel::Channel;
use crate::names;
use crate::tool_schema::{Schema, ToolSchemas};
use crate::verdicts::{Breach, Verdicts, quote};
use jsonschema::Validator;
use mcp_lockstep_spec::rules;
use serde_json::{Map, Value};
use std::sync::Arc;

pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let Some(name) =
        call.target().filter(|_| call.method() == "tools/call" && call.form == Form::Legal)
    else {
        return;
    };
    let refusal = Refusal::of(reply);
    let success = reply.complete_result().filter(|_| refusal.is_none());
    let Some(schemas) = schemas(reply, name, channel) else {
        if names::is_made_up(name)
            && reply.offer().is_some_and(|offer| offer.listed.contains("tools/list"))
        {
            out.require(&rules::TOOLS_UNKNOWN, success.is_none(), || {
                Breach::new(
                    "served",
                    format!("a call of the unlisted tool {} succeeded", quote(name)),
                )
            });
        }
        return;
    };
    if let Some(result) = success.filter(|_| reply.is_exact) {
        judge_structured(name, result, schemas.output.as_deref(), out);
    }
    let Ok(input) = schemas.input.validator() else {
        return;
    };
    let none = Value::Object(Map::new());
    let arguments = call.params().get("arguments").unwrap_or(&none);
    if call.extreme {
        // Too deep or too large to validate.
    } else if !input.is_valid(arguments) {
        judge_invalid(name, input, arguments, success.is_some(), out);
    } else if success.is_some() || refusal.is_some() {
        let given = call.params().get("arguments");
        refusals::judge(name, &schemas.input.json, given, refusal.as_ref(), out);
    }
}

fn schemas(reply: &Reply<'_>, name: &str, channel: &mut Channel) -> Option<Arc<ToolSchemas>> {
    let memory = &mut channel.memory;
    if let Some(known) = memory.tools.get(name) {
        return known.clone();
    }
    let probed = reply
        .offer()
        .filter(|_| !memory.lists_changed)?
        .tools
        .iter()
        .find(|tool| tool["name"] == name);
    let schemas = probed
        .zip(reply.call.revision)
        .map(|(tool, revision)| Arc::new(ToolSchemas::of(tool, revision)));
    memory.tools.insert(name.to_owned(), schemas.clone());
    schemas
}

fn judge_structured(tool: &str, result: &Value, output: Option<&Schema>, out: &mut Verdicts) {
    let structured = result.get("structuredContent");
    // An empty value leaves nothing to put in a text block.
    let has_data =
        |value: &&Value| !value.is_null() && !value.to_string().chars().all(|c| "{}[]".contains(c));
    if texts(result).next().is_some() && structured.is_some() {
        out.held(&rules::TOOLS_STRUCTURED_TEXT);
    } else if structured.filter(has_data).is_some()
        && result["content"].as_array().is_some_and(Vec::is_empty)
    {
        let summary = format!("{} returned structuredContent with no text block", quote(tool));
        out.broke(&rules::TOOLS_STRUCTURED_TEXT, Breach::new("no text", summary));
    }
    let Some(output) = output else { return };
    let problem = match (structured, output.validator()) {
        (None, _) => {
            Some(("missing", "no structuredContent, though it has an outputSchema".to_owned()))
        }
        (Some(_), Err(_)) => return,
        (Some(structured), Ok(validator)) => validator.validate(structured).err().map(|error| {
            (
                "mismatch",
                format!("structuredContent that breaks its outputSchema: {}", quote(error)),
            )
        }),
    };
    out.check(
        &rules::TOOLS_STRUCTURED_CONTENT,
        problem.map(|(cause, problem)| {
            Breach::new(
                format!("{cause} {}", quote(tool)),
                format!("{} returned {problem}", quote(tool)),
            )
        }),
    );
}

fn judge_invalid(
    tool: &str,
    input: &Validator,
    arguments: &Value,
    succeeded: bool,
    out: &mut Verdicts,
) {
    // Ignoring an extra member, or converting a scalar, harms no client.
    let matters = |error: &jsonschema::ValidationError<'_>| match error.kind().keyword() {
        "additionalProperties" | "unevaluatedProperties" | "anyOf" | "oneOf" | "pattern" => false,
        "type" => error.instance().is_array() || error.instance().is_object(),
        _ => !error.instance().is_null(),
    };
    if let Some(error) = input.iter_errors(arguments).find(matters) {
        out.require(&rules::TOOLS_ACCEPTS_INVALID, !succeeded, || {
            Breach::new(
                "served",
                format!(
                    "{} accepted arguments that break its inputSchema: {}",
                    quote(tool),
                    quote(&error)
                ),
            )
        });
    }
}
