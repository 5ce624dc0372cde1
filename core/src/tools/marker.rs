//! Markers: words that we make up and send once, so that we can tell wherever they turn up later.

use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new("zq[0-9]+z").expect("it is valid"));

/// Lower-case letters and digits, which nearly every kind of name may have.
pub fn numbered(number: u64) -> String {
    format!("zq{number}z")
}

pub fn all_in(text: &str) -> BTreeSet<String> {
    MARKER.find_iter(text).map(|found| found.as_str().to_owned()).collect()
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
