//! Splits a command line into words, and joins words into one.

use shell_words::ParseError;
use std::borrow::Cow;

/// Splits as a POSIX shell does, except that on Windows a backslash is an ordinary character.
pub fn split_command(line: &str) -> Result<Vec<String>, ParseError> {
    if cfg!(windows) { split_on_windows(line) } else { shell_words::split(line) }
}

/// A line to paste into this system's shell, which [`split_command`] also splits again.
pub fn join_command(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = if cfg!(windows) { quote_on_windows } else { shell_words::quote };
    Vec::from_iter(words.into_iter().map(|word| quote(word.as_ref()).into_owned())).join(" ")
}

/// Doubles each backslash that a POSIX shell would take for an escape.
fn split_on_windows(line: &str) -> Result<Vec<String>, ParseError> {
    /// How POSIX quoting writes an apostrophe. It is the one escape that stays.
    const APOSTROPHE: &str = r"'\''";
    let (mut escaped, mut rest, mut quote) = (String::new(), line, None);
    while let Some(next) = rest.chars().next() {
        let mut taken = next.len_utf8();
        match (quote, next) {
            (Some('\''), _) if rest.starts_with(APOSTROPHE) => taken = APOSTROPHE.len(),
            (None, '\'' | '"') => quote = Some(next),
            (Some(open), _) if open == next => quote = None,
            (None | Some('"'), '\\') => escaped.push('\\'),
            _ => {}
        }
        escaped += &rest[..taken];
        rest = &rest[taken..];
    }
    shell_words::split(&escaped)
}

/// Prefers double quotes, since cmd.exe knows no others.
fn quote_on_windows(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || r"\/:._-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if word.contains(['"', '$', '`']) || word.ends_with('\\') {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    } else {
        format!("\"{word}\"").into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backslashes_survive_on_windows() {
        for (line, words) in [
            (r"node C:\new\server.js", &["node", r"C:\new\server.js"][..]),
            (r#""C:\Program Files\node.exe" .\a.js"#, &[r"C:\Program Files\node.exe", r".\a.js"]),
            (r#"serve \\host\share\ "\\host\a b\""#, &["serve", r"\\host\share\", r"\\host\a b\"]),
            (r#"serve 'C:\é b\' "C:\O'Brien\x""#, &["serve", r"C:\é b\", r"C:\O'Brien\x"]),
            (r#"serve --json '{"a":"\n"}'"#, &["serve", "--json", r#"{"a":"\n"}"#]),
        ] {
            assert_eq!(split_on_windows(line).unwrap(), words, "{line}");
        }
        assert!(split_on_windows(r#"node "C:\a"#).is_err());
    }

    #[test]
    fn every_short_word_comes_back_from_either_quoting() {
        let signs = ["", "a", " ", "\\", "'", "\"", "$", "#"];
        let longer = |words: Vec<String>, _| {
            words.iter().flat_map(|word| signs.map(|sign| format!("{word}{sign}"))).collect()
        };
        for word in (0..4).fold(vec![String::new()], longer) {
            for quoted in [quote_on_windows(&word), shell_words::quote(&word)] {
                let line = format!("{quoted} {quoted}");
                assert_eq!(split_on_windows(&line).unwrap(), [&*word, &*word], "{line}");
            }
        }
    }

    #[test]
    fn a_line_for_windows_has_the_quotes_that_both_its_shells_know() {
        let words = [r"out\repros\a.jsonl", "--stdio", r"node 'C:\a.js'"];
        assert_eq!(
            words.map(quote_on_windows).join(" "),
            r#"out\repros\a.jsonl --stdio "node 'C:\a.js'""#
        );
    }
}
