//! Tells a read that found nothing from one that the server turned away.

use super::call::Call;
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

static BUSY: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b(busy|rate.?limit|too many|throttl|temporar|(un)?available|locked|later|shortly|timed? ?out|overload|(re)?indexing|not ready)";
    Regex::new(words).expect("it is valid")
});

static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        r"(?i)(not|n't).?(be )?(found|find|exist)|\b(no \w|unknown|missing|deleted|removed|enoent)";
    Regex::new(words).expect("it is valid")
});

static TRY_AGAIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(try again|please retry)").expect("it is valid"));

/// Whether the reply says that the server cannot serve the call just now. "Not found, check the id
/// and try again" does not.
pub fn says_busy(call: &Call<'_>) -> bool {
    let asks_to_retry = TRY_AGAIN.is_match(&call.text);
    if call.worked && !(asks_to_retry && call.text.len() <= LONGEST_NOTICE) {
        return false;
    }
    BUSY.is_match(&call.text) || (asks_to_retry && !MISSING.is_match(&call.text))
}

/// Whether the reply is evidence of what the server holds. A failure is that only if it says that
/// the item is missing, so a refusal in words that we do not know accuses nobody.
pub fn shows_state(read: &Call<'_>) -> bool {
    !says_busy(read) && (read.worked || MISSING.is_match(&read.text))
}
