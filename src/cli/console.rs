//! Writes to stdout and stderr. A closed pipe, as after `| head`, is not an error.

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_core::report::page::BAD;
use mcp_lockstep_core::report::{self, text};
use mcp_lockstep_engine::secrets::Secrets;
use std::io::{self, Write};
use std::sync::OnceLock;

/// The first write to stdout that failed. The command goes on, so that it still saves its files.
static STDOUT_FAILURE: OnceLock<Failure> = OnceLock::new();

static DETAIL: OnceLock<Detail> = OnceLock::new();

/// How much a command that makes a report prints of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Json,
    Quiet,
    Normal,
    Verbose,
}

pub fn set_detail(detail: Detail) {
    DETAIL.get_or_init(|| detail);
}

pub fn detail() -> Detail {
    DETAIL.get().copied().unwrap_or(Detail::Normal)
}

/// Like [`say`], for all that comes before a run's last line.
pub fn narrate(text: &str) {
    if matches!(detail(), Detail::Normal | Detail::Verbose) {
        say(text);
    }
}

/// Ends a run's output with `closing`, with its last line alone, or with the report instead.
pub fn close(closing: &str, report: &Report) {
    match detail() {
        Detail::Json => print_verbatim(&report::to_json(report)),
        Detail::Quiet => say(closing.lines().next_back().unwrap_or_default()),
        Detail::Normal | Detail::Verbose => say(closing),
    }
}

/// Writes a line of the command's result to stdout, with its colours if stdout shows them.
pub fn say(text: &str) {
    write_result(anstream::stdout(), &format!("{text}\n"));
}

/// Writes a file's content to stdout, byte for byte.
pub fn print_verbatim(text: &str) {
    write_result(io::stdout(), text);
}

fn write_result(mut stdout: impl Write, text: &str) {
    if let Err(cause) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
        && cause.kind() != io::ErrorKind::BrokenPipe
    {
        STDOUT_FAILURE
            .get_or_init(|| Failure::Untestable(format!("cannot write to stdout: {cause}")));
    }
}

/// Why part of the command's result was not written, if so.
pub fn stdout_failure() -> Option<Failure> {
    STDOUT_FAILURE.get().cloned()
}

/// Writes a remark to stderr, for a command whose stdout carries a file or a server's messages.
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

/// Reports a panic as a bug in this program, with `secrets` redacted.
pub fn report_panics(secrets: Secrets) {
    std::panic::set_hook(Box::new(move |panic| {
        error(
            &secrets.redact(&format!("this is a bug in mcp-lockstep, not in the server: {panic}")),
        );
    }));
}
