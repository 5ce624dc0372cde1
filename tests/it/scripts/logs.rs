//! Logs as people have them: cut off, mixed, or missing parts. None passes with a message unsent.

use super::{initialize, initialized, lines, parse, refusal, reply, request};
use crate::support::{Sandbox, faulty};
use mcp_lockstep::script::{Script, Step};
use mcp_lockstep::transcript::parse_picking;
use serde_json::{Value, json};

const CRASH: &str = "server.crash:astral";

fn call(id: i64, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": {"text": "tea 🍵"}}))
}

fn sent(server: &str, message: &Value) -> String {
    format!("2026-02-03T04:05:06.007Z [{server}] [info] Message from client: {message}\n")
}

fn session(server: &str) -> String {
    [initialize(0), initialized(), call(1, "echo")].map(|message| sent(server, &message)).concat()
}

fn methods(script: &Script) -> Vec<&str> {
    let messages = script.steps.iter().filter_map(Step::message);
    messages.map(|message| message["method"].as_str().unwrap()).collect()
}

const WHOLE: [&str; 3] = ["initialize", "notifications/initialized", "tools/call"];

/// Replays `text` on a server that its call crashes, and gives the report's notes.
fn notes_of_crash(text: &str, flags: &[&str]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("in.log", text);
    sandbox.run(&[&["replay", "in.log", "--stdio", &faulty(&[CRASH])], flags].concat()).exits(1);
    assert_eq!(sandbox.report().findings[0].rule, "server.crash");
    sandbox.report().notes.join("\n")
}

#[test]
fn a_log_that_begins_after_the_handshake_gets_one_and_a_note() {
    let tail = sent("a", &call(7, "echo"));
    assert!(notes_of_crash(&tail, &[]).contains("in.log: it begins in the middle of a session"));
    for text in [
        tail,
        sent("a", &initialized()) + &sent("a", &call(0, "echo")),
        format!("12:00 {}\n12:01 {}\n", reply(6, json!({})), call(7, "echo")),
        lines([json!({"direction": "out", "message": call(7, "echo")})]),
        lines([call(7, "echo"), reply(7, json!({}))]),
    ] {
        let script = parse(&text);
        assert_eq!(methods(&script), WHOLE, "{text}");
        let id = |step: usize| &script.steps[step].message().unwrap()["id"];
        assert_ne!(id(0), id(2));
    }
}

#[test]
fn a_tail_takes_the_handshake_of_the_next_run() {
    let restart = "2026-02-03T04:05:06.007Z [a] [info] Initializing server...\n";
    let script = parse(sent("a", &call(7, "echo")) + restart + &session("a"));
    assert_eq!(methods(&script), [&WHOLE[..], &["tools/call"]].concat());
    assert_eq!(script.steps[0].message(), Some(&initialize(0)));
}

#[test]
fn no_handshake_is_added_where_none_is_missing() {
    let stateless = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let refused = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32600, "message": "no"}});
    for text in [
        lines([call(1, "echo")]),
        lines([call(1, "echo"), refused]),
        sent("a", &request(1, "tools/call", stateless)),
        format!("12:00 [a] [info] Initializing server...\n{}", sent("a", &call(1, "echo"))),
    ] {
        assert_eq!(methods(&parse(&text)), ["tools/call"], "{text}");
    }
    assert!(parse(lines([call(1, "echo")])).header.notes[0].contains("sent as written"));
}

#[test]
fn a_later_run_with_another_handshake_is_refused() {
    let restart = "12:00 [a] [info] Initializing server...\n";
    let upgraded = session("a").replace("2025-11-25", "2025-06-18");
    let cause = refusal(session("a") + restart + &upgraded);
    assert!(cause.starts_with("input:5: the server was started again here"), "{cause}");
}

#[test]
fn requests_from_the_inspector_get_their_envelope() {
    let copied = json!({"method": "tools/call", "params": call(1, "echo")["params"]});
    let opening = json!({"method": "initialize"});
    assert!(notes_of_crash(&format!("{copied:#}"), &[]).contains("no JSON-RPC envelope"));
    for text in [
        format!("{copied:#}"),
        format!("Request:\n{copied:#}\nResponse:\n{{}}\n"),
        format!("{opening:#}\n{:#}\n{copied:#}\n{{}}", json!({"serverInfo": {"name": "a"}})),
        json!([{"request": opening, "response": {}}, {"request": copied}]).to_string(),
        lines([&initialize(1), &initialized(), &copied]),
        lines([&copied, &json!({"method": "notifications/message", "params": {}})]),
    ] {
        let script = parse(&text);
        assert_eq!(methods(&script), WHOLE, "{text}");
        let [first, _, last] = [0, 1, 2].map(|step| script.steps[step].message().unwrap());
        assert!(first["params"]["protocolVersion"].is_string(), "{text}");
        assert_eq!((&last["jsonrpc"], &last["params"]), (&json!("2.0"), &copied["params"]));
        assert!(last["id"].is_number() && last["id"] != first["id"], "{text}");
    }
    let on_purpose = json!({"id": 2, "method": "ping"});
    assert_eq!(parse(lines([&initialize(1), &on_purpose])).steps[1], Step::send(on_purpose));
    assert!(
        refusal(lines([&opening, &json!({"mehtod": "a", "params": {}})])).starts_with("input:2:")
    );
}

