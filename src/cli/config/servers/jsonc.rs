//! JSON as editors allow it, with comments and trailing commas.

/// Blanks the comments and trailing commas that editors allow, so that errors keep their positions.
pub fn without_comments(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut last_comma) = (0, None);
    while let Some(rest @ [first, ..]) = text.as_bytes().get(at..) {
        let comment = comment_length(rest);
        for byte in bytes[at..at + comment].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
        if comment == 0 && !first.is_ascii_whitespace() {
            if let (Some(comma), b'}' | b']') = (last_comma, first) {
                bytes[comma] = b' ';
            }
            last_comma = (*first == b',').then_some(at);
        }
        at += comment.max(token_length(rest));
    }
    bytes
}

fn comment_length(text: &[u8]) -> usize {
    let end = match text {
        [b'/', b'/', ..] => memchr::memchr(b'\n', text),
        [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").map(|end| end + "/**/".len()),
        _ => return 0,
    };
    end.unwrap_or(text.len())
}

/// A whole string, or else one byte.
fn token_length(text: &[u8]) -> usize {
    if !text.starts_with(b"\"") {
        return 1;
    }
    let mut end = 1;
    while let Some(&byte) = text.get(end).filter(|byte| **byte != b'"') {
        end += if byte == b'\\' { 2 } else { 1 };
    }
    end + 1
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
