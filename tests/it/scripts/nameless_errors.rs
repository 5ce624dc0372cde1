//! On stdio and HTTP+SSE, only its timing tells which step an error with no id is for.

use super::pin::{expectations, pin};
use super::{initialize, lines, parse, request, write_session};
use crate::support::{Run, Sandbox, specimen};
use crate::transports::stub::{Asked, Stub, begin, respond};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Write;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

/// The specimen, except for lines that match a shell pattern. `action` has its stdout.
fn intercepting(sandbox: &Sandbox, pattern: &str, action: &str) -> &'static str {
    let choice = format!(
        r#"case $line in {pattern}) {{ {action}; }} >&3;; *) printf '%s\n' "$line";; esac"#
    );
    let server = specimen(&[]);
    sandbox
        .write("server.sh", format!("exec 3>&1; while read -r line; do {choice}; done | {server}"));
    "sh server.sh"
}

/// A test that is to pass never reaches its time-out, however loaded the machine is.
fn run_exported(sandbox: &Sandbox, made_on: &str, run_on: &str) -> Run {
    run_exported_within("120", sandbox, made_on, run_on)
}

fn run_exported_within(seconds: &str, sandbox: &Sandbox, made_on: &str, run_on: &str) -> Run {
    sandbox
        .run(&["export", "in.jsonl", "--as", "sh", "-o", "test.sh", "--stdio", made_on])
        .exits(0);
    let mut test = sandbox.program("sh");
    test.arg("test.sh").env("MCP_COMMAND", run_on).env("MCP_TIMEOUT", seconds);
    Run::from(test.output().unwrap())
}

#[test]
fn an_error_with_no_id_stays_with_the_step_that_earned_it() {
    let server = specimen(&[]);
    let (garbage, null_id) = (json!({"raw": "{"}), json!({"send": request((), "ping", json!({}))}));
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"});
    let (sandbox, run) = pin(&[null_id.clone(), garbage.clone(), notice], &["--stdio", &server]);
    run.exits(0);
    let pinned = expectations(&parse(sandbox.read("pin.jsonl")));
    let codes = [2, 3, 4].map(|step| pinned[step]["error"]["code"].as_i64());
    assert_eq!(codes, [Some(-32600), Some(-32700), None]);
    sandbox.run(&["replay", "pin.jsonl", "--stdio", &server]).exits(0);

    let expecting = json!({"send": null_id["send"], "expect": {"error": {"code": -32600}}});
    // {"jsonrpc":"2.0","method":"x","params":{"a":"é"}}, in Latin-1.
    let latin = json!({"raw_base64": "eyJqc29ucnBjIjoiMi4wIiwibWV0aG9kIjoieCIsInBhcmFtcyI6eyJhIjoi6SJ9fQ=="});
    for malformed in [garbage, latin] {
        write_session(&sandbox, &[malformed, expecting.clone()]);
        sandbox.run(&["replay", "in.jsonl", "--stdio", &server]).exits(0);
    }
}

#[test]
fn an_answer_that_may_be_another_steps_is_not_pinned() {
    let server = specimen(&[]);
    let null_id = json!({"send": request((), "ping", json!({}))});
    let (sandbox, run) = pin(&[json!({"raw": "{", "wait": false}), null_id], &["--stdio", &server]);
    run.exits(0).says("Step 4 is not pinned");
    assert_eq!(parse(sandbox.read("pin.jsonl")).steps[3].expect, None);

    let ping = request(1, "ping", json!({}));
    let (sandbox, run) = pin(&[json!({"send": [ping]}), ping], &["--stdio", &server]);
    run.exits(0);
    let pinned = expectations(&parse(sandbox.read("pin.jsonl")));
    assert_eq!(
        [&pinned[2], &pinned[3]],
        [&json!({"error": {"code": -32600}}), &json!({"result": {}})]
    );
}

#[test]
fn the_servers_requests_are_answered_while_a_refusal_is_waited_for() {
    let ask = request(1, "tools/call", json!({"name": "ask", "arguments": {"what": "roots"}}));
    let asking = json!({"send": ask, "wait": false, "label": "a"});
    let steps = [asking, json!({"raw": "{"}), json!({"await": "a"})];
    let (sandbox, run) = pin(&steps, &["--stdio", &specimen(&[])]);
    run.exits(0);
    let pinned = expectations(&parse(sandbox.read("pin.jsonl")));
    assert_eq!(pinned[2], json!({"result": {"isError": false}}));
}

#[test]
fn a_notification_is_judged_by_what_its_holes_stand_for() {
    let nested = json!({"send": {"jsonrpc": "2.0", "method": "x", "params": {"$nest": 3}}});
    let sandbox = Sandbox::new();
    let refuse =
        r#"sleep 0.1; echo '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"No"}}'"#;
    let server = intercepting(&sandbox, "*'[[[]]]'*", refuse);
    write_session(&sandbox, &[nested, json!({"raw": "{", "expect": {"error": {"code": -32700}}})]);
    sandbox.run(&["replay", "in.jsonl", "--stdio", server]).exits(0);
}

