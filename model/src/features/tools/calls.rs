//! A tool's arguments and results, against its own schemas.

use super::refusals;
use crate::tool_schema::{Fit, Schema, ToolSchemas};
use crate::tracker::{INEXACT, NO_CURRENT_LISTING, Presence, Reply};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::quote;
use jsonschema::ValidationError;
use mcp_lockstep_spec::rules;
use serde_json::{Map, Value};

const EXTREME_ARGUMENTS: Excuse = Excuse {
    key: "arguments-not-validated",
    reason: "A call was too large or too deep to be checked against the tool's inputSchema.",
};
const LENIENT_TOOL: Excuse = Excuse {
    key: "lenient-tool",
    reason: "A tool accepted arguments that break its schema in a harmless way, such as an extra \
             member or a number as a string.",
};

frozen_keys! {
    enum Cause {
        NoText = "no text",
        StructuredMissing { tool: String } = "missing {tool}",
        StructuredMismatch { tool: String } = "mismatch {tool}",
    }
}

/// For a well-formed call of the tool `name`. `schemas` is none if no definition is at hand.
pub fn check(
    reply: &Reply<'_>,
    name: &str,
    schemas: Option<&ToolSchemas>,
    refusals: &mut refusals::Refusals,
    out: &mut Verdicts<'_>,
) {
    let call = reply.call;
    let failure = refusals::failure(reply);
    let success = reply.complete_result().filter(|_| failure.is_none());
    let Some(schemas) = schemas else {
        return check_unlisted(reply, name, success.is_some(), out);
    };
    if let Some(result) = success {
        check_output(reply, name, result, schemas, out);
    }
    if call.extreme {
        return out.excuse(EXTREME_ARGUMENTS);
    }
    let none = Value::Object(Map::new());
    let arguments = call.params().get("arguments").unwrap_or(&none);
    match (schemas.input.fit(arguments, harms_a_client), failure) {
        (Fit::Valid, Some(text)) => {
            // With `isError` for arguments that fit, the tool itself has answered.
            if reply.result.is_some() {
                out.coverage().service.entry(call.method().to_owned()).or_default().was_served =
                    true;
            }
            refusals.check_failure(reply, (name, schemas), arguments, text, out)
        }
        (Fit::Valid, None) if success.is_some() => {
            refusals.check_success(reply, (name, schemas), arguments, out)
        }
        (Fit::Invalid(problem), _) => {
            out.require(&rules::TOOLS_ACCEPTS_INVALID, success.is_none(), || {
                let tool = quote(name);
                let summary =
                    format!("{tool} accepted arguments that break its inputSchema: {problem}");
                Breach::new(SharedCause::Served, summary)
            })
        }
        (Fit::Harmless, _) if success.is_some() => out.excuse(LENIENT_TOOL),
        (Fit::Undecided(why), _) => out.leave_unverified(&rules::TOOLS_ACCEPTS_INVALID, why),
        (Fit::Valid | Fit::Harmless, _) => {}
    }
}

/// For the result of a call that succeeded.
pub fn check_output(
    reply: &Reply<'_>,
    name: &str,
    result: &Value,
    schemas: &ToolSchemas,
    out: &mut Verdicts<'_>,
) {
    check_text(name, result, out);
    match &schemas.output {
        Some(_) if !reply.is_exact => {
            out.leave_unverified(&rules::TOOLS_STRUCTURED_CONTENT, INEXACT)
        }
        Some(output) => check_structured(name, result, output, out),
        None => {}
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

/// For a tool of which no definition is at hand.
fn check_unlisted(reply: &Reply<'_>, name: &str, succeeded: bool, out: &mut Verdicts<'_>) {
    if reply.presence("tools/list", name) == Presence::Absent {
        out.require(&rules::TOOLS_UNKNOWN, !succeeded, || {
            Breach::new(
                SharedCause::Served,
                format!("a call of the unlisted tool {} succeeded", quote(name)),
            )
        });
    } else if succeeded {
        out.excuse(NO_CURRENT_LISTING);
    }
}

fn check_text(tool: &str, result: &Value, out: &mut Verdicts<'_>) {
    let Some(structured) = result.get("structuredContent") else { return };
    // An empty value leaves nothing to put in a text block.
    let has_data =
        || !structured.is_null() && !structured.to_string().chars().all(|c| "{}[]".contains(c));
    if refusals::texts(result).next().is_some() {
        out.held(&rules::TOOLS_STRUCTURED_TEXT);
    } else if result["content"].as_array().is_some_and(Vec::is_empty) && has_data() {
        let summary = format!("{} returned structuredContent with no text block", quote(tool));
        out.broke(&rules::TOOLS_STRUCTURED_TEXT, Breach::new(Cause::NoText, summary));
    }
}

fn check_structured(tool: &str, result: &Value, output: &Schema, out: &mut Verdicts<'_>) {
    let rule = &rules::TOOLS_STRUCTURED_CONTENT;
    let (cause, problem) = match result.get("structuredContent").map(|it| output.fit(it, |_| true))
    {
        None => (
            Cause::StructuredMissing { tool: quote(tool) },
            "no structuredContent, though it has an outputSchema".to_owned(),
        ),
        Some(Fit::Invalid(problem)) => (
            Cause::StructuredMismatch { tool: quote(tool) },
            format!("structuredContent that breaks its outputSchema: {problem}"),
        ),
        Some(Fit::Undecided(why)) => return out.leave_unverified(rule, why),
        Some(Fit::Valid | Fit::Harmless) => return out.held(rule),
    };
    out.broke(rule, Breach::new(cause, format!("{} returned {problem}", quote(tool))));
}