#[test]
fn whatever_looks_like_a_message_and_is_not_sent_is_an_error_with_its_line() {
    let lost = call(2, "echo").to_string();
    let plain = format!("12:00 got {}\n12:00 got {}\n", initialize(0), initialized());
    for opening in [session("a"), plain] {
        let line = opening.lines().count() + 1;
        for rest in [
            format!("12:01 got {}", lost.replace('"', "'")),
            format!("12:01 level=info body={}", json!(lost)),
            format!("12:01,in,\"{}\"", lost.replace('"', "\"\"")),
            format!("12:01 got {}", lost.replace('"', "&quot;")),
            format!("12:01 got {}", lost.replace('"', "”")),
            format!("12:01 [server stderr] {lost}"),
            format!("12:01 Message from server: {lost}"),
            format!("# {lost}"),
            "12:01 got { jsonrpc: '2.0', id: 2, method: 'tools/call' }".into(),
            "12:01 got { jsonrpc: '2.0', id: 2, method: 'reindex' }".into(),
            "12:01 got JSONRPCRequest(method='prompts/get', params=None, id=2)".into(),
            "12:01 handled method=tools/call id=2".into(),
            "12:01 calling resources/read {\"uri\": \"a:b\"}".into(),
            "12:01 [a] [info] Message from client: [object Object]".into(),
            "Origin: http://elsewhere.invalid".into(),
        ] {
            let cause = refusal(opening.clone() + &rest);
            assert!(cause.starts_with(&format!("input:{line}: ")), "{rest}: {cause}");
        }
    }
    let wrapped = json!({"direction": "out", "message": initialize(0)});
    for other in [
        json!({"direction": "out", "content": call(2, "a")}),
        json!({"msg": lost.replace('"', "'")}),
    ] {
        assert!(refusal(lines([&wrapped, &other])).starts_with("input:2: this line looks like"));
    }
    let two_lists = json!({"messages": [initialize(0)], "later": [call(2, "a")]});
    assert!(refusal(two_lists.to_string()).contains("looks like a `tools/call` message"));
}

#[test]
fn lines_that_repeat_a_message_or_are_about_something_else_are_skipped() {
    let noise = [
        format!("got {}", call(1, "echo").to_string().replace('"', "'")),
        format!("[server stderr] {}", call(1, "echo")),
        "handled method=tools/call id=1 in 3ms".into(),
        "fetch { method: 'POST', url: '/a/b' } for {\"payment\": {\"method\": \"card\"}}".into(),
        "echo isn't slow; curl is".into(),
    ];
    assert_eq!(parse(session("a") + &lines(noise)), parse(session("a")));
    let wrapped = json!({"direction": "out", "message": initialize(0)});
    let access = json!({"level": 30, "method": "POST", "url": "/mcp"});
    assert_eq!(methods(&parse(lines([wrapped, access]))), ["initialize"]);
}

#[test]
fn every_message_on_a_line_or_in_a_string_is_read() {
    let all = [initialize(0), initialized(), call(1, "echo")];
    let [first, second, third] = &all;
    for text in [
        format!("'{first}', '{second}', '{third}' | node server.js"),
        format!("12:00 {{\"pid\": 1}} sent {first}\n12:00 sent {second} sent {third}"),
        lines([json!({"from": "client", "data": lines(&all)})]),
        lines(all.iter().map(|it| json!({"log": format!("got {it}\n"), "stream": "stderr"}))),
    ] {
        assert_eq!(parse(&text), parse(lines(&all)), "{text}");
    }
}

#[test]
fn a_file_without_the_clients_messages_says_to_record() {
    for text in [
        "12:00 [a] [info] Message from client: method=\"tools/list\" id=1 { metadata: undefined }"
            .into(),
        "12:00 INFO Processing request of type CallToolRequest\n12:01 done { ok: true }".into(),
        "12:00 handled method=tools/call id=1".into(),
        lines([reply(1, json!({}))]),
    ] {
        assert!(refusal(&text).contains("`mcp-lockstep record`"), "{text}");
    }
}

