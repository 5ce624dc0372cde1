//! What the end of a dead server's stderr says.

use crate::verdicts::quote;

fn lines(stderr: &str) -> impl DoubleEndedIterator<Item = &str> {
    let bare =
        stderr.lines().map(|line| line.trim_start_matches([' ', '\t', '|', '+', '-']).trim_end());
    bare.filter(|line| line.contains(char::is_alphabetic))
}

/// The line most likely to say why it died.
pub fn reason(stderr: &str) -> Option<String> {
    // Node.js and Rust end a crash with lines that say nothing of it.
    let is_telling =
        |line: &&str| !["at ", "Node.js v", "note: "].iter().any(|start| line.starts_with(start));
    let reason = uncaught(stderr).or_else(|| head_of_long_exception(stderr));
    reason.or_else(|| lines(stderr).rfind(is_telling)).map(quote)
}

/// A Python exception's message may go on for many indented lines, of which the first says most.
fn head_of_long_exception(stderr: &str) -> Option<&str> {
    let (_, after_last_frame) = stderr.rsplit_once("File \"")?;
    let goes_on = after_last_frame.lines().next_back()?.starts_with(' ');
    lines(after_last_frame).find(|line| goes_on && exception_type(line).is_some())
}

/// The type of the uncaught exception, which tells two crashes apart and holds none of their values.
pub fn exception(stderr: &str) -> Option<&str> {
    uncaught(stderr).and_then(exception_type)
}

/// Only a report that ends stderr counts: an earlier one was logged and outlived.
fn uncaught(stderr: &str) -> Option<&str> {
    let last = lines(stderr).next_back()?;
    if last.starts_with("Node.js v") {
        return lines(stderr).rfind(|line| exception_type(line).is_some());
    }
    Some(last).filter(|last| stderr.contains("File \"") && exception_type(last).is_some())
}

fn exception_type(line: &str) -> Option<&str> {
    let name = line.split([':', ' ']).next()?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    (is_name && (name.ends_with("Error") || name.ends_with("Exception"))).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str =
        "Traceback (most recent call last):\n  File \"s.py\", line 3, in f\nKeyError: 'b'\n";

    #[test]
    fn an_uncaught_exception_is_named_by_its_type() {
        let grouped = "  | File \"s.py\", line 3\n  | anyio.ClosedResourceError\n  +------\n";
        let node = "x.js:1\nTypeError: a is not b\n    at f (x.js:1:1)\n\nNode.js v20.1.0\n";
        assert_eq!(exception(PYTHON), Some("KeyError"));
        assert_eq!(exception(grouped), Some("anyio.ClosedResourceError"));
        assert_eq!(exception(node), Some("TypeError"));
        assert_eq!(reason(node).unwrap(), "TypeError: a is not b");
    }

    #[test]
    fn a_long_exception_is_told_by_its_first_line() {
        assert_eq!(reason(&format!("{PYTHON}field\n  see the manual\n")).unwrap(), "KeyError: 'b'");
        assert_eq!(reason(&format!("{PYTHON}shutting down\n")).unwrap(), "shutting down");
    }

    #[test]
    fn a_logged_error_is_no_uncaught_exception() {
        assert_eq!(exception(&format!("{PYTHON}shutting down\n")), None);
        assert_eq!(exception("Error: expected initialize\n"), None);
    }
}
