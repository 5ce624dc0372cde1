//! Entries from text that is not JSON throughout: a log, a terminal session or a bug report.

use super::entry::{Content, Entry, Sender};
use super::mention::Mention;
use super::message::{is_known_client_method, is_message, is_server_method};
use super::scan::{Cursor, Item};
use super::servers::Server;
use super::side::Side;
use super::unread::USE_RECORD;
use super::{envelope, shell};
use crate::script::read::Members;
use crate::trace::parts;
use mcp_lockstep_model::names::SESSION_HEADER;
use std::collections::HashSet;

/// What Claude Desktop and VS Code log when they start a server.
const RESTARTS: [&str; 2] = ["] Initializing server", "] Starting server"];
/// What they log before each message that they send.
const SENDS: [&str; 2] = ["Message from client:", "[editor -> server]"];
/// What Claude Desktop leaves in place of the middle of a long message.
const TRUNCATION: &str = " chars truncated]";

pub fn entries(text: &str) -> Vec<Entry<'_>> {
    let entries = entries_from(text, Side::Unknown);
    if entries.iter().any(|entry| entry.side == Side::Client && entry.command.is_none()) {
        return entries.into_iter().flat_map(labelled_or_mentioned).collect();
    }
    entries
}

/// `side` is that of a message at the very start, where the words before the text gave one.
pub fn entries_from(text: &str, side: Side) -> Vec<Entry<'_>> {
    let mut reader = Reader { announced: side, ..Reader::default() };
    let mut cursor = Cursor::new(text);
    while cursor.skip_filler() {
        match shell::command(cursor) {
            Some(command) => {
                cursor.advance(command.length);
                reader.add_command(command);
            }
            None => {
                reader.add_line(&mut cursor);
                cursor.skip_line();
            }
        }
    }
    reader.finish()
}

/// Whether `text` is the log of a client that is known to log every message that it sends.
pub fn lists_all_sent(text: &str) -> bool {
    SENDS.iter().any(|label| text.contains(label))
}

