//! The GET stream that the client opens by itself, and sessions that lose a response.

use super::harness::*;
use super::stub::{self, Asked, Stub, respond, serve};
use crate::support::Sandbox;
use mcp_lockstep_engine::runner::RunOptions;
use serde_json::json;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

const DONE: &str = r#""result":{"content":[]}"#;

fn work(id: u64) -> serde_json::Value {
    call(id, "work", json!({}))
}

fn gets(stub: &Stub) -> usize {
    stub.asked().iter().filter(|asked| asked.method == "GET").count()
}

fn begin_chunked_stream(out: &mut dyn Write) -> io::Result<()> {
    let headers = "content-type: text/event-stream\r\ntransfer-encoding: chunked";
    write!(out, "HTTP/1.1 200 \r\n{headers}\r\n\r\n")
}

#[tokio::test]
async fn a_tool_that_asks_on_the_get_stream_gets_its_answer() {
    let ((ask, asking), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    let (asking, answered) = (Mutex::new(asking), Mutex::new(answered));
    let is_listening = AtomicBool::new(false);
    let stub = Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        if asked.method == "GET" {
            is_listening.store(true, Ordering::SeqCst);
            stub::begin(out, "text/event-stream")?;
            asking.lock().unwrap().recv().map_err(io::Error::other)?;
            write!(out, "data: {}\n\n", request(1, "roots/list", json!({})))
        } else if asked.is("tools/call") && is_listening.load(Ordering::SeqCst) {
            ask.send(()).unwrap();
            let roots: serde_json::Value = answered.lock().unwrap().recv().unwrap();
            stub::reply(asked, out, &format!(r#""result":{{"content":[],"heard":{roots}}}"#))
        } else if let Some(result) = asked.body.get("result") {
            answer.send(result.clone()).unwrap();
            respond(out, 202, "", "")
        } else {
            serve(asked, out)
        }
    });
    let trace = run(&at(&stub.url), &session([work(2)])).await;
    assert_eq!(result(&trace, 2)["heard"], json!({"roots": []}));
    assert_eq!(broken_rules(&trace), [""; 0]);
}

#[tokio::test]
async fn a_session_with_a_get_step_gets_no_other_stream() {
    let stub = Stub::start(serve);
    run(&at(&stub.url), &session([work(2), json!({"http": "GET"}), work(3)])).await;
    let methods: Vec<_> = stub.asked().into_iter().map(|asked| asked.method).collect();
    assert_eq!(methods, ["POST", "POST", "POST", "GET", "POST", "DELETE"]);
}

#[tokio::test]
async fn a_refused_stream_is_asked_for_once_and_leaves_the_session_under_judgement() {
    for (status, headers) in [(405, ""), (404, ""), (302, "location: http://docs.invalid/\r\n")] {
        let stub = Stub::start(move |asked: &Asked, out: &mut dyn Write| match &*asked.method {
            "GET" => respond(out, status, headers, ""),
            _ if asked.is("ping") => {
                stub::reply(asked, out, r#""error":{"code":-32601,"message":""}"#)
            }
            _ => serve(asked, out),
        });
        let trace = run(&at(&stub.url), &session([work(2), work(3), ping(4)])).await;
        assert_eq!(gets(&stub), 1);
        assert!(broken_rules(&trace).contains(&"ping.answered"), "{status}");
        assert!(!broken_rules(&trace).contains(&"http.get-stream"), "{status}");
    }
}

#[tokio::test]
async fn a_stream_whose_head_never_comes_is_no_hang() {
    let stub = Stub::start(|asked: &Asked, out: &mut dyn Write| match &*asked.method {
        "GET" => Ok(()),
        _ if asked.is("tools/call") => stub::reply(asked, out, DONE),
        _ => serve(asked, out),
    });
    // The short wait also applies to the handshake, so a loaded machine gets more tries.
    for timeout in [200, 2_000, 20_000].map(Duration::from_millis) {
        let options = RunOptions { timeout, ..patient() };
        let trace = try_run(&at(&stub.url), &session([work(2)]), &options).await.unwrap();
        if gets(&stub) > 0 && broken_rules(&trace).is_empty() {
            return assert_eq!(result(&trace, 2), json!({"content": []}));
        }
    }
    panic!("every run gave up on the server");
}

/// A server that forgets a session at its first `tools/call`, which has this effect.
fn forgetful(effect: fn(&mut dyn Write) -> io::Result<()>) -> Stub {
    let ended = Mutex::new(Vec::new());
    Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        let session = asked.header("mcp-session-id").map(str::to_owned);
        if ended.lock().unwrap().contains(&session) {
            respond(out, 404, "", "")
        } else if asked.is("tools/call") {
            ended.lock().unwrap().push(session);
            effect(out)
        } else {
            serve(asked, out)
        }
    })
}

#[test]
fn a_stream_that_breaks_off_fails_the_gate_though_the_server_is_back_at_once() {
    let stub = forgetful(|out| begin_chunked_stream(out).and(stub::hang_up()));
    let sandbox = Sandbox::new();
    sandbox.write("call.jsonl", session([work(2)]).to_jsonl());
    let run = sandbox.run(&["replay", "call.jsonl", "--http", &stub.url]);
    run.exits(1).says("server.keeps-serving").says("broke off");
}

#[tokio::test]
async fn a_last_call_that_ends_its_session_and_leaves_its_stream_open_is_no_hang() {
    let stub = forgetful(begin_chunked_stream);
    let mut seen = Vec::new();
    // The same short wait applies to the handshake, so a loaded machine gets more tries.
    for timeout in [200, 2_000, 20_000].map(Duration::from_millis) {
        let options = RunOptions { timeout, call_timeout: timeout, ..patient() };
        let trace = try_run(&at(&stub.url), &session([work(2)]), &options).await.unwrap();
        if broken_rules(&trace) == ["http.session-dropped"] {
            return;
        }
        seen.push(broken_rules(&trace).join(" "));
    }
    panic!("{seen:?}");
}
