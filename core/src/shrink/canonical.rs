//! The canonical form of each kind of step, so that repros of one cause end up the same.

use super::Piece;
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
pub(super) fn has_other_invalid_utf8(piece: &Piece) -> bool {
    matches!(&piece.action, Action::Raw(bytes) if bytes != NOT_UTF8 && str::from_utf8(bytes).is_err())
}

pub(super) fn with_canonical_invalid_utf8(piece: &Piece) -> Piece {
    if has_other_invalid_utf8(piece) && !piece.is_frozen() {
        piece.edited(|step| step.action = Action::Raw(NOT_UTF8.to_vec()))
    } else {
        piece.clone()
    }
}

fn initialize_params(version: &str) -> Value {
    let client = json!({"name": "c", "version": "1"});
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client})
}

pub(super) fn is_canonical_initialize(piece: &Piece) -> bool {
    let canonical = piece.initialize_version().map(initialize_params);
    canonical.is_some() && piece.at("/params") == canonical.as_ref()
}

/// The piece as a canonical `initialize`, under its own id and options.
pub(super) fn initialize(piece: &Piece, version: &str) -> Piece {
    request(piece, "initialize", Some(initialize_params(version)))
}

/// The piece as a request that every server of its era serves.
pub(super) fn simplest_request(piece: &Piece) -> Piece {
    match piece.at("/params/_meta").and_then(|m| m.get(META_VERSION)) {
        Some(version) => {
            let meta = json!({META_VERSION: version, META_CAPABILITIES: {}});
            request(piece, "server/discover", Some(json!({"_meta": meta})))
        }
        None => request(piece, "ping", None),
    }
}

fn request(piece: &Piece, method: &str, params: Option<Value>) -> Piece {
    let mut request = json!({"jsonrpc": "2.0", "id": piece.request_id(), "method": method});
    if let Some(params) = params {
        request["params"] = params;
    }
    piece.sending(request)
}

pub(super) fn versions_named(piece: &Piece) -> impl Iterator<Item = &str> {
    let inline = piece.at("/params/_meta").and_then(|m| m.get(META_VERSION));
    let named = [piece.at("/params/protocolVersion"), inline];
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

pub(super) fn with_canonical_initialize(piece: &Piece) -> Piece {
    match piece.initialize_version() {
        Some(version) if !piece.is_frozen() => initialize(piece, version),
        _ => piece.clone(),
    }
}

/// The same message, sent in one write and not pipelined.
pub(super) fn without_pipelining(piece: &Piece) -> Piece {
    piece.edited(|step| (step.wait, step.frame) = (true, Frame::default()))
}

pub(super) fn without_options(piece: &Piece) -> Piece {
    without_pipelining(piece).edited(|step| {
        step.headers.clear();
        step.answers.clear();
        (step.token, step.follow) = (Credential::Configured, false);
    })
}

/// Gives each chosen request its number as its id. Cancellations follow the request they name.
pub(super) fn renumbered(steps: &[Piece], chosen: impl Fn(&Piece) -> bool) -> Vec<Piece> {
    let mut new_ids = HashMap::new();
    let mut number = 0;
    let renumber = |piece: &Piece| {
        let mut renumbered = match piece.cancelled_id().and_then(|id| new_ids.get(id)) {
            Some(new) => with_value(piece, "/params/requestId", new),
            None => piece.clone(),
        };
        for (pointer, id) in piece.request_ids() {
            number += 1;
            let new = if chosen(piece) { &json!(number) } else { id };
            new_ids.insert(id.clone(), new.clone());
            renumbered = with_value(&renumbered, &pointer, new);
        }
        renumbered
    };
    steps.iter().map(renumber).collect()
}

pub(super) fn with_value(piece: &Piece, pointer: &str, value: &Value) -> Piece {
    piece.edited(|step| {
        if let Action::Send(message) = &mut step.action
            && let Some(place) = message.pointer_mut(pointer)
        {
            place.clone_from(value);
        }
    })
}

/// The forms in which to try a guess: fully simplified, then with the last step (the likely cause)
/// left as it is, then unchanged.
pub(super) fn forms_of_guess(slice: Vec<Piece>, preferred: Revision) -> Vec<Vec<Piece>> {
    let Some((culprit, lead_up)) = slice.split_last() else {
        return Vec::new();
    };
    let served = |piece: &Piece| match piece.initialize_version().map(Revision::parse) {
        Some(None) if !piece.is_frozen() => initialize(piece, preferred.as_str()),
        _ => with_canonical_initialize(piece),
    };
    let simple = lead_up.iter().map(served).chain([with_canonical_initialize(culprit)]);
    let simple: Vec<Piece> =
        simple.map(|piece| without_pipelining(&with_canonical_invalid_utf8(&piece))).collect();
    let careful = lead_up.iter().map(with_canonical_initialize);
    let careful: Vec<Piece> = careful.chain([culprit.clone()]).collect();
    vec![
        renumbered(&simple, |_| true),
        renumbered(&careful, |piece| piece.request_id() != culprit.request_id()),
        slice,
    ]
}
