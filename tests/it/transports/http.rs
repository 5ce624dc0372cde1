//! What goes over the wire on HTTP.

use super::harness::*;
use super::stub::{self, Asked, Stub, except, respond, serve};
use crate::support::{HttpSpecimen, Sandbox};
use mcp_lockstep_engine::runner::{RunOptions, Runner};
use mcp_lockstep_model::{Ending, Event, Facts, Offer};
use mcp_lockstep_spec::Revision;
use serde_json::json;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

fn endings(events: &[Event]) -> Vec<&Ending> {
    let endings = events.iter().filter_map(|event| match event {
        Event::StreamEnd { ending, .. } => Some(ending),
        _ => None,
    });
    endings.collect()
}

#[tokio::test]
async fn each_session_carries_its_own_headers_over_one_connection() {
    let stub = Stub::start(serve);
    let script = session([
        json!({"send": handshake()[0], "session": "b", "label": "b"}),
        json!({"send": ping(3), "session": "b"}),
        json!({"send": ping(4), "headers": {"mcp-session-id": null, "origin": "{origin}"}}),
        json!({"send": ping(5), "headers": {"x-id": {"$from": "b", "pointer": "/headers/mcp-session-id"}}}),
    ]);
    run(&at(&stub.url), &script).await;
    let asked = stub.asked();
    let sessions: Vec<_> = asked[..6].iter().map(|it| it.header("mcp-session-id")).collect();
    let (first, second) = (Some("session-0"), Some("session-2"));
    assert_eq!(sessions, [None, first, None, second, None, first]);
    assert_eq!(asked[3].header("mcp-protocol-version"), Some("2025-11-25"));
    assert_eq!(asked[4].header("origin"), stub.url.strip_suffix("/mcp"));
    assert_eq!(asked[5].header("x-id"), second);
    assert!(asked.iter().any(|later| later.number > 0 && later.connection == 0));
}

#[tokio::test]
async fn a_modern_request_is_mirrored_into_headers() {
    let server = HttpSpecimen::start(&[]);
    let list = json!({"send": modern(request(1, "tools/list", json!({}))), "follow": true});
    let locate = modern(call(2, "locate", json!({"user_id": "u", "region": "wést"})));
    let trace = run(&at(&server.url), &script([list, locate])).await;
    let sent = trace.events.iter().rev().find_map(|event| match event {
        Event::Sent { http, .. } => http.as_ref(),
        _ => None,
    });
    let headers = &sent.unwrap().headers;
    assert_eq!(headers.get("mcp-name"), Some("locate"));
    assert_eq!(headers.get("mcp-param-region"), Some("=?base64?d8Opc3Q=?="));
    assert_eq!(trace.answer(1).status, Some(200));
}

#[tokio::test]
async fn closing_idle_connections_is_no_fault() {
    let stub =
        Stub::start(|asked: &Asked, out: &mut dyn Write| serve(asked, out).and(stub::hang_up()));
    let trace = run(&at(&stub.url), &session((2..40).map(ping))).await;
    assert!(endings(&trace.events).iter().all(|ending| **ending == Ending::Finished));
    assert_eq!(stub.asked().iter().filter(|asked| asked.is("ping")).count(), 38);
}

#[tokio::test]
async fn an_open_stream_is_closed_by_its_step_or_at_the_end() {
    let server = HttpSpecimen::start(&[]);
    let get = json!({"http": "GET", "label": "stream"});
    for steps in [vec![get.clone()], vec![get, json!({"close": "stream"})]] {
        let trace = run(&at(&server.url), &session(steps)).await;
        assert!(endings(&trace.events).contains(&&Ending::ClosedByClient));
    }
}

#[tokio::test]
async fn a_throttled_request_is_sent_again() {
    let is_first = AtomicBool::new(true);
    let stub = Stub::start(except("ping", move |asked: &Asked, out: &mut dyn Write| {
        if is_first.swap(false, Ordering::SeqCst) {
            return respond(out, 429, "retry-after: 1\r\n", "");
        }
        serve(asked, out)
    }));
    let trace = run(&at(&stub.url), &session([ping(2)])).await;
    assert_eq!(result(&trace, 2), json!({}));
    assert_eq!(sent_by(&trace, Some(2)).len(), 2);
    assert_eq!(broken_rules(&trace), [""; 0]);
}

