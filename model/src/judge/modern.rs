//! Which requests 2026-07-28 has served or refused, and with which code and status.

use super::declined::{self, DECLINED};
use super::errors::OTHER_FLAW;
use super::modern_results;
use super::reply::Reply;
use crate::Excuse;
use crate::call::Form;
use crate::channel::Channel;
use crate::client::mirror;
use crate::lifecycle::Input;
use crate::names::{self, *};
use crate::shapes;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

const LIST_UNAVAILABLE: Excuse = Excuse {
    key: "list-unavailable",
    reason: "A list was never served, with an error that may mean a missing backend or permission.",
};

/// A reason for which a request has to be refused.
struct Ground {
    rule: &'static Rule,
    code: i64,
    /// Tells grounds of one rule apart.
    kind: &'static str,
    what: String,
}

pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    if reply.call.input.is_initialize() {
        return;
    }
    if reply.is_decisive {
        let grounds = grounds(reply);
        match grounds.as_slice() {
            [] => judge_served(reply, channel, out),
            _ => judge_refused(reply, &grounds, out),
        }
    }
    if let Some(code) = reply.code() {
        judge_code(reply, code, out);
    }
    if let Some(result) = reply.result.filter(|result| {
        result.is_object() && reply.call.input == Input::Modern && !reply.call.ambiguous
    }) {
        modern_results::judge(reply, result, channel, out);
    }
}

fn grounds(reply: &Reply<'_>) -> Vec<Ground> {
    let call = reply.call;
    let ground = |rule, code, kind, what: String| Ground { rule, code, kind, what };
    let mut grounds = Vec::new();
    if let Some(header) = call.mismatch {
        let or_else = if header == "Mcp-Param" { ", or is not encoded as it must be," } else { "" };
        let what = format!("a request whose {header} header does not match its body{or_else}");
        grounds.push(ground(&rules::HTTP_HEADER_MISMATCH, HEADER_MISMATCH, header, what));
    }
    if let Some(missing) =
        [META_VERSION, META_CAPABILITIES].into_iter().find(|key| call.meta(key).is_none())
    {
        grounds.push(ground(
            &rules::META_REQUIRED,
            INVALID_PARAMS,
            "",
            format!("a request without {missing}"),
        ));
    }
    if let Some(version) =
        call.meta(META_VERSION).filter(|version| *version != Revision::MODERN.as_str())
    {
        let what = format!("a request for the unknown version {}", quote(version));
        grounds.push(ground(&rules::VERSION_UNSUPPORTED_ERROR, UNSUPPORTED_VERSION, "", what));
    }
    grounds
}

fn judge_refused(reply: &Reply<'_>, grounds: &[Ground], out: &mut Verdicts) {
    if let Some(ground) = grounds.iter().find(|ground| Some(ground.code) == reply.code()) {
        return out.held(ground.rule);
    }
    let Some(ground) = grounds.first() else {
        return;
    };
    if reply.result.is_none() && has_other_ground(reply) {
        return out.excuse(OTHER_FLAW);
    }
    if declined::may_be_busy(reply) {
        return out.excuse(DECLINED);
    }
    let summary = format!("{} {}", ground.what, reply.outcome());
    let allowed = format!("error {}", ground.code);
    if reply.result.is_none() && reply.error.is_none() {
        out.broke(
            &rules::HTTP_ERROR_BODY,
            Breach::new("no JSON-RPC error", summary).allowing(allowed),
        );
    } else {
        let cause = format!("{} {}", reply.cause(), ground.kind);
        out.broke(ground.rule, Breach::new(cause.trim_end(), summary).allowing(allowed));
    }
}

/// Whether something else about the request explains the refusal. A server checks in any order.
fn has_other_ground(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let header_is_legacy =
        call.mismatch == Some(mirror::VERSION_MIRROR) && !reply.facts.is_modern_only();
    match reply.code() {
        _ if header_is_legacy => true,
        Some(METHOD_NOT_FOUND) => {
            call.method() != "server/discover"
                && reply.offer().is_none_or(|offer| !offer.listed.contains(call.method()))
        }
        Some(INVALID_PARAMS) => {
            call.form == Form::BadParams
                || call.target().is_some()
                || call.params().get("cursor").is_some()
        }
        // The header names a version that the body lacks, or one that no header can carry.
        Some(HEADER_MISMATCH) => {
            reply.status.is_some()
                && call.meta(META_VERSION).and_then(Value::as_str).is_none_or(|version| {
                    version.is_empty() || !version.bytes().all(|b| b.is_ascii_graphic())
                })
        }
        Some(UNSUPPORTED_VERSION) => call.mismatch == Some(mirror::VERSION_MIRROR),
        _ => false,
    }
}

