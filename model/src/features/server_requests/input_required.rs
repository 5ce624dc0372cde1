//! A 2026-07-28 result that asks the client for more input.

use super::params;
use crate::tracker::Reply;
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::names::{self, META_CAPABILITIES};
use crate::wire::quote;
use crate::{lenient, shapes};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

frozen_keys! {
    enum Cause {
        WrongMethod = "wrong method",
        Empty = "empty",
        RepeatedKey = "repeated",
        Undeclared = "undeclared",
    }
}

pub fn check(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    if let Some(result) = reply.modern_result()
        && result["resultType"] == "input_required"
        && shapes::of_client(Revision::MODERN, reply.call.method()).is_some()
    {
        check_input_required(reply, result, out);
    }
}

fn check_input_required(reply: &Reply<'_>, result: &Value, out: &mut Verdicts<'_>) {
    let method = reply.call.method();
    let breach = if names::target_member(method).is_none() {
        Some(Breach::new(Cause::WrongMethod, format!("{method} was answered with input_required")))
    } else if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
        Some(Breach::new(
            Cause::Empty,
            format!(
                "input_required for {} has neither inputRequests nor requestState",
                reply.call.name()
            ),
        ))
    } else {
        None
    };
    out.check(&rules::MRTR_INPUT_REQUIRED, breach);
    // In a batch, which this revision does not have, there is no single result to look at.
    let answer = reply.call.answer.as_ref().filter(|(message, _)| !message.is_batch());
    if let Some((message, _)) = answer.filter(|_| result["inputRequests"].is_object()) {
        let repeated = lenient::repeated_key(message.bytes(), &["result", "inputRequests"]);
        let breach = repeated.map(|key| {
            let (name, key) = (reply.call.name(), quote(format_args!("{key:?}")));
            Breach::new(
                Cause::RepeatedKey,
                format!("the inputRequests for {name} have the key {key} twice"),
            )
        });
        out.check(&rules::MRTR_UNIQUE_KEYS, breach);
    }
    let declared = reply.call.meta(META_CAPABILITIES).unwrap_or(&Value::Null);
    for request in
        result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values())
    {
        params::check(request, std::slice::from_ref(declared), out);
        let missing = params::undeclared_capability(request, declared, Revision::MODERN);
        out.check(
            &rules::MRTR_CAPABILITY,
            missing.map(|missing| {
                Breach::new(
                    Cause::Undeclared,
                    format!(
                        "{} asks for {missing}, which the request did not declare",
                        reply.call.name()
                    ),
                )
            }),
        );
    }
}
