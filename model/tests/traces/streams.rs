//! Streams that break, and ids that look alike.

use crate::trace::*;
use mcp_lockstep_model::{Ending, Event};
use mcp_lockstep_spec::Transport;
use serde_json::{Value, json};

const SESSION: (&str, &str) = ("mcp-session-id", "s");
const VERSION: (&str, &str) = ("mcp-protocol-version", LATEST);

/// Its next exchange is number 2.
fn session() -> Trace {
    Trace::on(Transport::Http)
        .http("POST", &[], Some(initialize(0, LATEST)))
        .respond(200, &[SESSION], &agreed(0, LATEST).to_string())
        .http("POST", &[SESSION, VERSION], Some(initialized()))
        .respond(202, &[], "")
}

fn post(trace: Trace, message: Value) -> Trace {
    trace.http("POST", &[SESSION, VERSION], Some(message))
}

fn resume(trace: Trace, event_id: &str) -> Trace {
    trace.http("GET", &[SESSION, VERSION, ("last-event-id", event_id)], None)
}

#[test]
fn a_response_may_be_replayed_only_on_its_own_stream() {
    let first = post(session(), ping(1)).stream(&[pong(1)]).end_stream();
    let both = post(first, ping(2)).stream(&[pong(2)]).end_stream();
    let replayed = |from, id| resume(both.clone(), from).stream(&[pong(id)]);
    assert_eq!(replayed("2.primed", 1).broken(), NONE);
    assert_eq!(replayed("2.primed", 2).broken(), ["http.resume-other-stream"]);
    assert_eq!(replayed("unseen", 2).broken(), NONE);
    assert_eq!(replayed("unseen", 2).excuses(), ["resumed-stream-in-doubt"]);
}

#[test]
fn another_sessions_message_breaks_a_must_only_on_a_stream_of_ones_own() {
    let other = [("mcp-session-id", "t"), VERSION];
    let both = post(session(), ping(1))
        .stream(&[pong(1)])
        .end_stream()
        .http("POST", &[], Some(initialize(0, LATEST)))
        .respond(200, &other[..1], &agreed(0, LATEST).to_string())
        .http("POST", &other, Some(initialized()))
        .respond(202, &[], "")
        .http("POST", &other, Some(ping(2)))
        .stream(&[pong(2)])
        .end_stream();
    let replayed = |from| resume(both.clone(), from).stream(&[pong(2)]);
    assert_eq!(replayed("2.primed").broken(), ["http.resume-other-stream"]);
    assert_eq!(replayed("5.primed").broken(), ["http.session-isolation"]);
}

#[test]
fn a_response_on_a_resumed_stream_answers_its_request() {
    let closed = post(session(), list(1)).stream(&[]).prime().end_stream();
    assert_eq!(closed.clone().excuses(), ["closed-for-resumption"]);
    let resumed = resume(closed, "2.primed").stream(&[listed(1)]);
    assert_eq!(resumed.clone().excuses(), NONE);
    assert_eq!(resumed.broken(), ["http.retry"]);
}

#[test]
fn a_death_after_a_disconnection_names_it() {
    let left = post(session(), slow_call(1))
        .stream(&[])
        .then(Event::StreamEnd { exchange: 2, ending: Ending::ClosedByClient });
    assert_eq!(left.clone().broken(), NONE);
    let [death] = &left.exit("exit code 1").violations()[..] else { panic!("not one violation") };
    assert_eq!(death.rule.id, "server.crash");
    assert!(death.summary.contains("client disconnected"), "{}", death.summary);
}

#[test]
fn a_second_get_may_be_refused_but_not_end_the_session() {
    let get = |trace: Trace| trace.http("GET", &[SESSION, VERSION], None);
    let after = |second, status, body: Value| {
        let refused = get(get(session()).stream(&[])).respond(second, &[], "");
        post(refused, ping(1)).respond(status, &[], &body.to_string()).broken()
    };
    assert_eq!(after(409, 200, pong(1)), NONE);
    for status in [400, 404] {
        assert_eq!(after(409, status, error(Value::Null, -32000)), ["http.session-survives"]);
    }
    // The session had ended before the GET.
    assert_eq!(after(404, 404, error(Value::Null, -32000)), NONE);
}

#[test]
fn a_look_alike_cancellation_is_blamed_only_if_the_same_call_is_served_later() {
    let cancelled = |id: &str| {
        let cancel = notification("notifications/cancelled", json!({"requestId": id}));
        Trace::opened(LATEST).send(slow_call(7)).send(cancel).send(slow_call(8))
    };
    let (served, silence) = (result(8, json!({"content": []})), Event::Deadline { exchange: 2 });
    let lost = |id| cancelled(id).get(served.clone()).then(silence.clone()).broken();
    assert!(lost("07").contains(&"cancel.other-request"));
    assert!(!lost("7").contains(&"cancel.other-request"));
    assert_eq!(cancelled("07").then(silence.clone()).broken(), NONE);
}