fn judge_served(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let is_bare = call.params().as_object().is_some_and(|params| params.len() == 1);
    let was_listed = reply.facts.offers.values().any(|offer| offer.listed.contains(call.method()));
    let rule = match call.method() {
        _ if !reply.reached_feature || call.form != Form::Legal || !is_bare => return,
        "server/discover" => &rules::DISCOVER_IMPLEMENTED,
        "tools/list" | "prompts/list" | "resources/list"
            if reply.code() == Some(UNSUPPORTED_VERSION) =>
        {
            &rules::DISCOVER_VERSIONS_WORK
        }
        "tools/list" | "prompts/list" | "resources/list" => &rules::MODERN_REQUEST_SERVED,
        _ => return,
    };
    if reply.result.is_some() {
        out.held(rule);
        if call.method() == "tools/list" {
            out.held(&rules::DISCOVER_VERSIONS_WORK);
        }
    } else if declined::code(reply).is_some() && !was_listed && call.method() != "server/discover" {
        out.leave_unverified(rule, LIST_UNAVAILABLE);
    } else if let Some(rule) = channel.memory.declined.weigh_refusal(reply, rule, out) {
        out.broke(rule, Breach::new("refused", reply.summary()).allowing("a result"));
    }
}

fn judge_code(reply: &Reply<'_>, code: i64, out: &mut Verdicts) {
    if !reply.call.is_clear() {
        return;
    }
    let breach = || Breach::new(code.to_string(), reply.summary());
    let is_retired = [RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED].contains(&code);
    out.require(&rules::ERROR_RETIRED_CODE, !is_retired, breach);
    out.require(
        &rules::ERROR_RESERVED_CODE,
        is_retired || !(-32099..UNSUPPORTED_VERSION).contains(&code),
        breach,
    );
    const STANDARD: [i64; 5] =
        [PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR];
    out.require(
        &rules::ERROR_APPLICATION_CODE,
        STANDARD.contains(&code) || !(-32768..=-32100).contains(&code),
        breach,
    );
    let Some(status) = reply.status else { return };
    if code == HEADER_MISMATCH && has_sound_headers(reply) {
        let summary = format!("its headers match its body, yet {}", reply.summary());
        return out.broke(&rules::HTTP_HEADER_MISMATCH, Breach::new("false mismatch", summary));
    }
    let lacks_meta =
        reply.call.input == Input::ModernMalformed && reply.call.meta(META_CAPABILITIES).is_none();
    let (rule, due) = match code {
        HEADER_MISMATCH => (&rules::HTTP_HEADER_MISMATCH, 400),
        MISSING_CAPABILITY | UNSUPPORTED_VERSION => (&rules::HTTP_MODERN_STATUS, 400),
        INVALID_PARAMS if lacks_meta => (&rules::HTTP_MODERN_STATUS, 400),
        METHOD_NOT_FOUND if names::is_made_up(reply.call.method()) => {
            (&rules::HTTP_MODERN_STATUS, 404)
        }
        _ => return,
    };
    out.held(&rules::HTTP_ERROR_BODY);
    out.require(rule, status == due, || {
        let summary = format!("error {code} for {} came with HTTP {status}", reply.call.name());
        Breach::new(format!("status not {due}"), summary).allowing(format!("HTTP {due}"))
    });
}

/// Only text is certain to mean in a header what it means in the body.
fn has_sound_headers(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let mirrors_only_text = || {
        let mut tools = reply.offer().into_iter().flat_map(|offer| offer.tools.iter());
        let tool = tools.find(|tool| tool["name"] == call.params()["name"]);
        let mut arguments = call.params()["arguments"].as_object().into_iter().flatten();
        tool.is_some_and(|tool| {
            mirror::parameters(&tool["inputSchema"]).iter().all(|it| it.schema["type"] == "string")
        }) && arguments.all(|(_, value)| value.is_string() || value.is_null())
    };
    reply.reached_feature
        && call.form == Form::Legal
        && !call.illegal
        && shapes::of_client(Revision::MODERN, call.method()).is_some()
        && (call.method() != "tools/call" || mirrors_only_text())
}
