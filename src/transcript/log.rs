//! Entries from a log that has a timestamp and a prefix before each message, among other lines.

use super::Flaw;
use super::dialogue::{Content, Entry};
use super::side::Side;
use super::split::Cursor;
use crate::script::read::Members;
use serde_json::value::RawValue;

/// What Claude Desktop and VS Code log when they start a server.
const RESTARTS: [&str; 2] = ["] Initializing server", "] Starting server"];
/// What Claude Desktop leaves in place of the middle of a long message.
const TRUNCATION: &str = " chars truncated]";

/// None if no message in `text` has a prefix, so that it is not a log.
pub fn entries(text: &str) -> Result<Option<Vec<Entry<'_>>>, Flaw> {
    let mut cursor = Cursor::new(text);
    let (mut entries, mut is_log, mut server) = (Vec::new(), false, None);
    // Words that announce the next message: on the line before it, or before another on its own.
    let mut announced = None;
    while cursor.skip_filler() {
        let (line, whole) = (cursor.line, cursor.rest_of_line());
        let known = announced.take().filter(|_| json_start(whole) == Some(0));
        if let Some((prefix, side, content)) = take_message(&mut cursor, known) {
            is_log |= !prefix.is_empty() || known.is_some();
            if let Some(name) = server_name(prefix)
                && let first = *server.get_or_insert(name)
                && first != name
            {
                return Err(Flaw::at(
                    line,
                    format!(
                        "the log mixes the servers {first:?} and {name:?}; keep the lines of one"
                    ),
                ));
            }
            let is_followed = matches!(content, Content::Captured(_))
                && json_start(cursor.rest_of_line().trim_start_matches([' ', ','])) == Some(0);
            entries.push(Entry { line, side, content });
            if is_followed {
                announced = Some(side).filter(|side| *side != Side::Unknown);
                continue;
            }
        } else if RESTARTS.iter().any(|marker| whole.contains(marker)) {
            entries.push(Entry { line, side: Side::Unknown, content: Content::Restart });
        } else if whole.trim_end().ends_with(':') && json_start(whole).is_none() {
            announced = Some(Side::named_in(whole)).filter(|side| *side != Side::Unknown);
        }
        cursor.skip_line();
    }
    // A client's log also holds the server's stderr, which may repeat the messages.
    if entries.iter().any(|entry| entry.side == Side::Client) {
        entries.retain(|e| {
            matches!(e.side, Side::Client | Side::Server) || matches!(e.content, Content::Restart)
        });
    }
    Ok(is_log.then_some(entries))
}

/// The message in a string of a structured log, whose other fields may have given its side.
pub fn message_in(text: &str, side: Option<Side>) -> Option<(Side, Content<'static>)> {
    let (_, side, content) = take_message(&mut Cursor::new(text), side)?;
    match content {
        Content::Captured(json) => Some((side, Content::Captured(json.into_owned().into()))),
        Content::Damaged(cause) => Some((side, Content::Damaged(cause))),
        Content::Bare(_) | Content::Restart => None,
    }
}

/// Takes the message that starts on the cursor's line, and gives its prefix too.
fn take_message<'a>(
    cursor: &mut Cursor<'a>,
    side: Option<Side>,
) -> Option<(&'a str, Side, Content<'a>)> {
    let line = cursor.rest_of_line();
    let start = json_start(line)?;
    let (prefix, rest) = line.split_at(start);
    if prefix.contains("stderr") {
        return None;
    }
    let side = side.unwrap_or_else(|| Side::named_in(prefix));
    let is_named = matches!(side, Side::Client | Side::Server);
    cursor.advance(start);
    let content = match cursor.value() {
        Ok(item) if !is_message(item.json) => return None,
        Ok(item) if !is_named && !item.json.contains("\"jsonrpc\"") => return None,
        Ok(item) if !item.json.contains(TRUNCATION) => Content::Captured(item.json.into()),
        _ if !is_named && !may_be_request(rest) => return None,
        Ok(_) => Content::Damaged("the log cut this message short".to_owned()),
        Err(flaw) => Content::Damaged(flaw.cause),
    };
    Some((prefix, side, content))
}

/// For what is left of a message that was cut short.
fn may_be_request(text: &str) -> bool {
    let has = |member: &str| text.contains(&format!("\"{member}\""));
    has("method") || (has("jsonrpc") && !has("result") && !has("error"))
}

/// Where the first JSON object, or batch of them, begins. Other braces are not followed by a quote.
fn json_start(line: &str) -> Option<usize> {
    let opens_object =
        |&at: &usize| matches!(line[at + 1..].trim_start().bytes().next(), Some(b'"') | None);
    let brace = memchr::memchr_iter(b'{', line.as_bytes()).find(opens_object)?;
    Some(line[..brace].trim_end().strip_suffix('[').map_or(brace, str::len))
}

/// Whether `json` is a JSON-RPC message or a batch.
pub fn is_message(json: &str) -> bool {
    let batch: Option<Vec<&RawValue>> = serde_json::from_str(json).ok();
    let first = batch.and_then(|batch| batch.first().map(|first| first.get()));
    Members::of(first.unwrap_or(json)).is_some_and(|members| members.is_message())
}

/// The name in Claude Desktop's `[NAME] [info] Message from client:`.
fn server_name(prefix: &str) -> Option<&str> {
    let (before, _) = prefix.split_once("] [info] Message from ")?;
    before.rsplit_once('[').map(|(_, name)| name)
}
