//! Which requests must be refused, and with which code.

use super::reply::Reply;
use crate::call::Form;
use crate::channel::Channel;
use crate::lifecycle::Phase;
use crate::names::{self, *};
use crate::shapes;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

/// Whether the message was turned away before its method was looked at.
pub fn is_bounce(reply: &Reply<'_>) -> bool {
    // In an array of replies, an error is about one member if others were served, or if the
    // server's own code, which may give any code, ran for it.
    let replies = reply.call.answer.as_ref().filter(|(answer, _)| answer.is_batch());
    let is_members_own = replies.is_some_and(|(replies, _)| {
        reply.call.target().is_some() || replies.parts().iter().any(|it| it.get("result").is_some())
    });
    let is_unread = matches!(reply.code(), None | Some(INVALID_REQUEST | PARSE_ERROR));
    reply.result.is_none()
        && ((is_unread && !is_members_own) || reply.status.is_some_and(|status| status >= 400))
}

/// Batches, invalid requests and cancelled ones.
pub fn judge_admission(reply: &Reply<'_>, out: &mut Verdicts) {
    let call = reply.call;
    if call.message.is_batch() && reply.is_decisive {
        out.require(&rules::JSONRPC_BATCH, !is_bounce(reply), || unserved_batch(&reply.outcome()));
    } else if call.message.is_batch()
        && call.form == Form::Doubtful
        && (call.is_modern() || call.phases.is(Phase::Ready))
    {
        out.require(&rules::JSONRPC_BATCH_REMOVED, reply.result.is_none(), || {
            Breach::new("served", "a batch was served in a revision that has none")
        });
    } else if call.form == Form::Invalid && !call.ambiguous {
        out.require(&rules::JSONRPC_INVALID_REQUEST, reply.result.is_none(), || {
            Breach::new("accepted", format!("an invalid request was served: {}", call.name()))
        });
    }
    if call.cancelled && call.is_clear_and_well_formed() && !call.is_subscription {
        const REQUEST_CANCELLED: i64 = -32800;
        let acknowledges =
            reply.code() == Some(REQUEST_CANCELLED) || reply.error_says(&["cancel", "abort"]);
        // An error that names what the request named is about that.
        let is_echo = call.json().to_string().to_lowercase().contains("cancel");
        out.require(&rules::CANCEL_NO_REPLY, !acknowledges || is_echo, || {
            Breach::new("acknowledged", format!("after it was cancelled, {}", reply.summary()))
                .allowing("no reply, or the normal result")
        });
    }
}

pub fn unserved_batch(outcome: &str) -> Breach {
    Breach::new("unserved", format!("after agreeing to 2025-03-26, a batch {outcome}"))
        .allowing("a response to each request in the batch")
}

/// A request that reached its feature.
pub fn judge(reply: &Reply<'_>, channel: &Channel, out: &mut Verdicts) {
    let call = reply.call;
    let declared = channel.capabilities(call.revision, reply.facts).unwrap_or(&Value::Null);
    if names::is_made_up(call.method()) {
        return judge_unknown_method(reply, out);
    }
    let level = if call.method() == "logging/setLevel" {
        call.params().get("level")
    } else {
        call.meta(META_LOG_LEVEL).filter(|_| call.is_modern())
    };
    let is_unserved = reply.code() == Some(METHOD_NOT_FOUND);
    if level.is_some_and(|level| level.is_string() && names::log_severity(level).is_none()) {
        if !declared["logging"].is_null() && !is_unserved {
            require_invalid_params(
                reply,
                &rules::LOGGING_INVALID_LEVEL,
                "an unknown log level",
                out,
            );
        }
    } else if call.form == Form::BadParams {
        judge_bad_params(reply, out);
    } else if is_promised(call.method(), declared) {
        out.require(&rules::CAPABILITY_DECLARED_UNSERVED, !is_unserved, || {
            Breach::new(
                call.method(),
                format!("the capability is declared, yet {}", reply.summary()),
            )
        });
    }
    if call.form == Form::Legal && !is_unserved {
        match call.method() {
            "prompts/get" => judge_prompt(reply, out),
            "resources/read" => judge_resource(reply, channel, out),
            "completion/complete" => judge_completion(reply, out),
            _ => {}
        }
    }
}

fn is_promised(method: &str, declared: &Value) -> bool {
    match method {
        "tools/list" | "prompts/list" | "resources/list" | "logging/setLevel" => true,
        "completion/complete" => !declared["completions"].is_null(),
        "resources/subscribe" => declared["resources"]["subscribe"] == true,
        _ => false,
    }
}

fn judge_unknown_method(reply: &Reply<'_>, out: &mut Verdicts) {
    let summary = || format!("an unknown method {}", reply.outcome());
    if reply.call.is_modern() && reply.result.is_none() && reply.error.is_none() {
        return out.broke(
            &rules::HTTP_ERROR_BODY,
            Breach::new("no JSON-RPC error", summary()).allowing("error -32601"),
        );
    }
    // A bare status is judged with the transport, and an odd id or _meta may earn its own error.
    if reply.result.is_some() || (reply.error.is_some() && is_plain(reply)) {
        out.require(
            &rules::JSONRPC_METHOD_NOT_FOUND,
            reply.code() == Some(METHOD_NOT_FOUND),
            || Breach::new(reply.cause(), summary()).allowing("error -32601"),
        );
    }
}

