//! Text that one tool stored comes back from another as it was sent.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::marker::{self, PROTOTYPE_KEYS};
use crate::tools::reply::{self, Document};
use mcp_lockstep_spec::rules;
use regex::{Captures, Regex};
use serde_json::Value;
use std::sync::LazyLock;

pub const KEY_IS_LOST: &str = "a prototype key is lost";

pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let write = &history.calls[index];
    if !write.worked || write.is_reader() {
        return;
    }
    let values = write.argument_values();
    for marker in history.new_markers(index) {
        let whole = values.iter().map(|(_, value)| value).find(|value| value.contains(marker));
        let Some(&sent) = whole.map(|it| marker::enclosed(marker, it)).unwrap_or_default().first()
        else {
            continue;
        };
        for read in history.reads_after(index).filter(|it| it.worked) {
            let copies = copies_in(read, marker, sent);
            let Some(first) = copies.first().filter(|_| !read.markers_sent.contains(marker)) else {
                continue;
            };
            let accusation = Accusation {
                rule: &rules::TOOLS_TEXT_CHANGED,
                cause: cause_of_change(sent, &first.text),
                culprits: &[write],
                shown_by: read,
                with: &[],
                summary: format!(
                    "`{}` was sent {}, but `{}` gave it back as {}",
                    write.name(),
                    from_first_difference(sent, &first.text),
                    read.name(),
                    from_first_difference(&first.text, sent),
                ),
                allowed: "the text as it was sent. We inferred that it is the same text from the \
                          made-up words before and after it",
            };
            history.check(copies.iter().any(|copy| copy.is_faithful), accusation, verdicts);
        }
    }
}

/// Two writes differ in one word: a marker in the first, and a key such as `__proto__` in the second.
/// A read of what both wrote to shows the marker, so something has to show the key too.
pub fn check_prototype_key(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let write = &history.calls[index];
    let values = write.argument_values();
    let key = values.iter().map(|(_, it)| it.as_str()).find(|it| PROTOTYPE_KEYS.contains(it));
    let Some(key) = key.filter(|_| write.worked && !write.is_reader()) else { return };
    let Some(twin) = history.calls[..index].iter().rfind(|it| it.worked && !it.is_reader()) else {
        return;
    };
    let (own, of_twin) = (write.arguments().to_string(), twin.arguments().to_string());
    let marker = twin.markers_sent.iter().find(|it| of_twin.replace(*it, key) == own);
    // A read may show a marker because an earlier call stored it.
    let is_twins_own = |marker: &&String| {
        let first = history.calls.iter().find(|it| it.markers_sent.contains(*marker));
        first.is_some_and(|it| it.asks_the_same_as(twin))
    };
    let marker = marker.filter(|it| twin.name() == write.name() && is_twins_own(it));
    let Some(marker) = marker else { return };
    let is_about_both = |read: &&Call<'_>| {
        read.markers_recalled().any(|it| it == marker)
            && read.argument_values().iter().all(|(_, it)| values.iter().any(|(_, own)| own == it))
    };
    let mut reads = history.reads_after(index).filter(|it| it.worked);
    let Some(read) = reads.clone().find(is_about_both) else { return };
    let accusation = Accusation {
        rule: &rules::TOOLS_TEXT_CHANGED,
        cause: KEY_IS_LOST,
        culprits: &[write],
        shown_by: read,
        with: &[twin],
        summary: format!(
            "`{}` accepted {key}, but `{}` does not show it",
            write.name(),
            read.name()
        ),
        allowed: "the text as it was sent, or an error. We inferred that it should show from an \
                  ordinary word that was sent in its place, and does show",
    };
    // A read of something else may go on showing the same key from an earlier write.
    let times = |read: &Call<'_>| read.text.matches(key).count();
    let is_unchanged = |read: &Call<'_>| {
        let mut before = history.reads_before(index).filter(|it| it.asks_the_same_as(read));
        !read.markers_shown.contains(marker) && before.any(|it| times(it) == times(read))
    };
    history.check(reads.any(|it| times(it) > 0 && !is_unchanged(it)), accusation, verdicts);
}

