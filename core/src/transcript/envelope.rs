//! Completes messages that were copied from the MCP Inspector, which shows only `method` and `params`.

use super::entry::{Content, Entry};
use super::handshake::{self, INITIALIZE, INITIALIZED};
use super::message::is_server_method;
use super::side::Side;
use crate::script::read::Members;
use std::collections::HashSet;

/// Whether this is a request or notification that lacks `jsonrpc`, and has nothing else wrong.
pub fn is_missing(members: &Members) -> bool {
    members.text("method").is_some()
        && members.keys().all(|key| matches!(key, "method" | "params" | "id"))
}

/// Adds `jsonrpc`, and an id where one is needed. Returns a note for the user if it changed
/// anything.
pub fn add_to(entries: &mut Vec<Entry<'_>>) -> Option<String> {
    let (mut ids, mut methods, mut any_has_one) = (HashSet::new(), HashSet::new(), false);
    for members in entries.iter().filter_map(|entry| Members::of(entry.json()?)) {
        ids.extend(members.json("id").map(str::to_owned));
        methods.extend(members.text("method"));
        any_has_one |= members.has("jsonrpc");
    }
    let mut new_ids = (1u64..).filter(|id| !ids.contains(&id.to_string()));
    let mut first_line = None;
    for mut entry in std::mem::take(entries) {
        // Among complete messages, a client or an author may have left `jsonrpc` out on purpose.
        let is_copied = |members: &Members| {
            let is_pasted = matches!(entry.content, Content::Bare(_)) && !members.has("id");
            is_missing(members) && entry.command.is_none() && (is_pasted || !any_has_one)
        };
        let Some(members) = entry.json().and_then(Members::of).filter(is_copied) else {
            entries.push(entry);
            continue;
        };
        let method = members.text("method").unwrap_or_default();
        let mut added = r#"{"jsonrpc":"2.0","#.to_owned();
        if !members.has("id") && !method.starts_with("notifications/") {
            added += &format!(r#""id":{},"#, new_ids.next().unwrap_or_default());
        }
        if method == INITIALIZE && !members.has("params") {
            added += &format!(r#""params":{},"#, handshake::params(None, []));
        }
        // The text is kept as it is, since parsing it could round a number.
        added += &entry.json().unwrap_or_default().trim_start()[1..];
        entry.content = Content::Captured(added);
        if is_server_method(&method) {
            entry.side = Side::Server;
        }
        let (line, side, server) = (entry.line, entry.side, entry.server.clone());
        first_line.get_or_insert(line);
        entries.push(entry);
        if method == INITIALIZE && !methods.contains(INITIALIZED) {
            let content = Content::Captured(handshake::initialized().to_string());
            entries.push(Entry { server, ..Entry::new(line, side, content) });
        }
    }
    first_line.map(|line| {
        format!(
            "the message on line {line} has no JSON-RPC envelope, so one was added to it and to \
             any like it"
        )
    })
}