fn is_plain(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let as_discovery = shapes::of_client(Revision::MODERN, "server/discover");
    !call.is_modern() || as_discovery.is_some_and(|schema| schema.is_valid(call.params()))
}

pub fn require_invalid_params(
    reply: &Reply<'_>,
    rule: &'static Rule,
    what: &str,
    out: &mut Verdicts,
) {
    out.require(rule, reply.code() == Some(INVALID_PARAMS), || {
        let summary = format!("{} with {what} {}", reply.call.method(), reply.outcome());
        Breach::new(reply.cause(), summary).allowing("error -32602")
    });
}

fn judge_bad_params(reply: &Reply<'_>, out: &mut Verdicts) {
    let method = reply.call.method();
    let is_implemented = matches!(method, "ping" | "server/discover")
        || reply.offer().is_some_and(|offer| {
            offer.listed.contains(method) || (method == "tools/call" && !offer.tools.is_empty())
        });
    let is_wrong = match reply.code() {
        None | Some(RESOURCE_NOT_FOUND | HEADER_MISMATCH) => return,
        Some(METHOD_NOT_FOUND) if !is_implemented => return,
        Some(code) => ![INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR].contains(&code),
    };
    out.require(&rules::JSONRPC_INVALID_PARAMS, !is_wrong, || {
        Breach::new("wrong code", reply.summary()).allowing("error -32602")
    });
}

fn listed_prompt<'a>(reply: &'a Reply<'_>, name: &Value) -> Option<&'a Value> {
    reply.offer()?.prompts.iter().find(|prompt| prompt["name"] == *name)
}

fn is_unknown_prompt(reply: &Reply<'_>, name: &Value) -> bool {
    name.as_str().is_some_and(names::is_made_up) && listed_prompt(reply, name).is_none()
}

fn judge_prompt(reply: &Reply<'_>, out: &mut Verdicts) {
    let params = reply.call.params();
    let arguments =
        listed_prompt(reply, &params["name"]).and_then(|prompt| prompt["arguments"].as_array());
    let is_left_out = |argument: &Value| {
        argument["required"] == true
            && argument["name"].as_str().is_some_and(|name| params["arguments"].get(name).is_none())
    };
    if reply.result.is_some() && reply.complete_result().is_none() {
        // Asking for the missing input is an answer too.
    } else if is_unknown_prompt(reply, &params["name"]) {
        require_invalid_params(reply, &rules::PROMPTS_INVALID, "an unknown prompt", out);
    } else if arguments.is_some_and(|arguments| arguments.iter().any(is_left_out)) {
        require_invalid_params(reply, &rules::PROMPTS_INVALID, "a required argument left out", out);
    }
}

fn judge_completion(reply: &Reply<'_>, out: &mut Verdicts) {
    if reply.error.is_some() && is_unknown_prompt(reply, &reply.call.params()["ref"]["name"]) {
        require_invalid_params(reply, &rules::COMPLETION_INVALID_REF, "an unknown prompt", out);
    }
}

fn judge_resource(reply: &Reply<'_>, channel: &Channel, out: &mut Verdicts) {
    let (Some(uri), Some(offer)) = (reply.call.target(), reply.offer()) else {
        return;
    };
    if offer.resources.iter().any(|resource| resource["uri"] == uri) {
        let is_lost = reply.code() == Some(RESOURCE_NOT_FOUND)
            || reply.error_says(&["not found", "unknown resource"]);
        if !channel.memory.lists_changed {
            out.require(&rules::RESOURCES_LISTED_READABLE, !is_lost, || {
                Breach::new("not found", format!("it is listed, yet {}", reply.summary()))
            });
        }
        return;
    }
    let may_expand_to_uri = |template: &Value| {
        let fixed_start = template["uriTemplate"].as_str().and_then(|text| text.split('{').next());
        fixed_start.is_some_and(|start| uri.starts_with(start))
    };
    // A path in the fixture may hold our name too, so only these words mark a URI as made up.
    let is_made_up =
        uri.contains("lockstep-missing") || names::is_made_up(&uri.replace("lockstep", ""));
    // What is no URI is malformed rather than missing.
    let is_uri = uri.contains(':') && uri.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_made_up || !is_uri || offer.templates.iter().any(may_expand_to_uri) {
        return;
    }
    let breach = || {
        let outcome =
            if reply.result.is_some() { "got empty contents".to_owned() } else { reply.outcome() };
        Breach::new(reply.cause(), format!("reading the missing resource {} {outcome}", quote(uri)))
    };
    let is_empty =
        reply.result.is_some_and(|result| result["contents"].as_array().is_some_and(Vec::is_empty));
    match reply.code() {
        Some(INVALID_PARAMS) if reply.call.is_modern() => out.held(&rules::RESOURCES_MISSING_ERROR),
        Some(INVALID_PARAMS | RESOURCE_NOT_FOUND) => out.held(&rules::RESOURCES_NOT_FOUND),
        None if !is_empty => {}
        // Permissions are to be checked first, so the server need not have looked for it.
        _ if reply.error_says(&["denied", "forbidden", "permission", "not allowed"]) => {}
        _ if reply.call.is_modern() => {
            out.broke(&rules::RESOURCES_MISSING_ERROR, breach().allowing("error -32602"))
        }
        _ => out.broke(&rules::RESOURCES_NOT_FOUND, breach().allowing("error -32002 or -32602")),
    }
}
