//! JSON as editors allow it, with comments and trailing commas.

use regex::bytes::Regex;

/// Replaces comments, trailing commas and the code fence of a README with spaces, so that errors keep
/// their positions.
pub fn without_comments(text: &str) -> Vec<u8> {
    let uncommented =
        blank_outside_strings(text.as_bytes(), r"((?://|```)[^\n]*|/\*.*?(?:\*/|\z))");
    blank_outside_strings(&uncommented, r"(,)\s*[}\]]")
}

/// Replaces what the group of `pattern` matches with spaces, but keeps its line feeds.
fn blank_outside_strings(json: &[u8], pattern: &str) -> Vec<u8> {
    let pattern = format!(r#"(?s-u)"(?:[^"\\]|\\.)*"|{pattern}"#);
    let pattern = Regex::new(&pattern).expect("the pattern is valid");
    let mut blanked = json.to_vec();
    for found in pattern.captures_iter(json).filter_map(|found| found.get(1)) {
        blanked[found.range()].iter_mut().filter(|byte| **byte != b'\n').for_each(|it| *it = b' ');
    }
    blanked
}

#[cfg(test)]
mod tests {
    use super::without_comments;
    use serde_json::{Value, json};

    #[test]
    fn comments_and_trailing_commas_go_but_not_from_strings() {
        let text = "{ // \"é\n \"a\": \"http://x/*,]\\\"\", /* c\n */ \"b\": [1, 2, ], }// end";
        let parsed: Value = serde_json::from_slice(&without_comments(text)).unwrap();
        assert_eq!(parsed, json!({"a": "http://x/*,]\"", "b": [1, 2]}));
    }
}
