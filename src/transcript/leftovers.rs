//! Makes sure that no message of the client's is skipped.
//!
//! Each reader says which parts of the file its entries stand for. All the rest is searched here,
//! whatever the file's form. What looks like a client's message is an error, unless it only repeats
//! one that is sent.

use super::Flaw;
use super::entry::{Content, Entry};
use super::mention::{self, Mention};
use super::side::Side;
use super::source::Source;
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
            source: Source::named_on(line),
            ..Entry::new(index + 1, Side::Unknown, content)
        }));
    }
    entries.sort_by_key(|entry| entry.line);
}

fn missed_in(gap: &str, line: &str) -> impl Iterator<Item = Content<'static>> + use<> {
    let origin = ORIGIN.is_match(gap).then(|| {
        let cause = "this Origin header would not be sent, since headers are read only from curl \
                     commands and HAR files; write the request with curl, or as a script's step";
        Content::Damaged(cause.to_owned())
    });
    mention::all_in(gap, line).into_iter().map(Content::Mention).chain(origin)
}

/// The ids, by method, of the messages that have found their place.
#[derive(Default)]
pub struct Placed(HashMap<String, HashSet<String>>);

impl Placed {
    pub fn add(&mut self, message: &Value) {
        for mention in parts(message).filter_map(Mention::of) {
            let ids = self.0.entry(mention.method).or_default();
            // The empty id stands for a notification.
            ids.insert(mention.ids.into_iter().next().unwrap_or_default());
        }
    }

    /// An error unless `mention` repeats a message that was placed. A whole message may do so only
    /// with `allow_whole`, since people who type messages use one id for all of them.
    pub fn check(&self, line: usize, mention: &Mention, allow_whole: bool) -> Result<(), Flaw> {
        let has_id = |ids: &HashSet<String>| {
            mention.ids.is_empty()
                || ids.contains("")
                || mention.ids.iter().any(|id| ids.contains(id))
        };
        if self.0.get(&mention.method).is_some_and(has_id) && (allow_whole || !mention.is_whole) {
            return Ok(());
        }
        let method = &mention.method;
        let cause = if self.0.is_empty() {
            format!(
                "this line names a `{method}` message, but the file holds no messages as JSON-RPC \
                 that could be sent; {USE_RECORD}"
            )
        } else {
            format!(
                "this line looks like a `{method}` message from the client, but it cannot be read \
                 as one, so it would not be sent; write it as plain JSON-RPC, or delete it"
            )
        };
        Err(Flaw::at(line, cause))
    }
}
