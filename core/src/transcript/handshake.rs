//! Gives a handshake to a transcript that begins in the middle of a session. Without one, a server
//! would refuse every message, and the replay would pass.

use super::message::method;
use crate::script::Step;
use crate::trace::parts;
use mcp_lockstep_model::names::{META_VERSION, SESSION_HEADER, VERSION_HEADER};
use mcp_lockstep_spec::Revision;
use serde_json::{Map, Value, json};

pub const INITIALIZE: &str = "initialize";
pub const INITIALIZED: &str = "notifications/initialized";
pub const ADDED: &str = "it begins in the middle of a session, so a handshake was added";
pub const ABSENT: &str = "it holds no handshake and is sent as written, so the server may refuse \
                          its requests; to test them, start it with `initialize`";

/// The capability that a client declares in order to get each request.
const CAPABILITIES: [(&str, &str); 3] = [
    ("roots/list", "roots"),
    ("sampling/createMessage", "sampling"),
    ("elicitation/create", "elicitation"),
];

/// Whether a client that sends this needs no earlier handshake.
pub fn opens_session(message: &Value) -> bool {
    let is_stateless = |part: &Value| part["params"]["_meta"].get(META_VERSION).is_some();
    let is_opening = |part| matches!(method(part), Some(INITIALIZE | "server/discover"));
    parts(message).any(|part| is_opening(part) || is_stateless(part))
}

pub fn needs_session(message: &Value) -> bool {
    parts(message).any(|part| method(part).is_some_and(|method| method != "ping"))
}

/// The parameters of `initialize` for a client that answers these requests of the server's.
pub fn params<'a>(version: Option<&str>, answered: impl IntoIterator<Item = &'a String>) -> Value {
    let needed = |method: &String| CAPABILITIES.iter().find(|(request, _)| request == method);
    let needed = answered.into_iter().filter_map(needed);
    let capabilities: Map<_, _> = needed.map(|&(_, name)| (name.to_owned(), json!({}))).collect();
    json!({
        "protocolVersion": version.unwrap_or(Revision::V2025_11_25.as_str()),
        "capabilities": capabilities,
        "clientInfo": {"name": "mcp-lockstep", "version": "1"},
    })
}

pub fn initialized() -> Value {
    json!({"jsonrpc": "2.0", "method": INITIALIZED})
}

/// Puts a handshake before `steps`. `own_params` are the parameters of `initialize`, if the same
/// client sent one later in the transcript.
pub fn prepend(steps: &mut Vec<Step>, own_params: Option<Value>) {
    let session = steps.first().and_then(|step| step.session.clone());
    let version = steps.first().and_then(|step| step.headers.get(VERSION_HEADER)?.as_str());
    let answered = steps.iter().flat_map(|step| step.answers.keys());
    let params = own_params.unwrap_or_else(|| params(version, answered));
    let messages = || steps.iter().filter_map(Step::message).flat_map(parts);
    let is_taken = messages().any(|message| message["id"] == 0);
    let id = if is_taken { json!("handshake") } else { json!(0) };
    let mut added =
        vec![json!({"jsonrpc": "2.0", "id": id, "method": INITIALIZE, "params": params})];
    if messages().next().and_then(method) != Some(INITIALIZED) {
        added.push(initialized());
    }
    let in_session = |message| Step { session: session.clone(), ..Step::send(message) };
    steps.splice(0..0, added.into_iter().map(in_session));
}

/// If the first of these HTTP requests has the id of a session that began before the capture, opens
/// a session in its place. `status` is that of its response, if known. Tells whether it did.
pub fn reopen_session(steps: &mut Vec<Step>, status: Option<u16>) -> bool {
    let old_id = steps.first().and_then(|step| step.headers.get(SESSION_HEADER)).cloned();
    let Some(old_id) = old_id.filter(|_| !was_refused(status)) else {
        return false;
    };
    if steps[0].message().is_some_and(opens_session) {
        return false;
    }
    let has_others = steps.iter().filter_map(Step::message).any(opens_session);
    for step in steps.iter_mut().filter(|step| step.headers.get(SESSION_HEADER) == Some(&old_id)) {
        step.headers.remove(SESSION_HEADER);
        step.session = has_others.then(|| "earlier-session".to_owned());
    }
    prepend(steps, None);
    true
}

/// For captured HTTP requests that name no session in a header, as on HTTP+SSE. Tells whether it
/// added a handshake.
pub fn add_if_absent(steps: &mut Vec<Step>, status: Option<u16>) -> bool {
    let messages = || steps.iter().filter_map(Step::message);
    let is_absent =
        messages().any(needs_session) && !messages().any(opens_session) && !was_refused(status);
    if is_absent {
        prepend(steps, None);
    }
    is_absent
}

/// If the server refused the first request, the capture may be about the missing session, so no
/// handshake is added.
fn was_refused(status: Option<u16>) -> bool {
    matches!(status, Some(400 | 404))
}
