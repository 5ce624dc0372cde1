//! Logs as people have them: cut off, mixed, or missing parts. None passes with a message unsent.

use super::{initialize, initialized, lines, parse, refusal, reply, request};
use crate::support::{Sandbox, faulty};
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_core::transcript::parse_picking;
use serde_json::{Value, json};

const CRASH: &str = "server.crash:astral";

pub(super) fn call(id: i64, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": {"text": "tea 🍵"}}))
}

fn sent(server: &str, message: &Value) -> String {
    format!("2026-02-03T04:05:06.007Z [{server}] [info] Message from client: {message}\n")
}

fn session(server: &str) -> String {
    [initialize(0), initialized(), call(1, "echo")].map(|message| sent(server, &message)).concat()
}

pub(super) fn methods(script: &Script) -> Vec<&str> {
    let messages = script.steps.iter().filter_map(Step::message);
    messages.map(|message| message["method"].as_str().unwrap()).collect()
}

pub(super) const WHOLE: [&str; 3] = ["initialize", "notifications/initialized", "tools/call"];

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
        "{\n  port: 3000\n}".into(),
    ];
    assert_eq!(parse(session("a") + &lines(noise)), parse(session("a")));
    let wrapped = json!({"direction": "out", "message": initialize(0)});
    let access = json!({"level": 30, "method": "POST", "url": "/mcp"});
    let summary = json!({"level": 30, "method": "initialize", "msg": "handled"});
    assert_eq!(methods(&parse(lines([wrapped, access, summary]))), ["initialize"]);
}

#[test]
fn another_message_with_the_same_method_and_id_is_no_repeat() {
    let first = format!("From client:\n{:#}\n", call(1, "echo"));
    let then = |tool| format!("{first}and then\n{:#}\n", call(1, tool));
    assert_eq!(parse(then("echo")), parse(&first));
    assert!(refusal(then("add")).contains("would not be sent"));

    let summary = "12:00 handled method=tools/call\n";
    let once = format!("12:00 got {}\n{summary}12:00 replied method=tools/call\n", call(1, "echo"));
    assert_eq!(methods(&parse(&once)), WHOLE);
    assert!(refusal(once + summary).starts_with("input:4: "));
}

#[test]
fn a_refusal_by_the_client_gets_a_note() {
    let refusal = json!({"jsonrpc": "2.0", "id": 0, "error": {"code": -1, "message": "no"}});
    let asked = format!("12:00 Message from server: {}\n", request(0, "roots/list", json!({})));
    let script = parse(session("a") + &asked + &sent("a", &refusal));
    assert!(script.header.notes[0].starts_with("on line 5 the client refuses"));
}

#[test]
fn no_slip_of_one_character_loses_a_message() {
    let [first, second] = [1, 2].map(|id| request(id, "tools/list", json!({"n": id})).to_string());
    let url = "localhost:1/mcp";
    for text in [
        format!(
            "1:00 [a] [info] Message from client: {first}\n1:00 [a] [info] Message from client: {second}\n"
        ),
        format!("1:00 -> {first}\n1:00 <- {}\n1:00 -> {second}\n", reply(1, json!({}))),
        format!("$ curl {url} \\\n -d '{first}'\n$ curl {url} -d {}\n", json!(second)),
        format!("printf '%s\\n' '{first}' $'{second}' | é\n"),
        format!("cat <<EOF | a\n{first}\n{second}\nEOF\n"),
        lines([first, second].map(|message| json!({"from": "client", "line": message}))),
    ] {
        for (at, slip) in text.char_indices() {
            let changed = format!("{}{}", &text[..at], &text[at + slip.len_utf8()..]);
            if let Ok(script) = parse_picking("input", changed.as_bytes(), &[]) {
                let is_added = |step: &&Step| step.to_line().contains("initialize");
                assert!(
                    script.steps.iter().filter(|step| !is_added(step)).count() >= 2,
                    "{changed}"
                );
            }
        }
    }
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
    let forms: [fn(&str, &Value) -> String; 9] = [
        sent,
        |name, message| format!("12:00:01 [info] {name}: Sending {message}\n"),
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
