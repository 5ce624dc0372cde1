//! How an HTTP exchange ends, or fails to.
//!
//! What a missing response means often shows only with the session's next request, since a server
//! may end a session at any time and then owes no more replies in it. So each loss is remembered.

use super::{outage, refusal, streams};
use crate::tracker::answers::Tracker;
use crate::tracker::observation::{Dropped, Http, Observation, Observer};
use crate::tracker::state::{History, LostReply, Manner, Request, Verb, Wait};
use crate::verdicts::{Excuse, SharedCause, Violation};
use crate::wire::{Ending, Exchange};
use mcp_lockstep_spec::Transport;

const CUT_OFF: Excuse = Excuse {
    key: "connection-cut",
    reason: "The server cut the connection of a message that was owed no reply, or was so large \
             that it may be refused.",
};
const CLOSED_AFTER_REFUSAL: Excuse = Excuse {
    key: "stream-closed-after-refusal",
    reason: "The server closed its HTTP+SSE stream after it had refused a step of the lifecycle.",
};
const HELD_UP: Excuse = Excuse {
    key: "status-held-up",
    reason: "An HTTP request that was owed no reply did not finish in time. Other work or illegal \
             input may have held it up, or no rule says that it has to finish.",
};

pub fn ended(tracker: &mut Tracker, to: &mut dyn Observer, exchange: Exchange, ending: &Ending) {
    let history = &mut tracker.history;
    let Some(request) = history.http.requests.get_mut(&exchange) else {
        return;
    };
    let was_given_up = std::mem::replace(&mut request.is_done, true);
    let Some(request) = history.http.mcp_request(exchange) else {
        return;
    };
    let (subject, channel, is_orderly) =
        (request.subject, request.channel, *ending == Ending::Finished);
    let sse_verb = Some(request.verb).filter(|_| history.transport == Transport::Sse);
    match ending {
        Ending::Unreachable(_) => {}
        _ if request.status.is_some() && !request.is_success() => {
            refusal::refused(tracker, to, exchange, None)
        }
        Ending::ClosedByClient => streams::closed_by_client(history, exchange),
        // On HTTP+SSE, the replies to a POST come on the GET stream.
        Ending::Finished if sse_verb == Some(Verb::Post) => return,
        Ending::Finished | Ending::Broken(_) => {
            to.observe(history, subject, Observation::Http(request, Http::Ended { is_orderly }));
            if sse_verb == Some(Verb::Get) {
                pipe_closed(history, to, channel);
            } else if let Some((call, manner)) = lost_reply(history, to, request, is_orderly) {
                let is_early = manner == Manner::ClosedForResumption;
                history
                    .http
                    .requests
                    .entry(exchange)
                    .and_modify(|it| it.was_closed_early = is_early);
                remember_loss(history, call, manner);
            }
        }
    }
    let history = &mut tracker.history;
    if was_given_up && is_orderly {
        to.observe(history, subject, Observation::Late(exchange));
    }
    for index in history.indexes_of(exchange) {
        history.calls[index].wait = Wait::Abandoned;
    }
}

/// The one stream of an HTTP+SSE session has ended.
fn pipe_closed(history: &mut History, to: &mut dyn Observer, channel: usize) {
    let mut open = history.channels[channel].open.iter().copied();
    if let Some(index) = open.find(|index| history.calls[*index].wait == Wait::Owed) {
        dropped(history, to, index, Dropped::ResponseEnded);
    }
    history.abandon_open(channel);
    history.channels[channel].is_state_unknown = true;
}

fn first_owed(history: &History, exchange: Exchange) -> Option<usize> {
    history.indexes_of(exchange).find(|index| history.calls[*index].wait == Wait::Owed)
}

/// Returns the call that was left without its response, if the session's fate may explain that.
fn lost_reply(
    history: &History,
    to: &mut dyn Observer,
    request: &Request,
    is_orderly: bool,
) -> Option<(usize, Manner)> {
    let exchange = request.exchange;
    if request.is_stream && history.is_fully_answered(exchange) {
        return None;
    }
    let Some(index) = first_owed(history, exchange) else {
        // A server may well cut the stream of a request that was cancelled.
        let is_cut = |index: &usize| {
            let call = &history.calls[*index];
            !is_orderly && call.answer.is_none() && call.wait != Wait::Abandoned
        };
        let cut = history.indexes_of(exchange).find(is_cut)?;
        to.excuse(CUT_OFF);
        return Some((cut, Manner::Broken));
    };
    let call = &history.calls[index];
    let is_reported = |violation: &Violation| {
        violation.exchange == Some(exchange) || violation.has_cause(SharedCause::WrongMediaType)
    };
    let manner = if is_orderly { Manner::Closed } else { Manner::Broken };
    if request.last_event_id.is_some() && !call.is_modern() {
        to.observe(
            history,
            call.subject(),
            Observation::Dropped(index, Dropped::ClosedForResumption),
        );
        return Some((index, if is_orderly { Manner::ClosedForResumption } else { manner }));
    } else if call.extreme && !is_orderly && request.status.is_none() {
        to.excuse(CUT_OFF);
    } else if !is_orderly {
        dropped(history, to, index, Dropped::ConnectionBroke);
    } else if to.violations().iter().any(is_reported) {
        // It has been reported as what it got instead.
    } else if request.is_stream && !call.is_modern() {
        dropped(history, to, index, Dropped::StreamClosed);
    } else if call.message.is_batch() {
        dropped(history, to, index, Dropped::BatchIncomplete);
    } else {
        dropped(history, to, index, Dropped::ResponseEnded);
    }
    (request.is_stream || !is_orderly).then_some((index, manner))
}

fn dropped(history: &History, to: &mut dyn Observer, index: usize, how: Dropped) {
    let call = &history.calls[index];
    if history.transport == Transport::Sse && history.channels[call.channel].refused_last {
        return to.excuse(CLOSED_AFTER_REFUSAL);
    }
    to.observe(history, call.subject(), Observation::Dropped(index, how));
}

fn remember_loss(history: &mut History, call: usize, manner: Manner) {
    let loss = LostReply { call, manner, sent_by_then: history.calls.len() };
    history.channels[history.calls[call].channel].losses.push(loss);
}

/// A deadline has passed. This is about the HTTP exchange, and not about the calls in it.
pub fn deadline(history: &mut History, to: &mut dyn Observer, exchange: Exchange) {
    outage::deadline(history, to, exchange);
    history.http.requests.entry(exchange).and_modify(|request| request.is_done = true);
    let Some(request) = history.http.mcp_request(exchange) else {
        return;
    };
    let calls = history.calls_of(exchange);
    let is_sse_stream =
        history.transport == Transport::Sse && request.verb == Verb::Get && request.is_stream;
    if request.is_stream && history.is_fully_answered(exchange) {
        to.observe(history, request.subject, Observation::Http(request, Http::LeftOpen));
        history.http.streams_linger = true;
    } else if is_sse_stream && !request.names_endpoint {
        to.observe(history, request.subject, Observation::Http(request, Http::NoEndpoint));
    } else if let [call] = calls
        && call.is_notification()
        && request.status.is_none()
        && history.slow_calls().next().is_none()
        && history.calls.iter().all(|call| !call.illegal && !call.is_awaited())
    {
        to.observe(history, request.subject, Observation::Http(request, Http::NoStatus(call)));
    } else if let Some(owed) = first_owed(history, exchange) {
        remember_loss(history, owed, Manner::Silent);
    } else if calls.iter().all(|call| call.id.is_none()) {
        to.excuse(HELD_UP);
    }
}