struct Copy {
    text: String,
    is_faithful: bool,
}

/// Every place where the reply shows the text, apart from shortened ones.
fn copies_in(read: &Call<'_>, marker: &str, sent: &str) -> Vec<Copy> {
    let mut copies = Vec::new();
    let mut add = |container: &str, is_member: bool| {
        for text in marker::enclosed(marker, container) {
            // A member that holds nothing but the text has no reason to escape or indent it.
            let is_verbatim = is_member && container == marker::enclose(marker, text);
            let is_faithful = text == sent || (!is_verbatim && may_be_rendering_of(text, sent));
            if !text.contains("...") && !text.contains('…') {
                copies.push(Copy { text: text.to_owned(), is_faithful });
            }
        }
    };
    for (_, document) in reply::documents(&read.reply) {
        let mut add_leaf = |leaf: &Value, _: &str, _: &[&str]| {
            add(leaf.as_str().unwrap_or_default(), true);
        };
        match &document {
            Document::Structured(json) => reply::visit_leaves(json, &mut add_leaf),
            Document::Parsed(json) => reply::visit_leaves(json, &mut add_leaf),
            Document::Prose(text) => add(text, false),
        }
    }
    copies
}

/// Prose may escape text as a string literal, HTML or CSV does, and may lay out its lines anew.
fn may_be_rendering_of(shown: &str, sent: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt]|&(?:amp|quot|apos|lt|gt|#\w+);")
            .expect("it is valid")
    });
    let unescaped = ESCAPE.replace_all(shown, |found: &Captures<'_>| match &found[0] {
        "&amp;" => "&".to_owned(),
        "&lt;" => "<".to_owned(),
        "&gt;" => ">".to_owned(),
        entity if entity.starts_with('&') => "\"".to_owned(),
        escape => {
            let single = escape.replace('\\', "").replace('u', "\\u");
            let is_unicode = single.starts_with('\\');
            serde_json::from_str(&format!("\"{single}\""))
                .ok()
                .filter(|_| is_unicode)
                .unwrap_or("\n".to_owned())
        }
    });
    let essence = |text: &str| {
        let letters = text.chars().filter(|c| *c != '\\' && !c.is_whitespace());
        let mut letters: Vec<_> = letters.map(|c| if c == '\'' { '"' } else { c }).collect();
        letters.dedup_by(|a, b| a == b && *a == '"');
        letters
    };
    // A line end may be followed by a line's number, or by the sign of a diff.
    sent.contains('\n') || essence(&unescaped) == essence(sent)
}

/// Each kind of character is spoiled by another mistake, so each gets a finding of its own.
fn cause_of_change(sent: &str, shown: &str) -> &'static str {
    let cause = |at: usize| match sent.chars().nth(at)? {
        '$' => Some("a dollar sign is changed"),
        '"' | '\'' => Some("a quote is changed"),
        '\r' | '\n' => Some("a line end is changed"),
        other => (!other.is_ascii()).then_some("a multi-byte character is changed"),
    };
    // A character that is doubled differs only from the next one on.
    let same = shared_start(sent, shown);
    cause(same).or_else(|| cause(same.checked_sub(1)?)).unwrap_or("text differs")
}

/// How many characters the two have in common before they differ.
fn shared_start(text: &str, other: &str) -> usize {
    text.chars().zip(other.chars()).take_while(|(a, b)| a == b).count()
}

/// A few characters of `text`, in quotes, from just before it differs from `other`.
fn from_first_difference(text: &str, other: &str) -> String {
    let same = shared_start(text, other);
    let excerpt: String = text.chars().skip(same.saturating_sub(4)).take(24).collect();
    Value::from(excerpt).to_string()
}
