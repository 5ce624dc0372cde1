//! A request that was owed an answer and did not get one.

use super::blame;
use crate::tracker::{Call, Dropped, Form, History, Manner};
use crate::verdicts::{Breach, SharedCause, Verdicts, frozen_keys};
use mcp_lockstep_spec::{Rule, rules};

frozen_keys! {
    enum Cause {
        StreamWithoutResponse = "no response",
        SessionEndedInFlight = "in flight",
    }
}

pub fn timed_out(history: &History, index: usize, out: &mut Verdicts<'_>) {
    let (rule, breach) = unanswered(history, index, SharedCause::NoReply, "got no reply");
    let last_answered = history.channels[history.calls[index].channel].last_answered;
    // The step to avoid from now on is the one that stopped the server, not the one that showed it.
    let has_stopped = last_answered <= Some(index);
    let culprit = has_stopped.then(|| blame::culprit(&blame::suspects(history, last_answered)));
    out.blaming(culprit.flatten().and_then(|culprit| culprit.step)).broke(rule, breach.timed_out());
}

pub fn dropped(history: &History, index: usize, how: Dropped, out: &mut Verdicts<'_>) {
    let call = &history.calls[index];
    match how {
        Dropped::ResponseEnded => {
            connection_closed(history, index, "got no reply before the response ended", out)
        }
        Dropped::ConnectionBroke => {
            connection_closed(history, index, "got no reply before the connection broke off", out)
        }
        Dropped::StreamClosed => {
            let summary = format!("the stream for {} ended without its response", call.name());
            out.broke(
                &rules::HTTP_STREAM_REPLY,
                Breach::new(Cause::StreamWithoutResponse, summary),
            );
        }
        // The response may yet come, once the stream is resumed.
        Dropped::ClosedForResumption => {}
        // It is the same mistake as dropping the parts in silence.
        Dropped::SplitLineRefused => {
            let what = "got an error without an id, as if each part were a message";
            let (rule, breach) = unanswered(history, index, SharedCause::NoReply, what);
            out.broke(rule, breach);
        }
        Dropped::WithSession(Manner::Broken) => crashed_with_session(history, index, out),
        Dropped::WithSession(manner) => ended_with_session(call, manner, out),
        // That breaks the rule on batches.
        Dropped::BatchIncomplete => {}
    }
}

/// If the server proves to have died, this violation is withdrawn in favour of the crash.
fn connection_closed(history: &History, index: usize, what_happened: &str, out: &mut Verdicts<'_>) {
    let call = &history.calls[index];
    let (rule, breach) = unanswered(history, index, SharedCause::ConnectionClosed, what_happened);
    // Before 2026-07-28, a stream is only recommended to carry its response.
    let is_stream = history.http.requests.get(&call.exchange).is_some_and(|it| it.is_stream);
    let is_owed_for_certain = !is_stream || call.is_modern();
    out.broke(if is_owed_for_certain { rule } else { &rules::SERVER_KEEPS_SERVING }, breach);
}

/// A server may end a session at any time, so this replaces what was said of the lost reply.
fn ended_with_session(call: &Call, manner: Manner, out: &mut Verdicts<'_>) {
    let was_reported = out.retract(|found| {
        found.exchange == Some(call.exchange)
            && (found.timed_out || found.rule.id == rules::HTTP_STREAM_REPLY.id)
    });
    if was_reported || manner == Manner::ClosedForResumption {
        let summary =
            format!("{} lost its response, and the session then got HTTP 404", call.name());
        let breach = Breach::new(Cause::SessionEndedInFlight, summary);
        let breach = if manner == Manner::Silent { breach.timed_out() } else { breach };
        out.broke(&rules::HTTP_SESSION_DROPPED, breach);
    }
}

/// A connection that breaks off just as its session disappears is what a crash looks like behind a
/// supervisor. This reports one that was excused at the time, unless another has been reported.
fn crashed_with_session(history: &History, index: usize, out: &mut Verdicts<'_>) {
    if !out.violations().iter().any(|found| found.has_cause(SharedCause::ConnectionClosed)) {
        let what = "lost its connection, and the session was gone afterwards";
        let (_, breach) = unanswered(history, index, SharedCause::ConnectionClosed, what);
        // The server may end a session, so no MUST is known to be broken.
        out.broke(&rules::SERVER_KEEPS_SERVING, breach);
    }
}

/// The violation for a request that was owed an answer and did not get one.
fn unanswered(
    history: &History,
    index: usize,
    cause: SharedCause,
    what_happened: &str,
) -> (&'static Rule, Breach) {
    let call = &history.calls[index];
    let channel = &history.channels[call.channel];
    let is_alive = channel.last_answered > Some(index);
    let mut suspects =
        if is_alive { vec![call] } else { blame::suspects(history, channel.last_answered) };
    let elsewhere = history.slow_calls().filter(|slow| slow.channel != call.channel);
    suspects.extend(elsewhere.filter(|_| !is_alive && call.target().is_none()));
    let earlier =
        history.calls.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, call)| call);
    let follows_illegal = earlier.clone().any(|other| other.illegal)
        || (call.illegal && call.form != Form::BadParams);
    let culprit =
        suspects.iter().find(|suspect| suspect.illegal && suspect.exchange < call.exchange);
    let summary = match culprit {
        Some(culprit) => format!("after {}, {} {what_happened}", culprit.name(), call.name()),
        None => format!("{} {what_happened}", call.name()),
    };
    let traits = suspects.iter().flat_map(|suspect| suspect.traits()).chain(call.traits());
    let breach = Breach::new(cause, summary)
        .allowing("a result or an error")
        .with_concerns(history.concerns_of(suspects.iter().copied()))
        .with_traits(traits)
        .with_earlier_traits(earlier.flat_map(Call::traits));
    (if follows_illegal { &rules::SERVER_KEEPS_SERVING } else { &rules::JSONRPC_REPLY }, breach)
}
