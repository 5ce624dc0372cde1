//! A server that exits, or will not exit.

use super::crash_stderr;
use super::silence::{culprit, suspects, traits_of};
use crate::call::{Call, Form};
use crate::channel::Kind;
use crate::event::CLEAN_EXIT;
use crate::judgement::UNDECODABLE_TRAIT;
use crate::ledger::{Ledger, MAIN};
use crate::verdicts::{Breach, Subject, Verdicts};
use crate::{Excuse, concerns};
use mcp_lockstep_spec::{Revision, rules};

/// The cause of a request whose connection closed with no answer.
pub const DROPPED: &str = "connection closed";
/// Stands for the exit status of a server that we did not start.
pub const VANISHED: &str = "no longer listening";
const RUST_PANIC: &str = "exit code 101";

const CLOSED_AFTER_REFUSAL: Excuse = Excuse {
    key: "closed-after-refusal",
    reason: "The server refused a message that was out of order in the lifecycle, and then ended \
             without a crash, as it may.",
};
const SHUT_DOWN_IDLE: Excuse = Excuse {
    key: "shut-down-idle",
    reason: "The server ended with exit code 0 while it owed no answer, as it may.",
};
const FAILED_ON_SHUTDOWN: Excuse = Excuse {
    key: "failed-on-shutdown",
    reason: "The server ended with a failing status, but only after we had closed its input.",
};
const STILL_AT_WORK: Excuse = Excuse {
    key: "still-at-work",
    reason: "The server kept running after its input closed, while a call was unanswered.",
};

pub fn exit(ledger: &Ledger, out: &mut Verdicts, status: &str, stderr: &str) {
    let broke_a_connection = out.judgement.violations.iter().any(|it| it.cause == DROPPED);
    out.retract(|violation| violation.cause == DROPPED || violation.cause == VANISHED);
    let exception = crash_stderr::exception(stderr);
    let report = crash_stderr::report(stderr).filter(|_| status != CLEAN_EXIT);
    let is_violent = exception.is_some()
        || report.is_some()
        || status.starts_with("signal")
        || status == RUST_PANIC;
    if let Some(excuse) = orderly(ledger, status).filter(|_| !is_violent) {
        return out.excuse(excuse);
    }
    let last_answered = ledger.channels.iter().filter_map(|channel| channel.last_answered).max();
    let mut suspects = suspects(ledger, last_answered);
    let overtaken = &ledger.calls[..last_answered.unwrap_or(0)];
    suspects.extend(overtaken.iter().filter(|call| call.is_awaited()));
    let culprit = culprit(&suspects);
    out.subject = culprit.map(Call::subject).unwrap_or_default();
    let moment = culprit.map_or("by itself".to_owned(), |call| format!("after {}", call.name()));
    let summary = format!("the server ended ({status}) {moment}{}", last_words(status, stderr));
    let cause = exception.map_or(status.to_owned(), |exception| format!("{status} {exception}"));
    let is_undecodable = report.is_none() && culprit.is_some_and(|call| call.form >= Form::Invalid);
    let mut breach = Breach::new(cause, summary)
        .allowing("to go on serving")
        .with_concerns(concerns::of_calls(suspects.iter().copied(), &ledger.facts))
        .with_traits(traits_of(suspects))
        .with_traits(is_undecodable.then(|| UNDECODABLE_TRAIT.to_owned()))
        .after(traits_of(&ledger.calls));
    // A server that was gone between two requests may have been stopped by whoever runs it.
    if status != VANISHED || broke_a_connection {
        breach = breach.death(match report {
            Some(report) => report.site,
            None if status == CLEAN_EXIT || status.starts_with("signal") => String::new(),
            None => crash_stderr::site_of_last_line(stderr),
        });
    }
    let has_flaws = ledger.web.requests.values().any(|request| !request.flaws.is_empty());
    let follows_illegal = has_flaws || ledger.calls.iter().any(|call| call.illegal);
    // The specification lets a server begin the shutdown, and does not say when.
    let is_forbidden = !follows_illegal && status != CLEAN_EXIT;
    out.broke(if is_forbidden { &rules::SERVER_CRASH } else { &rules::SERVER_SURVIVES }, breach);
}

/// The end of a summary, which quotes the line of stderr that says most.
fn last_words(status: &str, stderr: &str) -> String {
    match (crash_stderr::report(stderr), crash_stderr::last_line(stderr)) {
        (Some(report), _) if status != CLEAN_EXIT => format!(": {}", report.reason),
        (_, Some(line)) => format!("; its last line on stderr was: {line}"),
        (_, None) => String::new(),
    }
}

/// A server may close its pipe after a refusal, and shut down when it owes nothing.
fn orderly(ledger: &Ledger, status: &str) -> Option<Excuse> {
    let main = Some(&ledger.channels[MAIN]).filter(|main| main.kind == Kind::Pipe)?;
    if main.memory.refused_last {
        return Some(CLOSED_AFTER_REFUSAL);
    }
    let is_idle = ledger.calls.iter().all(|call| !call.is_awaited());
    (is_idle && status == CLEAN_EXIT).then_some(SHUT_DOWN_IDLE)
}

pub fn exit_after_input_closed(ledger: &Ledger, out: &mut Verdicts, status: &str, stderr: &str) {
    if status != CLEAN_EXIT {
        out.excuse(FAILED_ON_SHUTDOWN);
        if crash_stderr::report(stderr).is_some() || status.starts_with("signal") {
            let last_words = last_words(status, stderr);
            out.skip(format!("after its input closed, the server ended ({status}){last_words}"));
        }
    }
    after_input_closed(ledger, out, true);
}

pub fn after_input_closed(ledger: &Ledger, out: &mut Verdicts, has_exited: bool) {
    let Some(last) = ledger.calls.last().filter(|call| call.is_modern()) else {
        return;
    };
    let is_working =
        ledger.open_calls(last.channel).any(|call| call.target().is_some() && !call.cancelled);
    if is_working && !has_exited {
        return out.excuse(STILL_AT_WORK);
    }
    out.subject = Subject { exchange: None, step: None, revision: Some(Revision::MODERN) };
    out.require(&rules::STDIO_EXIT_ON_EOF, has_exited, || {
        Breach::new("lingered", "the server kept running after its stdin closed").timed_out()
    });
}
