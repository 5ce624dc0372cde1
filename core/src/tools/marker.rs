//! Markers: words that we make up and send once, so that we can tell wherever they turn up later.

use std::collections::BTreeSet;

/// Every JavaScript object seems to have these members already.
pub const PROTOTYPE_KEYS: [&str; 3] = ["__proto__", "constructor", "toString"];

/// Lower-case letters and digits, which nearly every kind of name may have.
pub fn numbered(number: u64) -> String {
    format!("zq{number}z")
}

pub fn all_in(text: &str) -> BTreeSet<String> {
    occurrences(text).collect()
}

/// The markers in the text, each as often as it stands there.
pub fn occurrences(text: &str) -> impl Iterator<Item = String> {
    let marker_at = |(start, _)| {
        let rest = text[start + 2..].trim_start_matches(|c: char| c.is_ascii_digit());
        let end = text.len() - rest.len();
        (end > start + 2 && rest.starts_with('z')).then(|| text[start..=end].to_owned())
    };
    text.match_indices("zq").filter_map(marker_at)
}

pub fn is_marker(text: &str) -> bool {
    all_in(text).contains(text)
}

/// The text with one marker, and its closing word, in place of another.
pub fn replace(text: &str, old: &str, new: &str) -> String {
    text.replace(old, new).replace(&closing(old), &closing(new))
}

/// Puts text between a marker and its closing word, so that it can be found however it was changed.
pub fn enclose(marker: &str, text: &str) -> String {
    format!("{marker}{text}{}", closing(marker))
}

/// The text between each occurrence of the marker and the next closing word.
pub fn enclosed<'a>(marker: &str, text: &'a str) -> Vec<&'a str> {
    let closing = closing(marker);
    let after_each = text.split(marker).skip(1);
    after_each.filter_map(|rest| Some(rest.split_once(&closing)?.0)).collect()
}

fn closing(marker: &str) -> String {
    format!("{}e", marker.trim_end_matches('z'))
}
