//! Entries from JSON values: bare messages, and wrappers such as `{"direction": .., "message": ..}`.

use super::entry::{Content, Entry};
use super::scan::Item;
use super::servers::Server;
use super::side::Side;
use super::{envelope, log, unread};
use crate::script::read::Members;

const PAYLOADS: [&str; 14] = [
    "message", "msg", "data", "payload", "body", "frame", "json", "line", "log", "MESSAGE", "text",
    "rpc", "request", "response",
];
const DIRECTIONS: [&str; 10] =
    ["direction", "dir", "from", "to", "sender", "server", "role", "side", "type", "event"];

pub fn entries<'a>(items: &[Item<'a>]) -> Vec<Entry<'a>> {
    let unwrapped: Vec<_> = items.iter().map(|&item| unwrap(item)).collect();
    let is_structured_log = unwrapped.iter().any(|entries| !entries.is_empty());
    let mut entries = Vec::with_capacity(items.len());
    let mut awaits_result = false;
    for (item, inner) in items.iter().zip(unwrapped) {
        let members = Members::of(item.json);
        let side = match &members {
            _ if !inner.is_empty() => None,
            Some(members) if is_step(members) => Some(Side::Client),
            Some(members) if is_structured_log && is_log_line(members) => None,
            // The Inspector shows each result after its request, and no envelope around either.
            Some(members) if awaits_result && !members.is_message() && !members.has("params") => {
                None
            }
            _ => Some(Side::Unknown),
        };
        awaits_result = members.as_ref().is_some_and(envelope::is_missing);
        let bare = side.map(|side| Entry::new(item.line, side, Content::Bare(item.json.into())));
        entries.extend(bare.map(|entry| Entry { span: item.json, ..entry }));
        entries.extend(inner);
    }
    entries
}

/// A line of a structured log may have a `method` of its own, such as that of an HTTP request.
fn is_log_line(members: &Members) -> bool {
    let is_own_method = members.has("method") && !members.has("jsonrpc");
    !members.is_message() || (is_own_method && !envelope::is_missing(members))
}

/// The messages in `item`, if it is a wrapper.
fn unwrap(item: Item<'_>) -> Vec<Entry<'_>> {
    let is_wrapper = |m: &Members| !m.has("jsonrpc") && !m.has("send");
    let Some(members) = Members::of(item.json).filter(is_wrapper) else {
        return Vec::new();
    };
    let side = side(&members);
    let captured = |content, span| Entry { span, ..Entry::new(item.line, side, content) };
    let entries_under = |key: &str| match (members.json(key), members.text(key)) {
        (Some(span), Some(text)) => in_string(&text, side, Item { json: span, ..item }),
        (Some(json), None) if super::message::is_message(json) => {
            vec![captured(Content::Captured(json.into()), json)]
        }
        _ => Vec::new(),
    };
    // With a direction, `raw` is not the action of a step.
    let mut keys = PAYLOADS.into_iter().chain((side != Side::Unknown).then_some("raw"));
    let most = if members.has("request") { 2 } else { 1 };
    let found = keys.clone().map(entries_under).filter(|entries| !entries.is_empty());
    let mut entries: Vec<_> = found.take(most).flatten().collect();
    if entries.is_empty() && side == Side::Client {
        // What the client sent need not be a message, and may be the very cause of a failure.
        let sent = keys.find_map(|key| members.text(key));
        entries.extend(sent.map(|text| captured(Content::Captured(text), "")));
    }
    if let Some(server) = Server::named_by(&members) {
        entries.iter_mut().for_each(|entry| entry.server = Some(server.clone()));
    }
    entries
}

/// The entries in `text`, which is the decoded form of the string `item`.
fn in_string<'a>(text: &str, side: Side, item: Item<'a>) -> Vec<Entry<'a>> {
    let mut entries = log::entries_from(text, side);
    if entries.is_empty() {
        return Vec::new();
    }
    unread::add_to(&mut entries, text, false);
    let moved = entries.into_iter().map(|entry| entry.moved_to(item.line, item.json));
    moved.map(|entry| if side == Side::Unknown { entry } else { Entry { side, ..entry } }).collect()
}

/// Whether this is a step of a script, and not a wrapper that shares a key with one.
pub fn is_step(members: &Members) -> bool {
    members.is_step() && side(members) == Side::Unknown
}

fn side(members: &Members) -> Side {
    let named = |key: &&str| Some(Side::named_in(&format!("{key} {}", members.text(key)?)));
    DIRECTIONS.iter().filter_map(named).find(|&side| side != Side::Unknown).unwrap_or_default()
}
