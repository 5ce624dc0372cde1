//! The terminal. A reader that has gone away, as after `| head`, is no error.

use std::io::Write;

/// Writes a line of the command's result to stdout.
pub fn say(text: &str) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Writes why the command failed to stderr.
pub fn error(text: &str) {
    let _ = writeln!(anstream::stderr(), "error: {text}");
}
