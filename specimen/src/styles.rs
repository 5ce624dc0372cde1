//! Odd but legal behaviour, of which no checker may accuse a server.

use super::faults::{ALL, CURRENT, HTTP, STDIO, WEB};
use mcp_lockstep_spec::Transport;

#[derive(Debug)]
pub struct Style {
    pub name: &'static str,
    /// Where it makes a difference.
    pub transports: &'static [Transport],
    pub effect: &'static str,
}

const fn style(
    name: &'static str,
    transports: &'static [Transport],
    effect: &'static str,
) -> Style {
    Style { name, transports, effect }
}

#[rustfmt::skip]
pub const STYLES: &[Style] = &[
    style("legacy-only", ALL, "serves the four handshake revisions alone"),
    style("modern-only", CURRENT, "serves 2026-07-28 alone"),
    style("only-2024-11-05", ALL, "serves that revision alone"),
    style("only-2025-03-26", CURRENT, "serves that revision alone"),
    style("only-2025-06-18", CURRENT, "serves that revision alone"),
    style("one-era", STDIO, "keeps to the era of the first request that it serves"),
    style("lists-modern-alone", CURRENT, "leaves the legacy revisions out of supportedVersions"),
    style("no-capabilities", ALL, "declares and serves no feature"),
    style("code-zero", ALL, "refuses a request out of turn with code 0"),
    style("refuse-then-exit", STDIO, "exits after refusing a request out of turn"),
    style("error-for-unknown-version", ALL, "refuses an unknown version and makes no counter-offer"),
    style("absent-id", ALL, "leaves out an id that it could not read"),
    style("silent-on-bad-json", STDIO, "ignores what it cannot parse"),
    style("unknown-tool-is-error", ALL, "answers a call of an unknown tool with isError"),
    style("tasks", CURRENT, "runs tool calls as tasks, in 2025-11-25 and through the extension"),
    style("out-of-order", ALL, "holds back every third reply"),
    style("serial", STDIO, "reads nothing while a slow call runs"),
    style("extra-members", ALL, "adds a member of its own to results"),
    style("pings-client", ALL, "pings the client after the handshake"),
    style("noisy-stderr", STDIO, "writes alarming text to stderr"),
    style("crlf", ALL, "ends lines with CRLF"),
    style("ascii-only", STDIO, "escapes every other character, in ids too"),
    style("no-sessions", HTTP, "issues no session id"),
    style("sse-replies", HTTP, "answers every served request with a stream"),
    style("json-replies", HTTP, "sends no head until it has something to say"),
    style("odd-sse", WEB, "sends comments, priming events, a ping before the endpoint and data on several lines"),
    style("resumable", HTTP, "answers with streams, and replays each after a Last-Event-ID"),
    style("polling", HTTP, "is resumable, and closes the connection of each call that takes a while"),
    style("no-get-stream", HTTP, "answers GET with 405"),
    style("delete-204", HTTP, "answers DELETE with 204"),
    style("delete-405", HTTP, "lets no client end a session"),
    style("html-errors", WEB, "sends HTML where no JSON-RPC error is prescribed"),
    style("redirect", HTTP, "redirects /mcp to /mcp/ with 307"),
    style("well-known-alone", HTTP, "links to no OAuth metadata, and keeps it where clients look last"),
    style("small-bodies", WEB, "answers a body over 32 KiB with 413"),
    style("rate-limited", WEB, "answers every 250th request with 429"),
];

/// The notes application and its legal variants. Each brings the style `notes` along.
#[rustfmt::skip]
pub const NOTES_STYLES: &[Style] = &[
    style("notes", ALL, "has the tools of a notes application in place of its usual ones"),
    style("notes-random-ids", ALL, "issues random ids in place of serial ones"),
    style("notes-timestamps", ALL, "says when notes were created and updated, and when stats were made"),
    style("notes-counters", ALL, "counts calls in its stats, in total and for each tool"),
    style("notes-any-order", ALL, "shuffles the lists in its results"),
    style("notes-prose", ALL, "replies in prose, with no JSON and no output schemas"),
    style("notes-soft-delete", ALL, "still serves a deleted note by its id, marked as deleted"),
    style("notes-lagging-search", ALL, "lets search see a write only after 200 ms"),
    style("notes-busy", ALL, "refuses a write that overlaps another, and says to try again"),
    style("notes-throttled", ALL, "refuses every seventh call, reads too, and says to try again"),
    style("notes-averages", ALL, "works figures out from its count of calls"),
    style("notes-last-comment", ALL, "shows only a note's last comment, and how many it has"),
    style("notes-no-annotations", ALL, "gives its tools no annotations"),
    style("notes-shared-store", STDIO, "shares one store between all its processes (needs --store)"),
];
