//! A server that exits, will not exit, or will not stop talking.

use super::lists::ENDLESS;
use super::silence::{suspects, traits_of};
use crate::Exchange;
use crate::judgement::PLAIN_TRAIT;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::{Revision, rules};

/// The cause of a request whose connection closed with no answer.
pub const DROPPED: &str = "connection closed";
/// Stands for the exit status of a server that we did not start.
pub const VANISHED: &str = "no longer listening";
const CLEAN_EXIT: &str = "exit code 0";
pub const PAGE_LIMIT: &str = "pages";

pub fn exit(ledger: &Ledger, out: &mut Verdicts, status: &str, stderr: &str) {
    out.retract(|violation| violation.cause == DROPPED || violation.cause == VANISHED);
    let pipe = ledger
        .channels
        .iter()
        .find(|channel| channel.kind == crate::channel::Kind::Pipe);
    let is_idle = ledger.calls.iter().all(|call| !call.is_awaited());
    // A server may shut down when it owes nothing, and may close the connection after a refusal.
    if pipe.is_some_and(|pipe| {
        pipe.memory.refused_last
            || (is_idle && status == CLEAN_EXIT && ledger.web.requests.is_empty())
    }) {
        return;
    }
    let last_answered = ledger
        .channels
        .iter()
        .filter_map(|channel| channel.last_answered)
        .max();
    let mut suspects = suspects(ledger, last_answered);
    let overtaken = ledger.calls[..last_answered.unwrap_or(0)]
        .iter()
        .filter(|call| call.is_awaited());
    suspects.extend(overtaken);
    let is_telling =
        |call: &&&crate::call::Call| call.traits().iter().any(|name| name != PLAIN_TRAIT);
    let odd = suspects
        .iter()
        .find(|call| call.illegal)
        .or_else(|| suspects.iter().find(is_telling));
    let culprit = odd.or(suspects.first());
    let moment = culprit.map_or("by itself".to_owned(), |call| {
        format!("after {}", call.name())
    });
    let last_words = stderr
        .lines()
        .map(str::trim)
        .rfind(|line| line.contains(char::is_alphabetic));
    let last_words = last_words
        .map(|line| format!(": {}", quote(line)))
        .unwrap_or_default();
    // The last step keeps in a repro whatever was needed to see the exit.
    out.subject = ledger
        .calls
        .iter()
        .rfind(|call| call.step.is_some())
        .map(|call| call.subject())
        .unwrap_or_default();
    let summary = format!("the server ended ({status}) {moment}{last_words}");
    let breach = Breach::new(status, summary)
        .allowing("to go on serving")
        .with_traits(traits_of(suspects))
        .after(traits_of(&ledger.calls));
    let follows_illegal = ledger.calls.iter().any(|call| call.illegal)
        || ledger
            .web
            .requests
            .values()
            .any(|request| !request.flaws.is_empty());
    out.broke(
        if follows_illegal {
            &rules::SERVER_SURVIVES
        } else {
            &rules::SERVER_CRASH
        },
        breach,
    );
}

pub fn after_input_closed(ledger: &Ledger, out: &mut Verdicts, has_exited: bool) {
    let Some(last) = ledger.calls.last().filter(|call| call.is_modern()) else {
        return;
    };
    // A call that is still running is a reason to stay.
    let is_working = ledger
        .open_calls(last.channel)
        .any(|call| call.target().is_some());
    out.subject = crate::verdicts::Subject {
        exchange: None,
        step: None,
        revision: Some(Revision::MODERN),
    };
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
            "{} still had pages when the limit was reached",
            call.map_or("a list", |call| call.method())
        );
        out.broke(&rules::PAGINATION_TERMINATES, Breach::new(ENDLESS, summary));
    } else {
        out.broke(
            &rules::SERVER_BOUNDED_OUTPUT,
            Breach::new(
                limit,
                format!("the server's output went past the limit on {limit}"),
            ),
        );
    }
}
