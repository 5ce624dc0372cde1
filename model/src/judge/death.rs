//! A server that exits, will not exit, or will not stop talking.

use super::last_words;
use super::lists::ENDLESS;
use super::silence::{culprit, suspects, traits_of};
use crate::Exchange;
use crate::call::Call;
use crate::channel::Kind;
use crate::event::{CLEAN_EXIT, PAGE_LIMIT};
use crate::ledger::{Ledger, MAIN};
use crate::verdicts::{Breach, Subject, Verdicts};
use mcp_lockstep_spec::{Revision, rules};

/// The cause of a request whose connection closed with no answer.
pub const DROPPED: &str = "connection closed";
/// Stands for the exit status of a server that we did not start.
pub const VANISHED: &str = "no longer listening";
const RUST_PANIC: &str = "exit code 101";

pub fn exit(ledger: &Ledger, out: &mut Verdicts, status: &str, stderr: &str) {
    out.retract(|violation| violation.cause == DROPPED || violation.cause == VANISHED);
    let exception = last_words::exception(stderr);
    let is_violent = exception.is_some() || status.starts_with("signal") || status == RUST_PANIC;
    if !is_violent && is_orderly(ledger, status) {
        return;
    }
    let last_answered = ledger.channels.iter().filter_map(|channel| channel.last_answered).max();
    let mut suspects = suspects(ledger, last_answered);
    let overtaken = &ledger.calls[..last_answered.unwrap_or(0)];
    suspects.extend(overtaken.iter().filter(|call| call.is_awaited()));
    let culprit = culprit(&suspects);
    out.subject = culprit.map(Call::subject).unwrap_or_default();
    let moment = culprit.map_or("by itself".to_owned(), |call| format!("after {}", call.name()));
    let reason = last_words::reason(stderr).map(|reason| format!(": {reason}"));
    let summary = format!("the server ended ({status}) {moment}{}", reason.unwrap_or_default());
    let cause = exception.map_or(status.to_owned(), |exception| format!("{status} {exception}"));
    let breach = Breach::new(cause, summary)
        .allowing("to go on serving")
        .with_traits(traits_of(suspects))
        .after(traits_of(&ledger.calls));
    let has_flaws = ledger.web.requests.values().any(|request| !request.flaws.is_empty());
    let follows_illegal = has_flaws || ledger.calls.iter().any(|call| call.illegal);
    let rule = if follows_illegal { &rules::SERVER_SURVIVES } else { &rules::SERVER_CRASH };
    out.broke(rule, breach);
}

/// A server may close its pipe after a refusal, and shut down when it owes nothing.
fn is_orderly(ledger: &Ledger, status: &str) -> bool {
    let main = &ledger.channels[MAIN];
    let is_idle = ledger.calls.iter().all(|call| !call.is_awaited());
    main.kind == Kind::Pipe && (main.memory.refused_last || (is_idle && status == CLEAN_EXIT))
}

pub fn after_input_closed(ledger: &Ledger, out: &mut Verdicts, has_exited: bool) {
    let Some(last) = ledger.calls.last().filter(|call| call.is_modern()) else {
        return;
    };
    // A call that is still running is a reason to stay.
    let is_working =
        ledger.open_calls(last.channel).any(|call| call.target().is_some() && !call.cancelled);
    out.subject = Subject { exchange: None, step: None, revision: Some(Revision::MODERN) };
    if has_exited || !is_working {
        out.require(&rules::STDIO_EXIT_ON_EOF, has_exited, || {
            Breach::new("lingered", "the server kept running after its stdin closed").timed_out()
        });
    }
}

pub fn overflow(ledger: &Ledger, out: &mut Verdicts, exchange: Option<Exchange>, limit: &str) {
    let call = exchange
        .and_then(|exchange| ledger.calls[ledger.calls_of(exchange)].first())
        .or(ledger.calls.last());
    out.subject = call.map(|call| call.subject()).unwrap_or_default();
    if limit == PAGE_LIMIT {
        let summary = format!(
            "{} still had pages when --max-pages was reached",
            call.map_or("a list", |call| call.method())
        );
        out.broke(&rules::PAGINATION_TERMINATES, Breach::new(ENDLESS, summary));
    } else {
        out.broke(
            &rules::SERVER_BOUNDED_OUTPUT,
            Breach::new(limit, format!("the server's output went past the limit on {limit}")),
        );
    }
}
