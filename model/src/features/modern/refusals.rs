//! Which requests 2026-07-28 has refused, and with which code and status.

use crate::shapes;
use crate::tracker::lifecycle::Input;
use crate::tracker::{DECLINED, Form, OTHER_FLAW, Reply};
use crate::verdicts::{Breach, SharedCause, Verdicts, frozen_keys};
use crate::wire::names::{
    self, HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, META_CAPABILITIES,
    META_VERSION, METHOD_NOT_FOUND, MISSING_CAPABILITY, PARSE_ERROR, RESOURCE_NOT_FOUND,
    UNSUPPORTED_VERSION, URL_ELICITATION_REQUIRED,
};
use crate::wire::{mirrored_headers, quote};
use mcp_lockstep_spec::{Revision, Rule, rules};
use serde_json::Value;

frozen_keys! {
    enum Cause {
        FalseMismatch = "false mismatch",
        /// The outcome of a request with this mismatched header.
        Mismatched { outcome: SharedCause, header: &'static str } = "{outcome} {header}",
        ForbiddenCode { code: i64 } = "{code}",
        WrongStatus { due: u16 } = "status not {due}",
    }
}

/// A reason for which a request has to be refused.
struct Ground {
    rule: &'static Rule,
    code: i64,
    what: String,
}

pub fn check(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    // Most requests are complete and current, and so have no ground to be refused.
    if reply.is_decisive() && (reply.call.input != Input::Modern || reply.call.mismatch.is_some()) {
        check_refused(reply, &grounds(reply), out);
    }
    if let Some(code) = reply.code {
        check_code(reply, code, out);
    }
}

fn grounds(reply: &Reply<'_>) -> Vec<Ground> {
    let call = reply.call;
    let ground = |rule, code, what: String| Ground { rule, code, what };
    let mut grounds = Vec::new();
    if let Some(header) = call.mismatch {
        let or_else = if header == "Mcp-Param" { ", or is not encoded as it must be," } else { "" };
        let what = format!("a request whose {header} header does not match its body{or_else}");
        grounds.push(ground(&rules::HTTP_HEADER_MISMATCH, HEADER_MISMATCH, what));
    }
    if let Some(missing) =
        [META_VERSION, META_CAPABILITIES].into_iter().find(|key| call.meta(key).is_none())
    {
        grounds.push(ground(
            &rules::META_REQUIRED,
            INVALID_PARAMS,
            format!("a request without {missing}"),
        ));
    }
    if let Some(version) =
        call.meta(META_VERSION).filter(|version| *version != Revision::MODERN.as_str())
    {
        let what = format!("a request for the unknown version {}", quote(version));
        grounds.push(ground(&rules::VERSION_UNSUPPORTED_ERROR, UNSUPPORTED_VERSION, what));
    }
    grounds
}

fn check_refused(reply: &Reply<'_>, grounds: &[Ground], out: &mut Verdicts<'_>) {
    if let Some(ground) = grounds.iter().find(|ground| Some(ground.code) == reply.code) {
        return out.held(ground.rule);
    }
    let Some(ground) = grounds.first() else {
        return;
    };
    if reply.result.is_none() && has_other_ground(reply) {
        return out.excuse(OTHER_FLAW);
    }
    if reply.may_be_busy() {
        return out.excuse(DECLINED);
    }
    let summary = format!("{} {}", ground.what, reply.outcome());
    let allowed = format!("error {}", ground.code);
    let (rule, breach) = if reply.result.is_none() && reply.error.is_none() {
        (&rules::HTTP_ERROR_BODY, Breach::new(SharedCause::NoJsonRpcError, summary))
    } else if let Some(header) = reply.call.mismatch {
        (ground.rule, Breach::new(Cause::Mismatched { outcome: reply.cause(), header }, summary))
    } else {
        (ground.rule, Breach::new(reply.cause(), summary))
    };
    out.broke(rule, breach.allowing(allowed));
}

/// Whether something else about the request explains the refusal. A server checks in any order.
fn has_other_ground(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let header_is_legacy =
        call.mismatch == Some(mirrored_headers::VERSION_MIRROR) && !reply.facts.is_modern_only();
    match reply.code {
        _ if header_is_legacy => true,
        Some(METHOD_NOT_FOUND) => {
            call.method() != "server/discover"
                && reply.offer.is_none_or(|offer| !offer.listed.contains(call.method()))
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
        Some(UNSUPPORTED_VERSION) => call.mismatch == Some(mirrored_headers::VERSION_MIRROR),
        _ => false,
    }
}

fn check_code(reply: &Reply<'_>, code: i64, out: &mut Verdicts<'_>) {
    if !reply.call.is_clear() {
        return;
    }
    let breach = || Breach::new(Cause::ForbiddenCode { code }, reply.summary());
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
        let summary = format!("{}, though its headers match its body", reply.summary());
        return out.broke(&rules::HTTP_HEADER_MISMATCH, Breach::new(Cause::FalseMismatch, summary));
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
        Breach::new(Cause::WrongStatus { due }, summary).allowing(format!("HTTP {due}"))
    });
}

/// Whether the headers match the body beyond doubt. That is certain only for mirrored strings.
fn has_sound_headers(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let mirrors_only_text = || {
        let mut tools = reply.offer.into_iter().flat_map(|offer| offer.tools.iter());
        let tool = tools.find(|tool| tool["name"] == call.params()["name"]);
        let mut arguments = call.params()["arguments"].as_object().into_iter().flatten();
        tool.is_some_and(|tool| {
            mirrored_headers::parameters(&tool["inputSchema"])
                .iter()
                .all(|it| it.schema["type"] == "string")
        }) && arguments.all(|(_, value)| value.is_string() || value.is_null())
    };
    reply.reached_handler
        && call.form == Form::Legal
        && !call.illegal
        && shapes::of_client(Revision::MODERN, call.method()).is_some()
        && (call.method() != "tools/call" || mirrors_only_text())
}
