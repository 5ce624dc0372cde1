//! The `.env` file that an entry names.
//!
//! Editors take its values literally, so a `$` or a backslash in a password stays. The dotenv crates
//! expand those, which is why none is used here.

use super::Pairs;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{ParseError, read_text};
use std::path::Path;

pub fn read(path: &Path) -> Result<Pairs, Failure> {
    parse(&read_text(path)?).map_err(|error| error.in_file(path.display()))
}

/// An error never shows the line, which may hold a secret.
fn parse(text: &str) -> Result<Pairs, ParseError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut pairs, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let parse_error = |cause| ParseError::at_offset(&text, text.len() - rest.len(), cause);
        let mut after = rest;
        if !rest.starts_with('#') {
            let (name, given) = name(rest).ok_or_else(|| parse_error("expected NAME=VALUE"))?;
            let value;
            (value, after) = self::value(given).map_err(parse_error)?;
            pairs.push((name.to_owned(), value));
        }
        rest = after.split_once('\n').unwrap_or_default().1.trim_start();
    }
    Ok(pairs)
}

/// The name, and the text after its `=`.
fn name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    let name = name.trim_matches([' ', '\t']);
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    (is_name && !name.is_empty()).then_some((name, rest))
}

/// The value, and the text after it.
fn value(text: &str) -> Result<(String, &str), &'static str> {
    let quoted = text.trim_start_matches([' ', '\t']);
    let Some(quote) = quoted.chars().next().filter(|c| "\"'`".contains(*c)) else {
        let line = text.lines().next().unwrap_or_default();
        let comment = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
        return Ok((line[..comment.unwrap_or(line.len())].trim().to_owned(), text));
    };
    let inside = &quoted[1..];
    let ends_line = |&(at, _): &(usize, &str)| {
        let after = inside[at + 1..].lines().next().unwrap_or_default().trim_start();
        after.is_empty() || after.starts_with('#')
    };
    // A quote after a backslash closes the value only at the end of a line, as in "C:\data\".
    let closes = |found: &(usize, &str)| !inside[..found.0].ends_with('\\') || ends_line(found);
    let closing = inside.match_indices(quote).find(closes).filter(ends_line);
    let (end, _) = closing.ok_or("the quotes around this value do not match")?;
    let value = match quote {
        '"' => inside[..end].replace("\\n", "\n").replace("\\\"", "\""),
        _ => inside[..end].to_owned(),
    };
    Ok((value, &inside[end..]))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn values_are_taken_as_editors_take_them() {
        for (line, value) in [
            ("A=two words  # why", "two words"),
            ("export A = pa$$w0rd#1\\n", "pa$$w0rd#1\\n"),
            ("A=", ""),
            ("A= # none", ""),
            ("A='x # \"y\" \\n' # why", "x # \"y\" \\n"),
            ("A=\"one\\ntwo \\\"2\\\".\r\nthree\"", "one\ntwo \"2\".\nthree"),
            ("A=\"C:\\data\\\"", "C:\\data\\"),
        ] {
            let pairs = parse(&format!("# Settings\r\n\r\n{line}\r\nB=b=c")).unwrap();
            assert_eq!(pairs, [("A".into(), value.into()), ("B".into(), "b=c".into())], "{line}");
        }
    }

    #[test]
    fn a_line_that_sets_nothing_is_an_error() {
        for line in ["just words", "A: 1", "=1", "A=\"open", "A='a'b"] {
            assert_eq!(parse(&format!("X=1\n{line}\nY=\"2\"")).unwrap_err().line, 2, "{line}");
        }
    }
}
