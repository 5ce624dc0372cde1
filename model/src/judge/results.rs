//! What a result must look like, whatever was asked.

use super::meta_keys;
use super::reply::{INEXACT, Reply};
use crate::channel::Channel;
use crate::lifecycle::Input;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Excuse, names, shapes};
use mcp_lockstep_spec::shapes::Shape;
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

const JUDGED_APART: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];
const MAX_COMPLETIONS: usize = 100;

const UNKNOWN_RESULT_TYPE: Excuse = Excuse {
    key: "result-type-not-modelled",
    reason: "A result had a resultType whose shape the core protocol does not define.",
};
const BASE64_VARIANT: Excuse = Excuse {
    key: "base64-variant",
    reason: "Binary data was base64 with line breaks, the URL alphabet or no padding. The \
             specification names no variant.",
};

pub fn judge(reply: &Reply<'_>, channel: &Channel, out: &mut Verdicts) {
    let call = reply.call;

    let Some(revision) = call.revision.filter(|_| call.is_clear()) else {
        return;
    };
    if let Some((error, code)) = reply.error.zip(reply.code()) {
        let what = format!("the data of error {code}");
        judge_shape(
            &rules::SHAPE_ERROR,
            revision,
            Shape::ErrorData(code),
            &error["data"],
            &what,
            out,
        );
    }
    // What is served though it should have been refused is reported as that alone.
    let Some(result) = reply.result.filter(|_| call.input != Input::ModernMalformed) else {
        return;
    };
    let method = call.method();
    let values =
        result["completion"]["values"].as_array().filter(|_| method == "completion/complete");
    if let Some(values) = values {
        out.require(&rules::COMPLETION_MAX_VALUES, values.len() <= MAX_COMPLETIONS, || {
            Breach::new("too many", format!("completion/complete returned {} values", values.len()))
        });
    }
    let shape = match result["resultType"].as_str() {
        _ if values.is_some_and(|values| values.len() > MAX_COMPLETIONS) => return,
        Some("input_required") if revision.is_modern() => Shape::InputRequired,
        Some(other) if revision.is_modern() && other != "complete" => {
            return out.excuse(UNKNOWN_RESULT_TYPE);
        }
        _ => Shape::Result(method),
    };
    if shapes::of_server(revision, shape).is_none() {
        return;
    }
    judge_shape(
        &rules::SHAPE_RESULT,
        revision,
        shape,
        result,
        &format!("the result of {method}"),
        out,
    );
    meta_keys::judge_result(method, result, out);
    if method == "server/discover" {
        meta_keys::judge_extensions(&result["capabilities"]["extensions"], out);
    }
    if reply.is_exact {
        judge_contents(method, result, out);
    } else {
        out.excuse(INEXACT);
    }
    judge_declared(reply, result, channel, out);
    if let Some(declared) = channel.capabilities(call.revision, reply.facts) {
        judge_embedding(method, result, declared, out);
    }
}

pub fn judge_shape(
    rule: &'static Rule,
    revision: Revision,
    shape: Shape<'_>,
    value: &Value,
    what: &str,
    out: &mut Verdicts,
) {
    let Some(validator) = shapes::of_server(revision, shape) else {
        return;
    };
    let breaches = shapes::breaches(&validator, value, what, &JUDGED_APART);
    // Until 2025-06-18, keeping to the agreed revision is only a SHOULD.
    let is_from_later_revision = || {
        revision < Revision::V2025_06_18
            && shapes::of_server(Revision::LATEST_LEGACY, shape)
                .is_some_and(|later| later.is_valid(value))
    };
    if breaches.is_empty() {
        return out.held(rule);
    }
    let rule = if is_from_later_revision() { &rules::CAPABILITY_NEGOTIATED } else { rule };
    breaches.into_iter().for_each(|breach| out.broke(rule, breach));
}

fn judge_contents(method: &str, result: &Value, out: &mut Verdicts) {
    let items = |member: &str| result[member].as_array().into_iter().flatten();
    match method {
        "tools/call" => items("content").for_each(|block| judge_block(block, out)),
        "prompts/get" => {
            items("messages").for_each(|message| judge_block(&message["content"], out))
        }
        "resources/read" => items("contents")
            .for_each(|contents| judge_base64(&contents["blob"], "a resource's blob", out)),
        // The URIs in other results may be the client's own, echoed.
        "resources/list" => {
            items("resources").for_each(|resource| judge_uri(&resource["uri"], out))
        }
        _ => {}
    }
}

fn judge_block(block: &Value, out: &mut Verdicts) {
    match block["type"].as_str() {
        Some("image") => judge_base64(&block["data"], "an image's data", out),
        Some("audio") => judge_base64(&block["data"], "audio data", out),
        Some("resource") => judge_base64(&block["resource"]["blob"], "a resource's blob", out),
        _ => {}
    }
}

fn judge_base64(data: &Value, what: &str, out: &mut Verdicts) {
    let Some(text) = data.as_str() else { return };
    // The specification names no variant, so line breaks, the URL alphabet and missing padding pass.
    let digits = text
        .trim_end_matches(['=', '\r', '\n'])
        .bytes()
        .filter(|byte| !matches!(byte, b'\r' | b'\n'));
    let count = digits.clone().count();
    let is_base64 = count % 4 != 1
        && digits.into_iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte));
    if is_base64 && (text.len() % 4 != 0 || text.contains(['\r', '\n', '-', '_'])) {
        out.excuse(BASE64_VARIANT);
    }
    out.require(&rules::CONTENT_BASE64, is_base64, || {
        Breach::new(what, format!("{what} is not base64: {}", quote(data)))
    });
}

fn judge_uri(uri: &Value, out: &mut Verdicts) {
    let Some(text) = uri.as_str() else { return };
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let has_scheme = text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme));
    let is_uri = has_scheme && !text.contains(|c: char| c.is_ascii_control() || c == ' ');
    out.require(&rules::RESOURCES_URI, is_uri, || {
        Breach::new("malformed", format!("the listed resource {} is no URI", quote(uri)))
            .concerning("resource", text)
    });
}

fn judge_embedding(method: &str, result: &Value, declared: &Value, out: &mut Verdicts) {
    let mut blocks = result["content"].as_array().into_iter().flatten();
    if method == "tools/call" && blocks.any(|block| block["type"] == "resource") {
        out.require(&rules::TOOLS_EMBEDDED_CAPABILITY, !declared["resources"].is_null(), || {
            Breach::new(
                "undeclared",
                "a tool returns an embedded resource, but the server does not declare resources",
            )
        });
    }
}

/// A server that has something to offer has to say so.
fn judge_declared(reply: &Reply<'_>, result: &Value, channel: &Channel, out: &mut Verdicts) {
    let method = reply.call.method();
    let offered = names::list_member(method)
        .map_or(&result["completion"]["values"], |member| &result[member]);
    let needed = reply.call.revision.and_then(|revision| names::capability_for(method, revision));
    let Some((needed, declared)) =
        needed.zip(channel.capabilities(reply.call.revision, reply.facts))
    else {
        return;
    };
    if offered.as_array().is_some_and(|items| !items.is_empty()) {
        out.require(&rules::CAPABILITY_UNDECLARED, !declared[needed].is_null(), || {
            Breach::new(
                needed,
                format!("{method} returns items, but the server does not declare {needed}"),
            )
        });
    }
}