/// A client's log also holds the server's stderr, which may repeat the messages. So in a log that
/// labels the client's messages, an unlabelled message does not become a step. It becomes a
/// mention, which has to repeat a labelled one.
fn labelled_or_mentioned(entry: Entry<'_>) -> Vec<Entry<'_>> {
    if matches!(entry.side, Side::Client | Side::Server)
        || matches!(entry.content, Content::Restart)
    {
        return vec![entry];
    }
    let mentioned = |mention| Entry {
        span: entry.span,
        server: entry.server.clone(),
        ..Entry::new(entry.line, Side::Unknown, Content::Mention(mention))
    };
    let value = entry.value();
    let mentions = parts(&value).filter_map(Mention::of);
    mentions.filter(|mention| !is_server_method(&mention.method)).map(mentioned).collect()
}

#[derive(Default)]
struct Reader<'a> {
    /// Each entry, and whether it is tentative. A tentative entry is kept only if other entries
    /// show that its server is an MCP server.
    entries: Vec<(Entry<'a>, bool)>,
    /// The sender that the previous line named, for a message at the start of this line.
    announced: Side,
    /// The server of the latest command, if that was `curl`.
    asked: Option<Server>,
}

impl<'a> Reader<'a> {
    fn add_command(&mut self, command: shell::Command<'a>) {
        let is_curl = |entry: &&Entry| matches!(entry.command, Some(Sender::Curl(_)));
        self.asked = command.entries.last().filter(is_curl).and_then(|last| last.server.clone());
        self.entries.extend(command.entries.into_iter().map(|entry| (entry, !command.is_mcp)));
    }

    fn add_line(&mut self, cursor: &mut Cursor<'a>) {
        let (line, text) = (cursor.line, cursor.rest_of_line());
        let announced = std::mem::take(&mut self.announced);
        let side = if json_start(text) == Some(0) { announced } else { Side::Unknown };
        let mut entries = messages_on_line(cursor, side);
        if entries.is_empty() {
            let says_sent = |label| text.split_once(label).is_some_and(|(_, rest)| !is_blank(rest));
            if let Some(content) = response_head(text).filter(|_| self.asked.is_some()) {
                let head = Entry::new(line, Side::Server, content);
                return self.entries.push((Entry { server: self.asked.clone(), ..head }, true));
            } else if RESTARTS.iter().any(|marker| text.contains(marker)) {
                entries.push(Entry::new(line, Side::Unknown, Content::Restart));
            } else if SENDS.into_iter().any(says_sent) {
                let cause = format!(
                    "the log leaves out the text that the client sent here, so it holds no \
                     messages that can be replayed; {USE_RECORD}"
                );
                let entry = Entry::new(line, Side::Client, Content::Damaged(cause));
                entries.push(Entry { span: text, ..entry });
            } else if text.trim_end().ends_with([':', ']']) && json_start(text).is_none() {
                self.announced = Side::named_in(text);
            }
        }
        if !entries.is_empty() {
            let server = Server::named_on(text);
            let named = entries.into_iter().map(|entry| Entry { server: server.clone(), ..entry });
            self.entries.extend(named.map(|entry| (entry, false)));
        }
    }

    fn finish(self) -> Vec<Entry<'a>> {
        let certain = self.entries.iter().filter(|(_, is_tentative)| !is_tentative);
        let servers: HashSet<_> = certain.filter_map(|(entry, _)| entry.server.clone()).collect();
        let counts = |(entry, is_tentative): &(Entry, bool)| {
            !is_tentative || entry.server.as_ref().is_some_and(|server| servers.contains(server))
        };
        self.entries.into_iter().filter(counts).map(|(entry, _)| entry).collect()
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// A line of the response as `curl -i` or `curl -v` prints it, if it is one that matters.
fn response_head(line: &str) -> Option<Content> {
    let line = line.trim_start_matches("< ").trim_end();
    if line.starts_with("HTTP/") {
        return line.split(' ').nth(1)?.parse().ok().map(Content::Status);
    }
    let (name, value) = line.split_once(':')?;
    name.eq_ignore_ascii_case(SESSION_HEADER).then(|| Content::SessionId(value.trim().to_owned()))
}

/// Takes the messages that start on the cursor's line, or on the line where the one before ends.
fn messages_on_line<'a>(cursor: &mut Cursor<'a>, mut side: Side) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut stands_alone = true;
    while let Some(start) = json_start(cursor.rest_of_line()) {
        let (prefix, rest) = cursor.rest_of_line().split_at(start);
        let named = Side::named_in(prefix);
        // After a message, other words may introduce a copy of it, as in a log's metadata.
        let follows_directly = !prefix.replace("\\n", "").contains(char::is_alphanumeric);
        let is_aside = !entries.is_empty() && named == Side::Unknown && !follows_directly;
        if prefix.contains("stderr") || is_aside {
            break;
        }
        side = if named == Side::Unknown { side } else { named };
        stands_alone &= side == Side::Unknown && is_blank(prefix);
        cursor.advance(start);
        let line = cursor.line;
        let is_labelled = matches!(side, Side::Client | Side::Server);
        let cause = match cursor.value() {
            Ok(item) if item.json.contains(TRUNCATION) => "the log cut this message short".into(),
            Ok(item) => {
                let content = content(item, is_labelled, stands_alone);
                let entry = content.map(|content| Entry::new(line, side, content));
                entries.extend(entry.map(|entry| Entry { span: item.json, ..entry }));
                continue;
            }
            Err(flaw) => flaw.cause,
        };
        let is_expected = is_labelled || (stands_alone && rest.starts_with("{\""));
        if may_be_request(rest) || (is_expected && entries.is_empty()) {
            let side = if stands_alone && is_reply(rest) { Side::Server } else { side };
            // Only the server's damaged messages may be skipped. Any other gets no span, so that
            // `unread` still searches its text.
            let span = if side == Side::Server { rest } else { "" };
            entries.push(Entry { span, ..Entry::new(line, side, Content::Damaged(cause)) });
        }
        break;
    }
    entries
}

/// None for JSON that is not a message, such as a log's own context.
fn content(item: Item<'_>, is_labelled: bool, stands_alone: bool) -> Option<Content> {
    let is_rpc = is_message(item.json) && (is_labelled || item.json.contains("\"jsonrpc\""));
    if !stands_alone {
        return is_rpc.then(|| Content::Captured(item.json.into()));
    }
    let is_for_script = |members: Members| {
        let method = members.text("method").unwrap_or_default();
        let is_copied = envelope::is_missing(&members) && is_known_client_method(&method);
        members.is_step() || members.is_header() || is_copied
    };
    (is_rpc || Members::of(item.json).is_some_and(is_for_script))
        .then(|| Content::Bare(item.json.into()))
}

fn has_member(damaged: &str, member: &str) -> bool {
    damaged.contains(&format!("\"{member}\""))
}

fn is_reply(damaged: &str) -> bool {
    !has_member(damaged, "method") && ["result", "error"].iter().any(|it| has_member(damaged, it))
}

/// Whether what is left of a truncated message could be a request.
fn may_be_request(damaged: &str) -> bool {
    has_member(damaged, "method") || (has_member(damaged, "jsonrpc") && !is_reply(damaged))
}

/// Where the first JSON object, or batch of them, begins. Other braces are not followed by a quote.
fn json_start(line: &str) -> Option<usize> {
    let opens_object =
        |&at: &usize| matches!(line[at + 1..].trim_start().bytes().next(), Some(b'"') | None);
    let brace = memchr::memchr_iter(b'{', line.as_bytes()).find(opens_object)?;
    Some(line[..brace].trim_end().strip_suffix('[').map_or(brace, str::len))
}
