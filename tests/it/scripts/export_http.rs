//! A pin's standalone test on HTTP.

use super::{initialize, lines, request, write_session};
use crate::support::{HttpSpecimen, Run, Sandbox};
use crate::transports::stub::{Asked, Stub, begin, except, reply, respond, serve};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::sync::{Mutex, mpsc};

fn export(sandbox: &Sandbox, url: &str, flags: &[&str]) -> Run {
    let words = ["export", "in.jsonl", "--as", "sh", "-o", "test.sh", "--http", url];
    sandbox.run(&[&words, flags].concat())
}

fn run_on(sandbox: &Sandbox, url: &str) -> Run {
    let mut test = sandbox.program("sh");
    test.arg("test.sh").env("MCP_URL", url).env("MCP_TOKEN", "s3cret");
    Run::from(test.output().unwrap())
}

/// `vendor/echo` returns its parameters, beside values that are new each time.
fn echoing(repeats: fn(&Value) -> Value) -> Stub {
    Stub::start(except("vendor/echo", move |asked: &Asked, out: &mut dyn Write| {
        let (n, given) = (asked.number, repeats(&asked.body["params"]));
        let result = json!({"n": n, "a~b": {"list": [n, format!("\"{n}\"")]}, "given": given});
        reply(asked, out, &format!(r#""result":{result}"#))
    }))
}

fn from(pointer: &str) -> Value {
    json!({"$from": "first", "pointer": pointer})
}

fn first() -> Value {
    json!({"send": request(1, "vendor/echo", json!({})), "label": "first"})
}

#[test]
fn values_of_every_type_are_borrowed_afresh() {
    let values = json!({"number": from("/result/n"), "object": from("/result/a~0b")});
    let expect = json!({"result": {"given": values}});
    let sandbox = Sandbox::new();
    write_session(
        &sandbox,
        &[first(), json!({"send": request(2, "vendor/echo", values), "expect": expect})],
    );
    let server = echoing(Value::clone);
    export(&sandbox, &server.url, &[]).exits(0).says("which members and items");
    run_on(&sandbox, &server.url).exits(0);
    let forgetful = echoing(|given| json!({"number": -1, "object": given["object"]}));
    run_on(&sandbox, &forgetful.url).exits(1).says("step 4 did not get");
}

#[test]
fn a_value_that_a_header_would_spell_otherwise_is_refused() {
    let headers = json!({"x-quoted": from("/result/a~0b/list/1")});
    let ping = request(2, "ping", json!({}));
    let sandbox = Sandbox::new();
    write_session(
        &sandbox,
        &[first(), json!({"send": ping, "headers": headers, "expect": {"result": {}}})],
    );
    export(&sandbox, &echoing(Value::clone).url, &[]).exits(2).says("a $from in step 4");
}

#[test]
fn a_step_that_leaves_out_the_token_does_so_in_its_test() {
    let server = HttpSpecimen::start(&["--require-token", "s3cret"]);
    let headers = json!({"authorization": null});
    let step = json!({"send": initialize(1), "headers": headers, "expect": {"status": 401}});
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", lines([step]));
    export(&sandbox, &server.url, &["--token", "s3cret"]).exits(0);
    run_on(&sandbox, &server.url).exits(0);
}

#[test]
fn a_request_on_the_get_stream_is_answered() {
    let (latest_stream, (answer, answered)) = (Mutex::new(None), mpsc::channel());
    let answered = Mutex::new(answered);
    let server = Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        if asked.method == "GET" {
            let (ask, asking) = mpsc::channel();
            *latest_stream.lock().unwrap() = Some(ask);
            begin(out, "text/event-stream")?;
            asking.recv().map_err(io::Error::other)?;
            write!(out, "data: {}\n\n", request(1, "roots/list", json!({})))
        } else if asked.is("vendor/roots") {
            let stream = latest_stream.lock().unwrap().take();
            let asked_for = stream.and_then(|ask| ask.send(()).ok());
            let heard: Option<Value> = asked_for.map(|()| answered.lock().unwrap().recv().unwrap());
            reply(asked, out, &format!(r#""result":{}"#, json!({"heard": heard})))
        } else if let Some(result) = asked.body.get("result") {
            answer.send(result.clone()).unwrap();
            respond(out, 202, "", "")
        } else {
            serve(asked, out)
        }
    });
    let expect = json!({"result": {"heard": {"roots": []}}});
    let sandbox = Sandbox::new();
    write_session(
        &sandbox,
        &[json!({"send": request(1, "vendor/roots", json!({})), "expect": expect})],
    );
    export(&sandbox, &server.url, &[]).exits(0);
    run_on(&sandbox, &server.url).exits(0);
}
