//! The terminal. A reader that has gone away, as after `| head`, is no error.

use crate::report::terminal::BAD;
use crate::report::text;
use crate::secrets::Secrets;
use std::io::Write;

/// Writes a line of the command's result to stdout.
pub fn say(text: &str) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Writes a remark to stderr, for a command whose stdout is not ours.
pub fn note(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Writes why the command failed to stderr. The cause may quote a server.
pub fn error(cause: &str) {
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", text::block(cause));
}

/// The columns to fill, if stdout is a terminal.
pub fn width() -> Option<usize> {
    const READABLE: u16 = 140;
    let (_, columns) = ::console::Term::stdout().size_checked()?;
    Some(columns.min(READABLE).into())
}

/// Words a panic as our own failure, and keeps `secrets` out of it.
pub fn report_panics(secrets: Secrets) {
    std::panic::set_hook(Box::new(move |panic| {
        error(
            &secrets.redact(&format!("this is a bug in mcp-lockstep, not in the server: {panic}")),
        );
    }));
}
