//! The errors for an unknown method, an unknown log level or malformed params, and the methods that
//! a declared capability promises.

use super::Feature;
use crate::shapes;
use crate::tracker::{Form, History, OTHER_FLAW, Observation, Reply};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::{
    self, HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, META_LOG_LEVEL, METHOD_NOT_FOUND,
    PARSE_ERROR, RESOURCE_NOT_FOUND,
};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

const BAD_PARAMS_SERVED: Excuse = Excuse {
    key: "bad-params-served",
    reason: "The server gave a result for params that break the method's schema, as it may.",
};
const UNDECLARED_LOGGING: Excuse = Excuse {
    key: "logging-not-offered",
    reason: "An unknown log level was sent to a server that does not offer logging.",
};

frozen_keys! {
    enum Cause {
        PromisedUnserved { method: String } = "{method}",
    }
}

pub struct RequestErrors;

impl Feature for RequestErrors {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        if let Observation::Answered(reply) = *seen
            && reply.reached_handler
        {
            check(reply, out);
        }
    }
}

fn check(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let call = reply.call;
    if names::is_made_up(call.method()) {
        return check_unknown_method(reply, out);
    }
    let declared = reply.capabilities.unwrap_or(&Value::Null);
    let level = match call.method() {
        "logging/setLevel" => call.params().get("level"),
        _ if call.is_modern() => call.meta(META_LOG_LEVEL),
        _ => None,
    };
    let is_unserved = reply.code == Some(METHOD_NOT_FOUND);
    if level.is_some_and(|level| level.is_string() && names::log_severity(level).is_none()) {
        if !declared["logging"].is_null() && !is_unserved {
            reply.require_invalid_params(
                &rules::LOGGING_INVALID_LEVEL,
                "an unknown log level",
                out,
            );
        } else if reply.result.is_some() {
            out.excuse(UNDECLARED_LOGGING);
        }
    } else if call.form == Form::BadParams {
        check_bad_params(reply, out);
    } else if is_promised(call.method(), declared) {
        out.require(&rules::CAPABILITY_DECLARED_UNSERVED, !is_unserved, || {
            let summary = format!("{}, though the server declares its capability", reply.summary());
            Breach::new(Cause::PromisedUnserved { method: call.method().to_owned() }, summary)
        });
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

fn check_unknown_method(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let summary = || format!("an unknown method {}", reply.outcome());
    if reply.call.is_modern() && reply.result.is_none() && reply.error.is_none() {
        return out.broke(
            &rules::HTTP_ERROR_BODY,
            Breach::new(SharedCause::NoJsonRpcError, summary()).allowing("error -32601"),
        );
    }
    // A bare status is judged with the transport, and an odd id or _meta may earn its own error.
    if reply.result.is_none() && (reply.error.is_none() || !is_plain(reply)) {
        return out.excuse(OTHER_FLAW);
    }
    let (general, on_http) = (&rules::JSONRPC_METHOD_NOT_FOUND, &rules::HTTP_METHOD_NOT_FOUND);
    if reply.code == Some(METHOD_NOT_FOUND) {
        out.held(general);
        return out.held(on_http);
    }
    let is_must = out.revision_for(on_http).is_some() && !reply.may_be_busy();
    let breach = Breach::new(reply.cause(), summary()).allowing("error -32601");
    out.broke(if is_must { on_http } else { general }, breach);
}

fn is_plain(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let as_discovery = shapes::of_client(Revision::MODERN, "server/discover");
    !call.is_modern() || as_discovery.is_some_and(|schema| schema.is_valid(call.params()))
}

fn check_bad_params(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let method = reply.call.method();
    let is_implemented = matches!(method, "ping" | "server/discover")
        || reply.offer.is_some_and(|offer| {
            offer.listed.contains(method) || (method == "tools/call" && !offer.tools.is_empty())
        });
    let is_wrong = match reply.code {
        None if reply.result.is_some() => return out.excuse(BAD_PARAMS_SERVED),
        None => return,
        Some(RESOURCE_NOT_FOUND | HEADER_MISMATCH) => return out.excuse(OTHER_FLAW),
        Some(METHOD_NOT_FOUND) if !is_implemented => return out.excuse(OTHER_FLAW),
        Some(code) => ![INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR].contains(&code),
    };
    out.require(&rules::JSONRPC_INVALID_PARAMS, !is_wrong, || {
        Breach::new(SharedCause::WrongCode, reply.summary()).allowing("error -32602")
    });
}
