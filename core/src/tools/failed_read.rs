//! Tells a read that found nothing from one that the server turned away.

use super::call::Call;
use super::names;
use mcp_lockstep_model::Excuse;
use regex::Regex;
use std::sync::LazyLock;

pub const READ_REFUSED: Excuse = Excuse {
    key: "read-refused",
    reason: "A read that would have shown the state failed, and did not say that the item is \
             missing. The server may only have been busy, so we cannot tell what it holds.",
};

/// A longer reply that is not marked as an error is taken for data, whatever words it has.
const LONGEST_NOTICE: usize = 200;
/// Words that may stand for whatever a read asks for.
const ANY_ITEM: [&str; 9] =
    ["item", "entry", "record", "object", "file", "directory", "resource", "id", "it"];
/// Words that name nothing, as in "Error 404: the requested note was not found".
const NO_SUBJECT: [&str; 14] = [
    "error",
    "404",
    "was",
    "doe",
    "do",
    "did",
    "could",
    "can",
    "that",
    "this",
    "requested",
    "given",
    "specified",
    "named",
];

static BUSY: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b(busy|rate.?limit|too many|throttl|temporar|(un|not )available|locked|later|shortly|timed? ?out|overload|(re)?indexing|not ready|yet\b)";
    Regex::new(words).expect("it is valid")
});

/// These say that the subject of their clause is missing, as in "Note 7 was not found".
static IS_MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\w*(not|n't|no longer).?(be )?(found|find|exists?)|\b(is|was|been) (missing|unknown|deleted|removed)";
    Regex::new(words).expect("it is valid")
});

/// These say that the next word is missing, as in "No such note".
static LACKS_NEXT_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)\b(?:no such|no|unknown|missing) ['"`]?(\w+)"#).expect("it is valid")
});

static TRY_AGAIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(try again|please retry)").expect("it is valid"));

/// Words with which a reply asks for other arguments.
const CORRECTIONS: [&str; 6] = ["check", "verify", "correct", "valid", "another", "different"];

/// Whether the reply says that the server cannot serve the call just now. "Not found, check the id
/// and try again" does not.
pub fn says_busy(call: &Call<'_>) -> bool {
    let asks_to_retry = TRY_AGAIN.is_match(&call.text);
    if call.worked && !(asks_to_retry && call.text.len() <= LONGEST_NOTICE) {
        return false;
    }
    BUSY.is_match(&call.text)
        || (asks_to_retry && !names::has_any(&names::split(&call.text), &CORRECTIONS))
}

/// Whether the reply is evidence of what the server holds. A failure is that only if it says that
/// the item is missing, so a refusal in words that we do not know accuses nobody.
pub fn shows_state(read: &Call<'_>) -> bool {
    !says_busy(read) && (read.worked || says_missing(read))
}

/// Whether the reply says that the very thing which was asked for is missing. "No such book" does,
/// if the read is about books. "No connection" and "Host not found" do not.
fn says_missing(read: &Call<'_>) -> bool {
    let mut asked_for = read.tool.as_ref().map(|tool| tool.nouns.clone()).unwrap_or_default();
    for (name, value) in read.argument_values() {
        asked_for.extend(name.into_iter().chain(names::stems(&value)));
    }
    let is_item = |word: &String| asked_for.contains(word) || ANY_ITEM.contains(&word.as_str());
    let lacks_item = LACKS_NEXT_WORD
        .captures_iter(&read.text)
        .any(|found| names::stems(&found[1]).iter().any(is_item));
    let clauses = read.text.split(['.', ',', ':', ';', '\n']);
    lacks_item
        || clauses.filter(|clause| IS_MISSING.is_match(clause)).any(|clause| {
            let subject = names::stems(&IS_MISSING.replace_all(clause, " "));
            subject.iter().all(|it| is_item(it) || NO_SUBJECT.contains(&it.as_str()))
        })
}
