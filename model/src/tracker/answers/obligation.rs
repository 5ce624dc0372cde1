//! Decides whether a request had to be served or refused, and under which rule.

use crate::shapes;
use crate::tracker::lifecycle::{Duty, Input};
use crate::tracker::observation::{DECLINED, Obligation, Reply};
use crate::tracker::state::{Call, Form, Kind};
use crate::verdicts::Excuse;
use crate::wire::Offer;
use crate::wire::names::UNSUPPORTED_VERSION;
use mcp_lockstep_spec::{Level, Revision, Rule, rules};
use std::collections::BTreeSet;

const REQUIRED_CAPABILITY: Excuse = Excuse {
    key: "client-capability-required",
    reason: "The server refused a handshake that declared fewer client capabilities than one \
             that it accepted.",
};
const NOT_KNOWN_TO_SERVE: Excuse = Excuse {
    key: "not-known-to-serve",
    reason: "The server refused a request of a kind that it was never seen to serve, or one whose \
             params may be the reason.",
};
const AFTER_ILLEGAL_STEP: Excuse = Excuse {
    key: "refused-after-illegal-step",
    reason: "The server refused a request after a step of ours that may have changed its state.",
};

const LIST_UNAVAILABLE: Excuse = Excuse {
    key: "list-unavailable",
    reason: "A list was never served, with an error that may mean a missing backend or permission.",
};

/// How the server has declined requests on one channel.
#[derive(Default)]
pub struct Refusals {
    /// A request other than `initialize` has been served, so a quota may have been used up.
    has_served: bool,
    /// The codes that a faultless request got.
    general_codes: BTreeSet<i64>,
}

impl Refusals {
    /// Whether the server is known to give the reply's error code to any request.
    pub fn is_general(&self, reply: &Reply<'_>) -> bool {
        reply.declining_code().is_some_and(|code| self.general_codes.contains(&code))
    }

    /// Declining breaks no MUST. It is still a server that has stopped serving if it admits to an
    /// internal error, or declines before it has had any work. Confirmation then shows whether
    /// that repeats.
    pub fn set_obligation(&mut self, reply: &mut Reply<'_>) {
        reply.obligation = match reply.call.input {
            _ if !reply.is_decisive() => Obligation::None,
            input if input.is_modern() => in_modern_era(reply),
            _ => in_handshake_era(reply),
        };
        if reply.result.is_some() {
            self.has_served |= !reply.call.input.is_initialize();
        } else if let (Obligation::Serve(rule), Some(code)) =
            (reply.obligation, reply.declining_code())
        {
            self.general_codes.insert(code);
            reply.has_general_code = true;
            if reply.has_own_code() && (self.has_served || reply.may_be_busy()) {
                reply.obligation = Obligation::Waived(DECLINED);
            } else if rule.level == Level::Must {
                reply.obligation = Obligation::Serve(&rules::LIFECYCLE_REQUEST_SERVED);
            }
        }
    }
}

fn in_handshake_era(reply: &Reply<'_>) -> Obligation {
    let call = reply.call;
    if reply.is_batch_refused() || (call.input.is_initialize() && reply.facts.is_modern_only()) {
        return Obligation::None;
    }
    match reply.channel.duty(call, reply.facts) {
        Duty::Serve(rule) if is_known_to_serve(reply) => match reply.result {
            Some(_) => Obligation::Serve(rule),
            None => of_refused(reply, rule),
        },
        // The features for these know which errors are right.
        Duty::Serve(_) if call.target().is_some() || call.form != Form::Legal => Obligation::None,
        Duty::Serve(_) if reply.result.is_none() && is_specified(call) => {
            Obligation::Waived(NOT_KNOWN_TO_SERVE)
        }
        Duty::Refuse(rule) => Obligation::Refuse(rule),
        Duty::Serve(_) | Duty::Either => Obligation::None,
    }
}

/// For a request that the table's `rule` wants served, and that was refused.
fn of_refused(reply: &Reply<'_>, rule: &'static Rule) -> Obligation {
    let (call, channel) = (reply.call, reply.channel);
    let may_need_more = |offer: &Offer| {
        call.input == Input::Initialize
            && !offer.is_open_to_client_with(&call.params()["capabilities"])
    };
    // Accepting a second `initialize` is the finding, and may have changed anything.
    let was_reopened = channel.handshakes > 1 && channel.kind != Kind::Sessionless;
    if reply.offer.is_some_and(may_need_more) {
        Obligation::Waived(REQUIRED_CAPABILITY)
    } else if was_reopened
        || (channel.had_illegal_input && rule.id == rules::LIFECYCLE_EARLY_PING.id)
    {
        Obligation::Waived(AFTER_ILLEGAL_STEP)
    } else if channel.had_illegal_input {
        Obligation::Serve(&rules::LIFECYCLE_STATE_KEPT)
    } else {
        Obligation::Serve(rule)
    }
}

fn in_modern_era(reply: &Reply<'_>) -> Obligation {
    let call = reply.call;
    let rule = match call.method() {
        "server/discover" => &rules::DISCOVER_IMPLEMENTED,
        "tools/list" | "prompts/list" | "resources/list" => match reply.code {
            Some(UNSUPPORTED_VERSION) => &rules::DISCOVER_VERSIONS_WORK,
            _ => &rules::MODERN_REQUEST_SERVED,
        },
        _ => return Obligation::None,
    };
    let is_bare = call.params().as_object().is_some_and(|params| params.len() == 1);
    let was_listed = || reply.facts.offers.values().any(|it| it.listed.contains(call.method()));
    if !reply.reached_handler || call.form != Form::Legal || !is_bare {
        Obligation::None
    } else if reply.result.is_none()
        && reply.declining_code().is_some()
        && call.method() != "server/discover"
        && !was_listed()
    {
        Obligation::Unverified(rule, LIST_UNAVAILABLE)
    } else {
        Obligation::Serve(rule)
    }
}

/// Whether this is a request of the handshake era that the server is known to serve.
pub fn is_known_to_serve(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let is_bare = || call.params().as_object().is_none_or(|it| it.keys().all(|key| key == "_meta"));
    call.form == Form::Legal
        && match call.input {
            Input::Initialize => call.asked_revision().is_some_and(|it| reply.facts.serves(it)),
            Input::Ping => {
                is_bare() && (reply.channel.kind == Kind::Pipe || !call.phases.may_be_unopened())
            }
            _ => reply.offer.is_some_and(|offer| offer.listed.contains(call.method())) && is_bare(),
        }
}

fn is_specified(call: &Call) -> bool {
    let revision = call.revision.unwrap_or(Revision::LATEST_LEGACY);
    shapes::of_client(revision, call.method()).is_some()
}
