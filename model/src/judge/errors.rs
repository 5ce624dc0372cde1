//! Which requests must be refused, and with which code.

use super::listings::{self, NO_CURRENT_LISTING, Presence};
use super::reply::{Reply, WRONG_CODE};
use super::{declined, resources};
use crate::Excuse;
use crate::call::Form;
use crate::channel::Channel;
use crate::lifecycle::Phase;
use crate::names::{self, *};
use crate::shapes;
use crate::verdicts::{Breach, Verdicts};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

pub const OTHER_FLAW: Excuse = Excuse {
    key: "refused-for-another-flaw",
    reason: "A request had more than one flaw, and the server may check them in any order.",
};
const BAD_PARAMS_SERVED: Excuse = Excuse {
    key: "bad-params-served",
    reason: "The server gave a result for params that break the method's schema, as it may.",
};
const UNDECLARED_LOGGING: Excuse = Excuse {
    key: "logging-not-offered",
    reason: "An unknown log level was sent to a server that does not offer logging.",
};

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

/// Batches and invalid requests.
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
        } else if reply.result.is_some() {
            out.excuse(UNDECLARED_LOGGING);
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
            "prompts/get" => judge_prompt(reply, channel, out),
            "resources/read" => resources::judge(reply, channel, out),
            "completion/complete" => judge_completion(reply, channel, out),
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
    if reply.result.is_none() && (reply.error.is_none() || !is_plain(reply)) {
        return out.excuse(OTHER_FLAW);
    }
    let (general, on_http) = (&rules::JSONRPC_METHOD_NOT_FOUND, &rules::HTTP_METHOD_NOT_FOUND);
    if reply.code() == Some(METHOD_NOT_FOUND) {
        out.held(general);
        return out.held(on_http);
    }
    let is_must = out.revision_for(on_http).is_some() && !declined::may_be_busy(reply);
    let breach = Breach::new(reply.cause(), summary()).allowing("error -32601");
    out.broke(if is_must { on_http } else { general }, breach);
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
        None if reply.result.is_some() => return out.excuse(BAD_PARAMS_SERVED),
        None => return,
        Some(RESOURCE_NOT_FOUND | HEADER_MISMATCH) => return out.excuse(OTHER_FLAW),
        Some(METHOD_NOT_FOUND) if !is_implemented => return out.excuse(OTHER_FLAW),
        Some(code) => ![INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR].contains(&code),
    };
    out.require(&rules::JSONRPC_INVALID_PARAMS, !is_wrong, || {
        Breach::new(WRONG_CODE, reply.summary()).allowing("error -32602")
    });
}

fn judge_prompt(reply: &Reply<'_>, channel: &Channel, out: &mut Verdicts) {
    let (params, rule) = (reply.call.params(), &rules::PROMPTS_INVALID);
    // Asking for the missing input is an answer too.
    if reply.result.is_some() && reply.complete_result().is_none() {
        return;
    }
    let name = reply.call.target().unwrap_or_default();
    let mut prompts = reply.offer().into_iter().flat_map(|offer| offer.prompts.iter());
    let prompt = prompts.find(|prompt| prompt["name"] == name);
    let mut arguments = prompt.and_then(|it| it["arguments"].as_array()).into_iter().flatten();
    let is_left_out = |argument: &Value| {
        argument["required"] == true
            && argument["name"].as_str().is_some_and(|name| params["arguments"].get(name).is_none())
    };
    match listings::presence(reply, channel, "prompts/list", name) {
        Presence::Absent => require_invalid_params(reply, rule, "an unknown prompt", out),
        Presence::Listed if arguments.any(is_left_out) => {
            require_invalid_params(reply, rule, "a required argument left out", out)
        }
        Presence::InDoubt if reply.code() != Some(INVALID_PARAMS) => out.excuse(NO_CURRENT_LISTING),
        _ => {}
    }
}

fn judge_completion(reply: &Reply<'_>, channel: &Channel, out: &mut Verdicts) {
    let reference = &reply.call.params()["ref"];
    let name = reference["name"].as_str().filter(|_| reference["type"] == "ref/prompt");
    let Some(name) = name.filter(|_| reply.error.is_some()) else {
        return;
    };
    match listings::presence(reply, channel, "prompts/list", name) {
        Presence::Absent => {
            require_invalid_params(reply, &rules::COMPLETION_INVALID_REF, "an unknown prompt", out)
        }
        Presence::InDoubt if reply.code() != Some(INVALID_PARAMS) => out.excuse(NO_CURRENT_LISTING),
        _ => {}
    }
}
