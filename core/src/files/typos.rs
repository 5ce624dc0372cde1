//! Names the usual reasons why a file that was typed or pasted is not JSON or TOML.

use regex::Regex;
use std::sync::LazyLock;

/// What a line with the mistake looks like once its strings are emptied, and what to say of it.
const MISTAKES: [(&str, &str); 4] = [
    (r"^\s*```", "the line is a Markdown code fence, so delete it"),
    (r"[\u{a0}\u{202f}\u{200b}]", "the line has a no-break or zero-width space, so retype it"),
    (r"[“”‘’]", "the line has curly quotes, so retype them"),
    (r",\s*\}", "the line has a comma before a closing brace"),
];

/// A parser's `cause`, followed by the mistake that this line of `text` seems to have. It never
/// quotes the line, which may hold a secret.
pub fn with_likely_typo(cause: &str, text: &str, line: usize) -> String {
    static STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:[^"\\]|\\.)*"|'[^']*'"#));
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    if cause.contains("escape") && line.contains('\\') {
        return format!(r"{cause}; in double quotes, write each backslash of a path as \\");
    }
    let outside_strings = STRING.replace_all(line, "''");
    match MISTAKES.iter().find(|(pattern, _)| regex(pattern).is_match(&outside_strings)) {
        Some((_, advice)) => format!("{cause}; {advice}"),
        None => cause.to_owned(),
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
