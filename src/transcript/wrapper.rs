//! Entries from JSON values: bare messages, and wrappers such as `{"direction": .., "message": ..}`.

use super::dialogue::{Content, Entry};
use super::log;
use super::side::Side;
use super::split::Item;
use crate::script::read::Members;

const PAYLOADS: [&str; 12] = [
    "message", "msg", "data", "payload", "body", "frame", "json", "line", "text", "rpc", "request",
    "response",
];
const DIRECTIONS: [&str; 10] =
    ["direction", "dir", "from", "to", "sender", "source", "role", "side", "type", "event"];

pub fn entries<'a>(items: &[Item<'a>]) -> Vec<Entry<'a>> {
    let unwrapped: Vec<_> = items.iter().map(|&item| unwrap(item)).collect();
    let is_structured_log = unwrapped.iter().any(|entries| !entries.is_empty());
    let mut entries = Vec::with_capacity(items.len());
    for (item, inner) in items.iter().zip(unwrapped) {
        let members = Members::of(item.json);
        let side = match &members {
            _ if !inner.is_empty() => None,
            Some(members) if is_step(members) => Some(Side::Client),
            Some(members) if is_structured_log && !members.is_message() => None,
            _ => Some(Side::Unknown),
        };
        let (line, content) = (item.line, Content::Bare(item.json));
        entries.extend(side.map(|side| Entry { line, side, content }));
        entries.extend(inner);
    }
    entries
}

/// The messages in `item`, if it is a wrapper.
fn unwrap(item: Item<'_>) -> Vec<Entry<'_>> {
    let is_wrapper = |m: &Members| !m.has("jsonrpc") && !m.has("send");
    let Some(members) = Members::of(item.json).filter(is_wrapper) else {
        return Vec::new();
    };
    let side = side(&members);
    let entry = |key: &str| {
        let (side, content) = match members.text(key) {
            Some(text) => log::message_in(&text, side)?,
            None => {
                let json = members.json(key).filter(|json| log::is_message(json))?;
                (side.unwrap_or(Side::Unknown), Content::Captured(json.into()))
            }
        };
        Some(Entry { line: item.line, side, content })
    };
    // With a direction, `raw` is not the action of a step.
    let keys = PAYLOADS.into_iter().chain(side.map(|_| "raw"));
    let most = if members.has("request") { 2 } else { 1 };
    let mut entries: Vec<_> = keys.clone().filter_map(entry).take(most).collect();
    if entries.is_empty() && side == Some(Side::Client) {
        // What the client sent need not be a message, and may be the very cause of a failure.
        let sent = keys.into_iter().find_map(|key| members.text(key));
        entries.extend(sent.map(|text| Entry {
            line: item.line,
            side: Side::Client,
            content: Content::Captured(text.into()),
        }));
    }
    entries
}

/// Whether this is a step of a script, and not a wrapper that shares a key with one.
pub fn is_step(members: &Members) -> bool {
    members.is_step() && side(members).is_none()
}

fn side(members: &Members) -> Option<Side> {
    let named = |key: &&str| Some(Side::named_in(&format!("{key} {}", members.text(key)?)));
    DIRECTIONS.iter().filter_map(named).find(|&side| side != Side::Unknown)
}
