//! Recognises a tool's result that is marked as a success, but that reads as a failure. This goes by
//! wording, so only counts and `inferred` findings may rest on it.

use serde_json::Value;

/// A longer text is not parsed, since it holds more than an error.
const LONGEST_ERROR_OBJECT: usize = 2048;

pub fn reads_as_failure(result: &Value) -> bool {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    let may_be_json = text.starts_with('{') && text.len() <= LONGEST_ERROR_OBJECT;
    is_error_object(&result["structuredContent"])
        || begins_as_error(text)
        || (may_be_json && serde_json::from_str(text).is_ok_and(|json| is_error_object(&json)))
}

/// As in "Error: …", "Database error: …", "Error reading …" and "Failed to …", also after an emoji.
fn begins_as_error(text: &str) -> bool {
    const LEADING_SIGNS: usize = 3;
    let start = text.char_indices().take(LEADING_SIGNS + 1).find(|(_, it)| it.is_alphanumeric());
    let Some((start, _)) = start.filter(|_| !text.starts_with(['{', '['])) else { return false };
    let mut words = text[start..].split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_label = |word: &str| word.eq_ignore_ascii_case("error:");
    is_label(first)
        || (is_label(second) && first.chars().all(char::is_alphabetic))
        || (first == "Error" && (second == "in" || second.ends_with("ing")))
        || (first, second) == ("Failed", "to")
}

/// An object that says that something failed, and holds nothing else.
fn is_error_object(json: &Value) -> bool {
    const MEMBERS: [&str; 8] =
        ["error", "message", "success", "ok", "status", "code", "details", "reason"];
    let Some(members) = json.as_object() else { return false };
    members.keys().all(|key| MEMBERS.contains(&key.as_str()))
        && (json["error"].as_str().is_some_and(|text| !text.is_empty())
            || json["error"].is_object()
            || json["success"] == false
            || json["ok"] == false
            || json["status"] == "error")
}
