//! Makes sure that no message of the client's is skipped.
//!
//! Each reader says which parts of the file its entries stand for. All the rest is searched here,
//! whatever the file's form. What looks like a client's message is an error, unless it only repeats
//! one that is sent.

use super::entry::{Content, Entry};
use super::mention::{self, Mention, Notation};
use super::servers::Server;
use super::side::Side;
use crate::files::ParseError;
use crate::trace::parts;
use regex::Regex;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

pub const USE_RECORD: &str = "`mcp-lockstep record` saves an exchange whole";

/// An Origin header as an HTTP client's option, or in a raw request.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)(?:^|(?:--header[= ]|-H |@\{|; ) *["']?)origin["']? *[:=] *["']?http"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Adds an entry for each message that lies outside the spans of `entries`. In a file of JSON, a
/// comment is the author's way to leave a message out, so `skip_comments` passes over those.
pub fn add_to<'a>(entries: &mut Vec<Entry<'a>>, text: &'a str, skip_comments: bool) {
    let start_of = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let spans = entries.iter().map(|entry| entry.span).filter(|span| !span.is_empty());
    let mut spans: Vec<_> = spans.map(|span| start_of(span)..start_of(span) + span.len()).collect();
    spans.sort_by_key(|span| span.start);
    let mut spans = spans.into_iter().peekable();
    let mut read_to = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let Range { start, end } = start_of(line)..start_of(line) + line.len();
        let mut gaps = Vec::new();
        read_to = read_to.max(start);
        while let Some(span) = spans.next_if(|span| span.start < end) {
            gaps.extend(text.get(read_to..span.start));
            read_to = read_to.max(span.end);
        }
        gaps.extend(text.get(read_to..end));
        let is_comment = ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
        if skip_comments && is_comment {
            continue;
        }
        let gaps = gaps.into_iter().filter(|gap| !gap.trim().is_empty());
        entries.extend(gaps.flat_map(|gap| missed_in(gap, line)).map(|content| Entry {
            server: Server::named_on(line),
            ..Entry::new(index + 1, Side::Unknown, content)
        }));
    }
    entries.sort_by_key(|entry| entry.line);
}

fn missed_in(gap: &str, line: &str) -> impl Iterator<Item = Content> + use<> {
    let origin = ORIGIN.is_match(gap).then(|| {
        let cause = "this Origin header would not be sent, since headers are read only from curl \
                     commands and HAR files; write the request with curl, or as a script's step";
        Content::Damaged(cause.to_owned())
    });
    mention::all_in(gap, line).into_iter().map(Content::Mention).chain(origin)
}

/// The messages that were read from the transcript, from either side.
#[derive(Default)]
pub struct SeenMessages {
    /// The ids of each method's messages. The empty id stands for a notification.
    ids: HashMap<String, HashSet<String>>,
    counts: HashMap<String, usize>,
    notations: HashSet<Notation>,
    /// How many summaries without an id each log statement has given of each method.
    summaries: HashMap<(String, Notation), usize>,
}

impl SeenMessages {
    pub fn add(&mut self, message: &Value) {
        for Mention { method, ids, notation } in parts(message).filter_map(Mention::of) {
            *self.counts.entry(method.clone()).or_default() += 1;
            self.ids.entry(method).or_default().insert(ids.into_iter().next().unwrap_or_default());
            self.notations.insert(notation);
        }
    }

    /// Whether a message with this method was read, and with this id if the mention has one.
    pub fn has_one_like(&self, mention: &Mention) -> bool {
        self.ids.get(&mention.method).is_some_and(|ids| {
            mention.ids.is_empty()
                || ids.contains("")
                || mention.ids.iter().any(|id| ids.contains(id))
        })
    }

    /// Fails unless `mention` only repeats a message that was read. People who type messages often
    /// give them all the same id, so a matching id is enough only if the log `lists_all` that was
    /// sent.
    pub fn check(
        &mut self,
        line: usize,
        mention: &Mention,
        lists_all: bool,
    ) -> Result<(), ParseError> {
        let method = &mention.method;
        let is_repeat = match &mention.notation {
            _ if !self.has_one_like(mention) => false,
            _ if lists_all => true,
            Notation::Json(_) | Notation::Other => self.notations.contains(&mention.notation),
            Notation::Summary(_) if !mention.ids.is_empty() => true,
            Notation::Summary(_) => {
                let given = self.summaries.entry((method.clone(), mention.notation.clone()));
                *given.and_modify(|count| *count += 1).or_insert(1) <= self.counts[method]
            }
        };
        if is_repeat {
            return Ok(());
        }
        let cause = if self.ids.is_empty() {
            format!(
                "this line names a `{method}` message, but the file holds no messages as JSON-RPC \
                 that could be sent; {USE_RECORD}"
            )
        } else {
            format!(
                "this line looks like a `{method}` message from the client, but it would not be \
                 sent; write it as the file's other messages are written, or delete it"
            )
        };
        Err(ParseError::at(line, cause))
    }
}
