//! The canonical form of each kind of step, so that repros of one cause end up the same.

use super::TrackedStep;
use crate::script::{Action, Frame};
use mcp_lockstep_model::Credential;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};
use std::collections::HashMap;

pub(super) const UNKNOWN_VERSION: &str = "1999-01-01";

/// A request with one invalid byte and no other fault, so that a fixed server can answer it.
const NOT_UTF8: &[u8] =
    b"{\"jsonrpc\":\"2.0\",\"id\":100,\"method\":\"ping\",\"params\":{\"x\":\"\xff\"}}";

/// Whether it sends bytes that are not UTF-8, other than [`NOT_UTF8`].
pub(super) fn has_other_invalid_utf8(step: &TrackedStep) -> bool {
    matches!(&step.action, Action::Raw(bytes) if bytes != NOT_UTF8 && str::from_utf8(bytes).is_err())
}

pub(super) fn with_canonical_invalid_utf8(step: &TrackedStep) -> TrackedStep {
    if has_other_invalid_utf8(step) && !step.is_frozen() {
        step.edited(|step| step.action = Action::Raw(NOT_UTF8.to_vec()))
    } else {
        step.clone()
    }
}

fn initialize_params(version: &str) -> Value {
    let client = json!({"name": "c", "version": "1"});
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client})
}

pub(super) fn is_canonical_initialize(step: &TrackedStep) -> bool {
    let canonical = step.initialize_version().map(initialize_params);
    canonical.is_some() && step.at("/params") == canonical.as_ref()
}

/// The step as a canonical `initialize`, under its own id and options.
pub(super) fn initialize(step: &TrackedStep, version: &str) -> TrackedStep {
    request(step, "initialize", Some(initialize_params(version)))
}

/// The step as a request that every server of its era serves.
pub(super) fn simplest_request(step: &TrackedStep) -> TrackedStep {
    match step.at("/params/_meta").and_then(|m| m.get(META_VERSION)) {
        Some(version) => {
            let meta = json!({META_VERSION: version, META_CAPABILITIES: {}});
            request(step, "server/discover", Some(json!({"_meta": meta})))
        }
        None => request(step, "ping", None),
    }
}

fn request(step: &TrackedStep, method: &str, params: Option<Value>) -> TrackedStep {
    let mut request = json!({"jsonrpc": "2.0", "id": step.request_id(), "method": method});
    if let Some(params) = params {
        request["params"] = params;
    }
    step.sending(request).edited(|step| step.poll = false)
}

pub(super) fn versions_named(step: &TrackedStep) -> impl Iterator<Item = &str> {
    let inline = step.at("/params/_meta").and_then(|m| m.get(META_VERSION));
    let named = [step.at("/params/protocolVersion"), inline];
    named.into_iter().flatten().filter_map(Value::as_str)
}

/// The versions that may stand in for `version`, simplest first.
pub(super) fn simplest_versions(version: &str, preferred: Revision) -> Vec<&'static str> {
    match Revision::parse(version) {
        None => vec![preferred.as_str(), UNKNOWN_VERSION],
        Some(revision) if revision.is_modern() => Vec::new(),
        Some(_) => {
            let older = Revision::ALL.into_iter().rev().filter(|r| *r < preferred);
            let ranked = std::iter::once(preferred).chain(older);
            ranked.map(Revision::as_str).collect()
        }
    }
}

pub(super) fn with_canonical_initialize(step: &TrackedStep) -> TrackedStep {
    match step.initialize_version() {
        Some(version) if !step.is_frozen() => initialize(step, version),
        _ => step.clone(),
    }
}

/// The same message, sent in one write and not pipelined.
pub(super) fn without_pipelining(step: &TrackedStep) -> TrackedStep {
    step.edited(|step| (step.wait, step.frame) = (true, Frame::default()))
}

pub(super) fn without_options(step: &TrackedStep) -> TrackedStep {
    without_pipelining(step).edited(|step| {
        step.headers.clear();
        step.answers.clear();
        (step.token, step.follow, step.poll) = (Credential::Configured, false, false);
    })
}

/// Gives each chosen request its number as its id. Cancellations follow the request they name.
pub(super) fn renumbered(
    steps: &[TrackedStep],
    chosen: impl Fn(&TrackedStep) -> bool,
) -> Vec<TrackedStep> {
    let mut new_ids = HashMap::new();
    let mut number = 0;
    let renumber = |step: &TrackedStep| {
        let mut renumbered = match step.cancelled_id().and_then(|id| new_ids.get(id)) {
            Some(new) => with_value(step, "/params/requestId", new),
            None => step.clone(),
        };
        for (pointer, id) in step.request_ids() {
            number += 1;
            let new = if chosen(step) { &json!(number) } else { id };
            new_ids.insert(id.clone(), new.clone());
            renumbered = with_value(&renumbered, &pointer, new);
        }
        renumbered
    };
    steps.iter().map(renumber).collect()
}

pub(super) fn with_value(step: &TrackedStep, pointer: &str, value: &Value) -> TrackedStep {
    step.edited(|step| {
        if let Action::Send(message) = &mut step.action
            && let Some(place) = message.pointer_mut(pointer)
        {
            place.clone_from(value);
        }
    })
}

/// The forms in which to try a guess: fully simplified, then with the last step (the likely cause)
/// left as it is, then unchanged.
pub(super) fn forms_of_guess(
    slice: Vec<TrackedStep>,
    preferred: Revision,
) -> Vec<Vec<TrackedStep>> {
    let Some((culprit, lead_up)) = slice.split_last() else {
        return Vec::new();
    };
    let served = |step: &TrackedStep| match step.initialize_version().map(Revision::parse) {
        Some(None) if !step.is_frozen() => initialize(step, preferred.as_str()),
        _ => with_canonical_initialize(step),
    };
    let simple = lead_up.iter().map(served).chain([with_canonical_initialize(culprit)]);
    let simple: Vec<TrackedStep> =
        simple.map(|step| without_pipelining(&with_canonical_invalid_utf8(&step))).collect();
    let careful = lead_up.iter().map(with_canonical_initialize);
    let careful: Vec<TrackedStep> = careful.chain([culprit.clone()]).collect();
    vec![
        renumbered(&simple, |_| true),
        renumbered(&careful, |step| step.request_id() != culprit.request_id()),
        slice,
    ]
}
