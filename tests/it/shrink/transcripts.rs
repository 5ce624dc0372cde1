use super::opening;
use crate::support::*;
use mcp_lockstep_core::finding::Finding;
use serde_json::{Value, json};

const OPENING: [&str; 2] = ["initialize", "notifications/initialized"];

/// A session of harmless requests, in which the culprits are evenly scattered.
fn session(length: usize, culprits: &[Value]) -> Vec<Value> {
    let noise = |id| match id % 3 {
        0 => request(id, "ping", json!({})),
        1 => request(id, "prompts/list", json!({})),
        _ => request(id, "tools/call", json!({"name": "echo", "arguments": {"text": "hi"}})),
    };
    let mut steps = opening();
    steps.extend((2..length).map(noise));
    for (nth, culprit) in (1..).zip(culprits) {
        steps[nth * length / (culprits.len() + 1)] = culprit.clone();
    }
    steps
}

fn shrink(sandbox: &Sandbox, steps: &[Value], target: &[&str]) -> Vec<Value> {
    sandbox.write("in.jsonl", lines(steps));
    let args =
        [&["shrink", "in.jsonl", "-o", "out.jsonl", "--shrink-time", "30m"], target].concat();
    sandbox.run(&args).exits(0);
    let repro = sandbox.read("out.jsonl");
    let steps = repro.lines().skip(1);
    steps.map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_methods(steps: &[Value], after_opening: &[&str]) {
    let message = |step: &Value| step.get("send").unwrap_or(step).clone();
    let methods: Vec<Value> = steps.iter().map(|step| message(step)["method"].take()).collect();
    assert_eq!(methods, [&OPENING, after_opening].concat());
}

fn greeting() -> Value {
    request(5003, "prompts/get", json!({"name": "greeting"}))
}

fn three_steps() -> [Value; 3] {
    [
        request(5001, "logging/setLevel", json!({"level": "error"})),
        request(5002, "resources/subscribe", json!({"uri": "specimen://files/readme"})),
        greeting(),
    ]
}

const THREE_METHODS: [&str; 3] = ["logging/setLevel", "resources/subscribe", "prompts/get"];

#[test]
fn three_scattered_messages_are_found_among_a_thousand() {
    let (sandbox, server) = (Sandbox::new(), faulty(&["server.crash:three-steps"]));
    let repro = shrink(&sandbox, &session(1000, &three_steps()), &["--stdio", &server]);
    assert_methods(&repro, &THREE_METHODS);
    let starts = sandbox.report().stats.server_starts;
    assert!(starts <= 120, "{starts} starts");

    sandbox.run(&["replay", "out.jsonl", "--stdio", &server]).exits(1);
    sandbox.run(&["replay", "out.jsonl", "--stdio", &specimen(&[])]).exits(0);
    let from_another = shrink(&sandbox, &session(20, &three_steps()), &["--stdio", &server]);
    assert_eq!(from_another, repro);
}

/// The specimen's own flaky fault is random, and a test must not be.
fn with_flaky_server() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = format!(
        "echo >> starts; if [ $(($(wc -l < starts) % 3)) = 0 ]; then exec {}; else exec {}; fi",
        faulty(&["server.crash:three-steps"]),
        specimen(&[])
    );
    sandbox.write("flaky.sh", script);
    sandbox
}

const STEADY: &str = "jsonrpc.method-not-found";

fn shrunk_on_a_changing_server(steps: &[Value], earlier: &str, later: &str) -> Finding {
    let sandbox = Sandbox::new();
    shrink(&sandbox, steps, &["--stdio", sandbox.changing_server(earlier, later)]);
    sandbox.report().findings.remove(0)
}

fn shrunk_beside_a_steady_fault(header: Value, step: Value, later: &str) -> Finding {
    let steps = [vec![header], opening(), vec![request(2, "lockstep/unknown", json!({})), step]];
    shrunk_on_a_changing_server(&steps.concat(), &faulty(&[STEADY]), later)
}