#[test]
fn a_log_of_several_servers_names_them_and_one_can_be_picked() {
    let forms: [fn(&str, &Value) -> String; 8] = [
        sent,
        |name, message| format!("12:00:01 [info] [{name}] Message from client: {message}\n"),
        |name, message| format!("[2026-02-03 04:05:06] [DEBUG] [mcp] [{name}] --> {message}\n"),
        |name, message| format!("{name}   | received {message}\n"),
        |name, message| format!("Feb  3 04:05:06 box {name}[812]: {message}\n"),
        |name, message| format!("time=12:00 server={name} sending {message}\n"),
        |name, message| format!("12:00 [DEBUG] MCP server \"{name}\": sending {message}\n"),
        |name, message| lines([json!({"server": name, "message": message})]),
    ];
    for form in forms {
        let mixed = [
            form("task-list", &initialize(0)),
            form("s3", &call(5, "erase")),
            form("task-list", &initialized()),
            form("task-list", &call(1, "echo")),
        ];
        let mixed = mixed.concat();
        let cause = refusal(&mixed);
        let parts = ["input:2: ", "task-list` (line 1)", "s3` (line 2)", "--log-server NAME"];
        assert!(parts.iter().all(|part| cause.contains(part)), "{cause}");
        let picked = |name: &str| parse_picking("input", mixed.as_bytes(), &[name.to_owned()]);
        assert_eq!(picked("task-list").unwrap(), parse(session("a")), "{mixed}");
        assert_eq!(picked("s3").unwrap().steps[2], Step::send(call(5, "erase")));
        assert!(picked("s4").unwrap_err().to_string().contains("s4 is not one of"));
    }
    notes_of_crash(&(sent("b", &call(5, "erase")) + &session("a")), &["--log-server", "a"]);
}

#[test]
fn a_message_of_no_named_server_is_not_given_to_the_picked_one() {
    let unnamed = format!("12:00 Message from client: {}\n", call(9, "erase"));
    let text = session("a") + &session("b") + &unnamed;
    let cause = parse_picking("input", text.as_bytes(), &["a".into()]).unwrap_err();
    assert!(cause.to_string().starts_with("input:7: "), "{cause}");
}

#[test]
fn tags_that_change_from_line_to_line_are_not_servers() {
    let all = [initialize(0), initialized(), call(1, "echo")];
    let line = |(n, message): (usize, &Value)| {
        let (level, method) = (["INFO", "debug", "warn"][n], message["method"].as_str().unwrap());
        format!(
            "[12:00:0{n}] [{level}] [app] [req-{n}] [9f{n}ab3c1] [io.py:{n}] [{method}] [+{n}ms] {message}"
        )
    };
    assert_eq!(parse(lines(all.iter().enumerate().map(line))), parse(lines(&all)));
}

fn archive(calls: &[(&str, Value, u16, &[(&str, &str)])]) -> String {
    let entry = |(url, body, status, headers): &(&str, Value, u16, &[(&str, &str)])| {
        let headers = headers.iter().map(|(name, value)| json!({"name": name, "value": value}));
        let (headers, body) = (Value::from_iter(headers), json!({"text": body.to_string()}));
        let request = json!({"method": "POST", "url": url, "headers": headers, "postData": body});
        json!({"request": request, "response": {"status": status}})
    };
    json!({"log": {"entries": Value::from_iter(calls.iter().map(entry))}}).to_string()
}

#[test]
fn an_archive_loses_no_request_either() {
    let (here, there) = ("http://127.0.0.1:1/mcp", "http://127.0.0.1:2/s/hunter2/mcp");
    let mixed = archive(&[(here, initialize(0), 200, &[]), (there, call(1, "erase"), 200, &[])]);
    let cause = refusal(&mixed);
    assert!(cause.contains("`127.0.0.1:2`") && !cause.contains("hunter2"), "{cause}");
    let picked = parse_picking("input", mixed.as_bytes(), &["127.0.0.1:1".into()]).unwrap();
    assert_eq!(methods(&picked), ["initialize"]);

    let unrepeated = archive(&[(here, initialize(0), 200, &[]), (here, call(1, "a"), 401, &[])]);
    assert_eq!(methods(&parse(unrepeated)), ["initialize", "tools/call"]);
    let relayed = json!({"forward": call(1, "a")});
    let hidden = archive(&[(here, initialize(0), 200, &[]), (there, relayed, 200, &[])]);
    assert!(refusal(hidden).contains("would not be sent"));
}

#[test]
fn an_archive_that_begins_in_a_session_opens_one_and_keeps_a_foreign_origin() {
    let tail = |status, origin| {
        let headers = [("Mcp-Session-Id", "old"), ("Origin", origin)];
        parse(archive(&[("http://127.0.0.1:1/mcp", call(1, "echo"), status, &headers)]))
    };
    let served = tail(200, "http://localhost:6274");
    assert_eq!(methods(&served), WHOLE);
    assert_eq!(served.steps[2], Step::send(call(1, "echo")));
    let refused = tail(404, "http://elsewhere.invalid");
    let kept = json!({"origin": "http://elsewhere.invalid", "mcp-session-id": "old"});
    assert_eq!(Value::from(refused.steps[0].headers.clone()), kept);
}
