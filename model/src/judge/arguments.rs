//! A tool's behaviour, against its own schemas.

use super::listings::{self, NO_CURRENT_LISTING, Presence};
use super::refusals::{self, texts};
use super::reply::{INEXACT, Reply};
use crate::Excuse;
use crate::call::Form;
use crate::channel::Channel;
use crate::tool_schema::{Fit, Schema, ToolSchemas};
use crate::verdicts::{Breach, Verdicts, quote};
use jsonschema::ValidationError;
use mcp_lockstep_spec::rules;
use serde_json::{Map, Value};
use std::sync::Arc;

const EXTREME_ARGUMENTS: Excuse = Excuse {
    key: "arguments-not-validated",
    reason: "A call was too large or too deep to be checked against the tool's inputSchema.",
};
const LENIENT_TOOL: Excuse = Excuse {
    key: "lenient-tool",
    reason: "A tool accepted arguments that break its schema in a harmless way, such as an extra \
             member or a number as a string.",
};

pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let Some(name) =
        call.target().filter(|_| call.method() == "tools/call" && call.form == Form::Legal)
    else {
        return;
    };
    let failure = refusals::failure(reply);
    let success = reply.complete_result().filter(|_| failure.is_none());
    let Some(schemas) = schemas(reply, name, channel) else {
        return judge_unlisted(reply, name, success.is_some(), channel, out);
    };
    if let Some(result) = success {
        judge_text(name, result, out);
        match &schemas.output {
            Some(_) if !reply.is_exact => {
                out.leave_unverified(&rules::TOOLS_STRUCTURED_CONTENT, INEXACT)
            }
            Some(output) => judge_structured(name, result, output, out),
            None => {}
        }
    }
    if call.extreme {
        return out.excuse(EXTREME_ARGUMENTS);
    }
    let none = Value::Object(Map::new());
    let arguments = call.params().get("arguments").unwrap_or(&none);
    let refusals = &mut channel.memory.refusals;
    match (schemas.input.fit(arguments, harms_a_client), failure) {
        (Fit::Valid, Some(text)) => {
            refusals.judge_failure(reply, (name, &schemas), arguments, text, out)
        }
        (Fit::Valid, None) if success.is_some() => {
            refusals.judge_success(reply, (name, &schemas), arguments, out)
        }
        (Fit::Invalid(problem), _) => {
            out.require(&rules::TOOLS_ACCEPTS_INVALID, success.is_none(), || {
                let tool = quote(name);
                let summary =
                    format!("{tool} accepted arguments that break its inputSchema: {problem}");
                Breach::new("served", summary)
            })
        }
        (Fit::Harmless, _) if success.is_some() => out.excuse(LENIENT_TOOL),
        (Fit::Undecided(why), _) => out.leave_unverified(&rules::TOOLS_ACCEPTS_INVALID, why),
        (Fit::Valid | Fit::Harmless, _) => {}
    }
}

/// Ignoring an extra member, or converting a scalar, harms no client.
fn harms_a_client(error: &ValidationError<'_>) -> bool {
    match error.kind().keyword() {
        "additionalProperties" | "unevaluatedProperties" | "anyOf" | "oneOf" | "pattern" => false,
        "type" => error.instance().is_array() || error.instance().is_object(),
        _ => !error.instance().is_null(),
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

/// For a tool of which no definition is at hand.
fn judge_unlisted(
    reply: &Reply<'_>,
    name: &str,
    succeeded: bool,
    channel: &Channel,
    out: &mut Verdicts,
) {
    if listings::presence(reply, channel, "tools/list", name) == Presence::Absent {
        out.require(&rules::TOOLS_UNKNOWN, !succeeded, || {
            Breach::new("served", format!("a call of the unlisted tool {} succeeded", quote(name)))
        });
    } else if succeeded {
        out.excuse(NO_CURRENT_LISTING);
    }
}

fn judge_text(tool: &str, result: &Value, out: &mut Verdicts) {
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
}

fn judge_structured(tool: &str, result: &Value, output: &Schema, out: &mut Verdicts) {
    let rule = &rules::TOOLS_STRUCTURED_CONTENT;
    let (cause, problem) = match result.get("structuredContent").map(|it| output.fit(it, |_| true))
    {
        None => ("missing", "no structuredContent, though it has an outputSchema".to_owned()),
        Some(Fit::Invalid(problem)) => {
            ("mismatch", format!("structuredContent that breaks its outputSchema: {problem}"))
        }
        Some(Fit::Undecided(why)) => return out.leave_unverified(rule, why),
        Some(Fit::Valid | Fit::Harmless) => return out.held(rule),
    };
    let tool = quote(tool);
    out.broke(rule, Breach::new(format!("{cause} {tool}"), format!("{tool} returned {problem}")));
}