#[test]
fn the_failure_that_a_file_states_is_awaited_though_another_shows_first() {
    let (later, ping) = (faulty(&[STEADY, "ping.answered"]), request(3, "ping", json!({})));
    let named = json!({"lockstep": 1, "kind": "repro", "rule": "ping.answered"});
    let expecting = json!({"send": ping, "expect": {"result": {}}});
    for (header, step) in [(named, ping), (json!({"lockstep": 1}), expecting)] {
        assert_eq!(shrunk_beside_a_steady_fault(header, step, &later).rule, "ping.answered");
    }
}

#[test]
fn the_named_finding_is_awaited_though_its_rule_is_broken_in_another_way() {
    let call =
        |id, text| request(id, "tools/call", json!({"name": "echo", "arguments": {"text": text}}));
    let (sandbox, named) = (Sandbox::new(), faulty(&["server.crash:astral"]));
    shrink(&sandbox, &[opening(), vec![call(2, "🚀")]].concat(), &["--stdio", &named]);
    let id = sandbox.report().findings.remove(0).id;

    let other = faulty(&["server.crash:three-steps"]);
    let header = json!({"lockstep": 1, "rule": "server.crash", "finding": id});
    let steps = [vec![header], opening(), vec![call(2, "🚀")], three_steps().into()].concat();
    assert_eq!(shrunk_on_a_changing_server(&steps, &other, &named).id, id);
}

#[test]
fn a_crash_that_shows_late_comes_before_a_steady_divergence() {
    let astral = request(3, "tools/call", json!({"name": "echo", "arguments": {"text": "🚀"}}));
    let later = faulty(&[STEADY, "server.crash:astral"]);
    let finding = shrunk_beside_a_steady_fault(json!({"lockstep": 1}), astral, &later);
    assert_eq!(finding.rule, "server.crash");
}

#[test]
fn shrinking_another_failure_than_the_named_one_is_said() {
    for (named, is_other) in [
        (json!({"lockstep": 1, "rule": "ping.answered"}), true),
        (json!({"lockstep": 1, "rule": STEADY, "finding": format!("{STEADY}-0000")}), true),
        (json!({"lockstep": 1, "rule": STEADY}), false),
    ] {
        let ping = request(3, "ping", json!({}));
        let finding = shrunk_beside_a_steady_fault(named, ping, &faulty(&[STEADY]));
        assert_eq!(finding.rule, STEADY);
        assert_eq!(finding.evidence.iter().any(|it| it.contains("this is another")), is_other);
    }
}

#[test]
fn a_crash_is_the_named_one_with_or_without_illegal_input() {
    let (sandbox, server) = (Sandbox::new(), faulty(&["server.crash:astral"]));
    let astral = request(3, "tools/call", json!({"name": "echo", "arguments": {"text": "🚀"}}));
    let header = |rule| vec![json!({"lockstep": 1, "rule": rule})];
    let steps = [header("server.crash"), opening(), vec![json!({"raw": "{"}), astral.clone()]];
    shrink(&sandbox, &steps.concat(), &["--stdio", &server]);
    let finding = sandbox.report().findings.remove(0);
    assert_eq!(finding.rule, "server.crash");
    assert!(!finding.evidence.join("\n").contains("this is another"), "{:?}", finding.evidence);

    sandbox.write("in.jsonl", lines([header("server.survives"), opening(), vec![astral]].concat()));
    sandbox.run(&["export", "in.jsonl", "--as", "sh", "--stdio", &server]).exits(0);
}

#[test]
fn a_flaky_failure_is_confirmed_even_with_no_time_to_shrink() {
    let sandbox = with_flaky_server();
    sandbox.write("in.jsonl", lines(session(12, &three_steps())));
    let hurried = ["--shrink-time", "0s", "--stdio", "sh flaky.sh"];
    sandbox.run(&[&["shrink", "in.jsonl", "-o", "out.jsonl"][..], &hurried].concat()).exits(0);
    assert_ne!(sandbox.report().findings[0].reproduced[0], 0);
}

