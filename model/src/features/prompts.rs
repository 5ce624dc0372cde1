//! Requests for a prompt that does not exist, or without an argument that it requires.

use super::Feature;
use crate::tracker::{History, NO_CURRENT_LISTING, Observation, Presence, Reply};
use crate::verdicts::Verdicts;
use crate::wire::names::INVALID_PARAMS;
use mcp_lockstep_spec::rules;
use serde_json::Value;

pub struct Prompts;

impl Feature for Prompts {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        let Observation::Answered(reply) = *seen else { return };
        if reply.is_handled("prompts/get") {
            check_prompt(reply, out);
        } else if reply.is_handled("completion/complete") {
            check_completion(reply, out);
        }
    }
}

fn check_prompt(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let (params, rule) = (reply.call.params(), &rules::PROMPTS_INVALID);
    // Asking for the missing input is an answer too.
    if reply.result.is_some() && reply.complete_result().is_none() {
        return;
    }
    let name = reply.call.target().unwrap_or_default();
    let mut prompts = reply.offer.into_iter().flat_map(|offer| offer.prompts.iter());
    let prompt = prompts.find(|prompt| prompt["name"] == name);
    let mut arguments = prompt.and_then(|it| it["arguments"].as_array()).into_iter().flatten();
    let is_left_out = |argument: &Value| {
        argument["required"] == true
            && argument["name"].as_str().is_some_and(|name| params["arguments"].get(name).is_none())
    };
    match reply.presence("prompts/list", name) {
        Presence::Absent => reply.require_invalid_params(rule, "an unknown prompt", out),
        Presence::Listed if arguments.any(is_left_out) => {
            reply.require_invalid_params(rule, "a required argument left out", out)
        }
        Presence::InDoubt if reply.code != Some(INVALID_PARAMS) => out.excuse(NO_CURRENT_LISTING),
        _ => {}
    }
}

fn check_completion(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let reference = &reply.call.params()["ref"];
    let name = reference["name"].as_str().filter(|_| reference["type"] == "ref/prompt");
    let Some(name) = name.filter(|_| reply.error.is_some()) else {
        return;
    };
    match reply.presence("prompts/list", name) {
        Presence::Absent => {
            reply.require_invalid_params(&rules::COMPLETION_INVALID_REF, "an unknown prompt", out)
        }
        Presence::InDoubt if reply.code != Some(INVALID_PARAMS) => out.excuse(NO_CURRENT_LISTING),
        _ => {}
    }
}