#[test]
fn an_expected_result_is_waited_for_past_an_earlier_steps_error() {
    let odd_id = json!({"send": request(1.5, "vendor/slow", json!({})), "expect": {"result": {}}});
    let sandbox = Sandbox::new();
    // It needs an answer first, so it cannot reply once the run has closed its input.
    let serve = r#"sleep 0.2; echo '{"jsonrpc":"2.0","id":"s","method":"ping"}'
        read -r line && echo '{"jsonrpc":"2.0","id":1.5,"result":{}}'"#;
    let server = intercepting(&sandbox, "*vendor/slow*", serve);
    write_session(&sandbox, &[json!({"raw": "{"}), odd_id]);
    sandbox.run(&["replay", "in.jsonl", "--stdio", server]).exits(0);
    run_exported(&sandbox, server, server).exits(0);
}

#[test]
fn await_waits_for_the_refusal_of_a_pipelined_step() {
    let garbage = json!({"raw": "{", "wait": false, "label": "a"});
    let refused = |mut step: Value, code: i64| {
        step["expect"] = json!({"error": {"code": code}});
        step
    };
    let (awaiting, ping) = (json!({"await": "a"}), request(1, "ping", json!({})));
    let (sandbox, server) = (Sandbox::new(), specimen(&[]));
    for steps in [
        [refused(garbage.clone(), -32700), awaiting.clone(), ping],
        [garbage, awaiting, refused(json!({"raw": "[]"}), -32600)],
    ] {
        write_session(&sandbox, &steps);
        sandbox.run(&["replay", "in.jsonl", "--stdio", &server]).exits(0);
        run_exported(&sandbox, &server, &server).exits(0);
    }
}

#[test]
fn set_up_steps_wait_for_each_others_refusals() {
    let refused = json!({"raw": "[]", "expect": {"error": {"code": -32600}}});
    let sandbox = Sandbox::new();
    sandbox.write("setup.jsonl", lines([json!({"raw": "{"}), refused]));
    sandbox.run(&["check", "--setup", "setup.jsonl", "--stdio", &specimen(&[])]).exits(0);
    let notes = sandbox.report().notes;
    assert!(notes.iter().all(|note| !note.contains("--setup")), "{notes:?}");
}

#[test]
fn an_exported_test_does_not_take_a_slow_start_for_silence() {
    let sandbox = Sandbox::new();
    let refused = json!({"send": request((), "ping", json!({})), "expect": {"error": {}}});
    sandbox.write("in.jsonl", lines([json!({"raw": "{"}), refused, initialize(0)]));
    let ignoring = intercepting(&sandbox, r#"*'"id":null'*"#, ":");
    sandbox.write("slow.sh", format!("sleep 1.5; exec {ignoring}"));
    run_exported_within("3", &sandbox, &specimen(&[]), "sh slow.sh")
        .exits(1)
        .says("step 2 did not get");
}

#[test]
fn an_exported_test_answers_requests_while_it_waits_for_a_refusal() {
    let sandbox = Sandbox::new();
    // Whatever comes in place of the answer is lost.
    let ask = r#"echo '{"jsonrpc":"2.0","id":"s","method":"ping"}'; read -r line"#;
    let server = intercepting(&sandbox, "'{'", ask);
    let refused = json!({"raw": "[]", "expect": {"error": {"code": -32600}}});
    write_session(&sandbox, &[json!({"raw": "{"}), refused]);
    run_exported(&sandbox, server, server).exits(0);
}

/// A bare HTTP+SSE server, which is slow to say that it cannot parse a message.
fn slow_to_refuse() -> Stub {
    let streams = Mutex::new(HashMap::new());
    Stub::start(move |asked: &Asked, out: &mut dyn Write| {
        if asked.method == "GET" && asked.path == "/mcp" {
            let (path, (sender, replies)) =
                (format!("/{}", asked.number), mpsc::channel::<Value>());
            streams.lock().unwrap().insert(path.clone(), sender);
            begin(out, "text/event-stream")?;
            write!(out, "event: endpoint\ndata: {path}\n\n")?;
            return replies.iter().try_for_each(|reply| {
                std::thread::sleep(Duration::from_millis(if reply["id"].is_null() {
                    200
                } else {
                    0
                }));
                write!(out, "data: {reply}\n\n")
            });
        }
        let Some(stream) = streams.lock().unwrap().get(&asked.path).cloned() else {
            return respond(out, 405, "", "");
        };
        let id = &asked.body["id"];
        let error =
            |code| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "no"}});
        let info = json!({"name": "stub", "version": "1"});
        let agreed =
            json!({"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": info});
        let reply = match asked.body["method"].as_str() {
            None => Some(error(-32700)),
            Some("initialize") => Some(json!({"jsonrpc": "2.0", "id": id, "result": agreed})),
            Some(_) => (!id.is_null()).then(|| error(-32601)),
        };
        reply.map(|reply| stream.send(reply));
        respond(out, 202, "", "")
    })
}

#[test]
fn a_late_refusal_on_the_old_transport_is_waited_for() {
    let server = slow_to_refuse();
    let (sandbox, run) = pin(&[json!({"raw": "{"})], &["--http", &server.url]);
    run.exits(0);
    assert_eq!(expectations(&parse(sandbox.read("pin.jsonl")))[2]["error"]["code"], -32700);
    sandbox.run(&["replay", "pin.jsonl", "--http", &server.url]).exits(0);
}