#[test]
fn a_failure_that_shows_one_time_in_three_is_shrunk_and_counted() {
    let sandbox = with_flaky_server();
    let repro = shrink(&sandbox, &session(12, &three_steps()), &["--stdio", "sh flaky.sh"]);
    assert_methods(&repro, &THREE_METHODS);
    let [failed, runs] = sandbox.report().findings[0].reproduced;
    assert!(0 < failed && failed < runs, "{failed} of {runs}");
}

#[test]
fn a_hang_is_shrunk() {
    let prompt = json!({"type": "ref/prompt", "name": "review"});
    let params = json!({"ref": prompt, "argument": {"name": "code", "value": "x"}});
    let steps = session(30, &[request(5001, "completion/complete", params)]);
    let (sandbox, server) = (Sandbox::new(), faulty(&["jsonrpc.reply"]));
    let repro =
        shrink(&sandbox, &steps, &["--stdio", &server, "--timeout", "1s", "--hang-timeout", "4s"]);
    assert_methods(&repro, &["completion/complete"]);
    assert_eq!(sandbox.report().findings[0].rule, "jsonrpc.reply");
}

#[test]
fn a_server_that_is_slow_to_die_is_reported_for_its_crash() {
    let sandbox = Sandbox::new();
    let forward =
        r#"while read -r line; do case $line in *doom*) break ;; esac; echo "$line"; done"#;
    sandbox.write("slow.sh", format!("{{ {forward}; sleep 1; }} | {}; exit 3", specimen(&[])));
    sandbox.write("in.jsonl", lines([opening(), vec![request(2, "doom", json!({}))]].concat()));
    let target = ["--stdio", "sh slow.sh", "--timeout", "500ms", "--shrink-time", "0s"];
    sandbox.run(&[&["replay", "in.jsonl"][..], &target].concat()).exits(1);
    let rules: Vec<_> = sandbox.report().findings.into_iter().map(|it| it.rule).collect();
    assert_eq!(rules, ["server.crash"]);
}

#[test]
fn an_unmet_expectation_keeps_its_request_and_its_handshake() {
    let call = json!({"name": "add", "arguments": {"a": 20, "b": 22}});
    let expect = json!({"result": {"content": [{"text": "43"}]}});
    let asserted = json!({"send": request(5001, "tools/call", call.clone()), "expect": expect});
    let repro = shrink(&Sandbox::new(), &session(60, &[asserted]), &["--stdio", &specimen(&[])]);
    assert_methods(&repro, &["tools/call"]);
    assert_eq!(repro[2]["send"]["params"], call);
    assert_eq!(repro[2]["expect"], expect);
}

#[test]
fn a_cursor_stays_bound_to_the_page_that_issued_it() {
    let first = json!({"send": request(5001, "prompts/list", json!({})), "label": "page"});
    let cursor = json!({"cursor": {"$from": "page", "pointer": "/result/nextCursor"}});
    let steps = session(40, &[first, request(5002, "prompts/list", cursor)]);
    let server = faulty(&["pagination.issued-cursor"]);
    let repro = shrink(&Sandbox::new(), &steps, &["--stdio", &server]);
    assert_methods(&repro, &["prompts/list", "prompts/list"]);
    assert_eq!(repro[3]["params"]["cursor"]["$from"], repro[2]["label"]);
}

#[test]
fn each_candidate_gets_sessions_of_its_own() {
    let server = HttpSpecimen::start(&["--fault", "http.session-ended"]);
    let in_session = |name: &str, steps: Vec<Value>| -> Vec<Value> {
        let named = |message| json!({"send": message, "session": name});
        steps.into_iter().map(named).collect()
    };
    let mut steps = in_session("idle", session(10, &[]));
    steps.extend(in_session("ended", session(10, &[])));
    steps.push(json!({"http": "DELETE", "session": "ended"}));
    steps.extend(in_session("ended", vec![greeting()]));
    let repro = shrink(&Sandbox::new(), &steps, &["--http", &server.url]);
    assert_eq!(repro[0]["method"], "initialize");
    let ping = json!({"jsonrpc": "2.0", "id": 2, "method": "ping"});
    assert_eq!(repro[1..], [json!({"http": "DELETE"}), ping]);
}
