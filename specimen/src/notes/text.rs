//! How a note's text is edited and stored, and the faults that damage it on the way.

use super::context::Context;

const BUFFER_SIZE: usize = 1024;

pub fn stored(context: &Context, text: &str) -> String {
    let mut text = text.to_owned();
    if context.fault("tools.text-changed:quotes") {
        // Escaped by hand, for a query whose parameters need no escaping.
        text = text.replace('\'', "\\'").replace('"', "\\\"");
    }
    if context.fault("tools.text-changed:line-ends") {
        text = text.lines().collect::<Vec<_>>().join("\n");
    }
    if context.fault("tools.text-changed:multi-byte") {
        text = text.as_bytes().chunks(BUFFER_SIZE).map(String::from_utf8_lossy).collect();
    }
    text
}

/// None if the text does not contain `old`.
pub fn replace_first(context: &Context, text: &str, old: &str, new: &str) -> Option<String> {
    let (before, after) = text.split_once(old)?;
    if !context.fault("tools.text-changed:dollar") {
        return Some([before, new, after].concat());
    }
    // JavaScript's `String.replace` expands these patterns even when it looks for a plain string.
    let patterns = [("$$", "$"), ("$&", old), ("$`", before), ("$'", after)];
    let (mut edited, mut rest) = (before.to_owned(), new);
    while let Some(start) = rest.find('$') {
        let found = patterns.iter().find(|(pattern, _)| rest[start..].starts_with(pattern));
        let (pattern, expansion) = *found.unwrap_or(&("$", "$"));
        edited.extend([&rest[..start], expansion]);
        rest = &rest[start + pattern.len()..];
    }
    Some(edited + rest + after)
}
