//! A server that exits, or will not exit.

use super::blame;
use crate::tracker::{Call, Form, History, Standing, VANISHED};
use crate::verdicts::{Breach, Excuse, SharedCause, UNDECODABLE_TRAIT, Verdicts, frozen_keys};
use crate::wire::{CLEAN_EXIT, crash_report};
use mcp_lockstep_spec::{Revision, rules};

const FAILED_ON_SHUTDOWN: Excuse = Excuse {
    key: "failed-on-shutdown",
    reason: "The server ended with a failing status, but only after we had closed its input.",
};
const STILL_AT_WORK: Excuse = Excuse {
    key: "still-at-work",
    reason: "The server kept running after its input closed, while a call or a task was unfinished.",
};

frozen_keys! {
    enum Cause {
        Lingered = "lingered",
        Exited { status: String } = "{status}",
        Threw { status: String, exception: String } = "{status} {exception}",
    }
}

pub fn exited(
    history: &History,
    status: &str,
    stderr: &str,
    standing: Standing,
    out: &mut Verdicts<'_>,
) {
    // The exit explains connections that closed or were refused before it was seen.
    let broke_a_connection = out.retract(|found| found.has_cause(SharedCause::ConnectionClosed));
    out.retract(|found| found.has_cause(Cause::Exited { status: VANISHED.to_owned() }));
    if standing != Standing::Decisive {
        return;
    }
    let last_answered = history.last_answered();
    let mut suspects = blame::suspects(history, last_answered);
    let overtaken = &history.calls[..last_answered.unwrap_or(0)];
    suspects.extend(overtaken.iter().filter(|call| call.is_awaited()));
    let culprit = blame::culprit(&suspects);
    let moment = culprit.map_or("by itself".to_owned(), |call| format!("after {}", call.name()));
    let summary = format!("the server ended ({status}) {moment}{}", quoted_stderr(status, stderr));
    let cause = match crash_report::exception(stderr) {
        Some(exception) => Cause::Threw { status: status.into(), exception: exception.into() },
        None => Cause::Exited { status: status.into() },
    };
    let report = crash_report::report(stderr).filter(|_| status != CLEAN_EXIT);
    let is_undecodable = report.is_none() && culprit.is_some_and(|call| call.form >= Form::Invalid);
    let mut breach = Breach::new(cause, summary)
        .allowing("to go on serving")
        .with_concerns(history.concerns_of(suspects.iter().copied()))
        .with_traits(blame::traits_of(suspects))
        .with_traits(is_undecodable.then(|| UNDECODABLE_TRAIT.to_owned()))
        .with_earlier_traits(blame::traits_of(&history.calls));
    // A server that was gone between two requests may have been stopped by whoever runs it.
    if status != VANISHED || broke_a_connection {
        breach = breach.death(match report {
            Some(report) => report.site,
            None if status == CLEAN_EXIT || status.starts_with("signal") => String::new(),
            None => crash_report::site_of_last_line(stderr),
        });
    }
    let has_flaws = history.http.requests.values().any(|request| !request.flaws.is_empty());
    let follows_illegal = has_flaws || history.calls.iter().any(|call| call.illegal);
    // The specification lets a server begin the shutdown, and does not say when.
    let is_forbidden = !follows_illegal && status != CLEAN_EXIT;
    let rule = if is_forbidden { &rules::SERVER_CRASH } else { &rules::SERVER_SURVIVES };
    out.about(culprit.map(Call::subject).unwrap_or_default()).broke(rule, breach);
}

/// The end of a summary, which quotes the line of stderr that says most.
fn quoted_stderr(status: &str, stderr: &str) -> String {
    match (crash_report::report(stderr), crash_report::last_line(stderr)) {
        (Some(report), _) if status != CLEAN_EXIT => format!(": {}", report.reason),
        (_, Some(line)) => format!("; its last line on stderr was: {line}"),
        (_, None) => String::new(),
    }
}

pub fn shut_down(history: &History, out: &mut Verdicts<'_>, status: &str, stderr: &str) {
    if status != CLEAN_EXIT {
        out.excuse(FAILED_ON_SHUTDOWN);
        if crash_report::report(stderr).is_some() || status.starts_with("signal") {
            let quoted_stderr = quoted_stderr(status, stderr);
            out.skip(format!("after its input closed, the server ended ({status}){quoted_stderr}"));
        }
    }
    check_shutdown(history, out, true);
}

pub fn check_shutdown(history: &History, out: &mut Verdicts<'_>, has_exited: bool) {
    let Some(last) = history.calls.last().filter(|call| call.is_modern()) else {
        return;
    };
    let is_working =
        history.open_calls(last.channel).any(|call| call.target().is_some() && !call.cancelled)
            || history.channels[last.channel].tasks.values().any(|task| task.end.is_none());
    if is_working && !has_exited {
        return out.excuse(STILL_AT_WORK);
    }
    out.in_revision(Revision::MODERN).require(&rules::STDIO_EXIT_ON_EOF, has_exited, || {
        Breach::new(Cause::Lingered, "the server kept running after its stdin closed").timed_out()
    });
}