#[tokio::test]
async fn a_gateway_that_fails_for_a_while_is_asked_again() {
    let failures = AtomicUsize::new(0);
    let stub = Stub::start(except("ping", move |asked: &Asked, out: &mut dyn Write| {
        if failures.fetch_add(1, Ordering::SeqCst) < 2 {
            return respond(out, 504, "", "");
        }
        serve(asked, out)
    }));
    let offers = [(Revision::V2025_11_25, Offer::default())].into();
    let facts = Arc::new(Facts { offers, ..Facts::default() });
    let options = RunOptions { facts, timeout: Duration::from_secs(16), ..patient() };
    let trace = try_run(&at(&stub.url), &session([ping(2)]), &options).await.unwrap();
    assert_eq!(result(&trace, 2), json!({}));
    assert_eq!(sent_by(&trace, Some(2)).len(), 3);
    assert_eq!(broken_rules(&trace), [""; 0]);
}

#[tokio::test]
async fn a_redirect_is_followed_within_the_origin_alone() {
    let stub = Stub::start(|asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        "/mcp" => respond(out, 307, "location: /mcp/\r\n", ""),
        _ => serve(asked, out),
    });
    assert_eq!(run(&at(&stub.url), &session([])).await.answer(0).status, Some(200));

    let other = Stub::start(serve);
    let location = format!("location: {}\r\n", other.url);
    let stub = Stub::start(move |_: &Asked, out: &mut dyn Write| respond(out, 307, &location, ""));
    assert!(refusal(&at(&stub.url)).await.contains("redirects to another origin"));
    assert!(other.asked().is_empty());
}

#[tokio::test]
async fn an_sse_endpoint_on_another_origin_is_refused() {
    let other = Stub::start(serve);
    let event = format!("event: endpoint\ndata: {}\n\n", other.url);
    let stub = Stub::start(move |_: &Asked, out: &mut dyn Write| {
        stub::begin(out, "text/event-stream").and(out.write_all(event.as_bytes()))
    });
    let runner = Runner::new(&at(&stub.url)).unwrap().over_sse();
    let failure = runner.run(&session([]), &patient()).await.unwrap_err();
    assert!(failure.to_string().contains("another origin"), "{failure}");
    assert!(other.asked().is_empty());
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate_for_the_right_name() {
    let sandbox = Sandbox::new();
    let (stub, certificate) = Stub::start_tls("127.0.0.1", serve);
    let mut settings = at(&stub.url);
    assert!(refusal(&settings).await.contains("--ca-file"));
    settings.ca_file = Some(sandbox.write("ca.pem", certificate));
    assert_eq!(result(&run(&settings, &session([ping(2)])).await, 2), json!({}));

    let (misnamed, certificate) = Stub::start_tls("other.invalid", serve);
    let mut settings = at(&misnamed.url);
    settings.ca_file = Some(sandbox.write("ca.pem", certificate));
    assert!(refusal(&settings).await.contains("not valid for name"));
    assert!(misnamed.asked().is_empty());
}

#[tokio::test]
async fn a_closed_port_gives_one_clear_reason() {
    // Bound without listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    assert!(refusal(&at(&url)).await.starts_with(&format!("cannot connect to {url}: ")));
}

#[tokio::test]
async fn pages_end_at_a_repeated_cursor_or_at_the_limit() {
    let list = session([json!({"send": request(2, "tools/list", json!({})), "follow": true})]);
    for (distinct, pages, loops) in [(2, 4, true), (usize::MAX, 10, false)] {
        let stub = Stub::start(except("tools/list", move |asked: &Asked, out: &mut dyn Write| {
            let page = json!({"tools": [], "nextCursor": (asked.number % distinct).to_string()});
            stub::reply(asked, out, &format!(r#""result":{page}"#))
        }));
        let mut settings = at(&stub.url);
        settings.limits.pages = 10;
        let trace = run(&settings, &list).await;
        assert_eq!(sent_by(&trace, Some(2)).len(), pages);
        assert_eq!(broken_rules(&trace) == ["pagination.terminates"], loops);
        assert_eq!(trace.judgement.unverified.contains_key("pagination.terminates"), !loops);
    }
}

#[tokio::test]
async fn a_heavy_trace_keeps_bytes_alone_and_is_judged_the_same_again() {
    let stub = Stub::start(except("ping", |asked: &Asked, out: &mut dyn Write| {
        stub::reply(asked, out, &format!(r#""result":{}"#, json!({"many": vec![0; 30_000]})))
    }));
    let trace = run(&at(&stub.url), &session([ping(2)])).await;
    let again = mcp_lockstep_model::judge(trace.transport, Default::default(), &trace.events);
    assert_eq!(again, trace.judgement);
    assert!(trace.events.iter().all(|event| match event {
        Event::Received { message, .. } => message.is_shelved(),
        _ => true,
    }));
    assert_eq!(result(&trace, 2)["many"][29_999], 0);
}
