use super::{initialize, lines, parse, request, write_session};
use crate::support::{HttpSpecimen, Run, Sandbox, faulty, repository, specimen};
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_core::script::{Kind, Script};
use serde_json::{Value, json};

pub fn pin(steps: &[Value], target: &[&str]) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    write_session(&sandbox, steps);
    let run = sandbox.run(&[&["pin", "in.jsonl", "-o", "pin.jsonl"], target].concat());
    (sandbox, run)
}

pub fn expectations(pin: &Script) -> Value {
    let expectation = |step: &mcp_lockstep_core::script::Step| {
        step.expect.as_ref().map(|expect| expect.to_json())
    };
    pin.steps.iter().map(expectation).collect()
}

#[test]
fn a_pin_holds_outcomes_and_reasons_but_no_wording() {
    let echo = request(1, "tools/call", json!({"name": "echo", "arguments": {"text": "hi"}}));
    let wrong_claim = json!({"send": request(2, "no/such", json!({})), "expect": {"result": {}}});
    let (sandbox, run) = pin(&[echo, wrong_claim], &["--stdio", &specimen(&[])]);
    run.exits(0).says("Step 4 did not get what it expected");
    let pin = parse(sandbox.read("pin.jsonl"));
    let expected = json!([
        {"result": {"protocolVersion": "2025-11-25"}},
        null,
        {"result": {"isError": false}},
        {"error": {"code": -32601}},
    ]);
    assert_eq!(expectations(&pin), expected);
    assert_eq!(pin.header.kind, Some(Kind::Pin));
    assert_eq!(pin.header.rule.as_deref(), Some("jsonrpc.method-not-found"));
    assert_eq!(
        (&pin.header.why, &pin.header.cites[0]),
        (&pin.steps[3].why, &pin.steps[3].cites[0])
    );
}

#[test]
fn a_broken_pin_shows_its_reasoning() {
    let (sandbox, run) = pin(&[initialize(1)], &["--stdio", &specimen(&[])]);
    run.exits(0);
    let why = parse(sandbox.read("pin.jsonl")).header.why.unwrap();
    let replay =
        sandbox.run(&["replay", "pin.jsonl", "--stdio", &faulty(&["lifecycle.init-once"])]);
    replay.exits(1).says(&why[..40]);
}

#[test]
fn on_http_a_status_is_pinned() {
    let server = HttpSpecimen::start(&[]);
    let (sandbox, run) =
        pin(&[json!({"http": "DELETE"}), request(1, "ping", json!({}))], &["--http", &server.url]);
    run.exits(0);
    let pinned = expectations(&parse(sandbox.read("pin.jsonl")));
    assert_eq!((&pinned[1]["status"], &pinned[3]["status"]), (&json!(202), &json!(404)));
    assert!(pinned[2]["status"].is_null(), "200 and 204 are both right for DELETE");
    sandbox.run(&["replay", "pin.jsonl", "--http", &server.url]).exits(0);
}

#[test]
fn answers_that_break_the_specification_are_not_pinned() {
    let (sandbox, run) =
        pin(&[request(1, "ping", json!({}))], &["--stdio", &faulty(&["ping.answered"])]);
    run.exits(1).says("Nothing was pinned");
    assert!(!sandbox.path("pin.jsonl").exists());
}

#[test]
fn a_lesser_fault_is_left_out_or_under_strict_stops_the_pin() {
    let server = faulty(&["lifecycle.init-once"]);
    let (sandbox, run) = pin(&[initialize(1)], &["--stdio", &server]);
    run.exits(0).says("Step 3 is not pinned");
    assert_eq!(parse(sandbox.read("pin.jsonl")).steps[2].expect, None);

    let (sandbox, run) = pin(&[initialize(1)], &["--stdio", &server, "--strict"]);
    run.exits(1);
    assert!(!sandbox.path("pin.jsonl").exists());
}

#[test]
fn the_input_is_never_replaced() {
    let sandbox = Sandbox::new();
    let text = lines([&initialize(0)]);
    sandbox.write("in.jsonl", &text);
    for command in [&["pin"][..], &["export", "--as", "sh"]] {
        let rest = ["in.jsonl", "-o", "./in.jsonl", "--stdio", &specimen(&[])];
        sandbox.run(&[command, &rest].concat()).exits(2);
        assert_eq!(sandbox.read("in.jsonl"), text);
    }
}

#[test]
fn the_shipped_pins_hold_on_stdio_and_http_and_break_on_their_faults() {
    let (sandbox, server) = (Sandbox::new(), HttpSpecimen::start(&[]));
    let folder = repository("corpus/pins");
    let folder = folder.to_str().unwrap();
    sandbox.run(&["replay", folder, "--stdio", &specimen(&[])]).exits(0);
    sandbox.run(&["replay", folder, "--http", &server.url]).exits(0);
    for name in ["init-once", "pre-handshake-refusal"] {
        sandbox.run(&["pin", "--shipped", name, "-o", "pin.jsonl"]).exits(0);
        let server = faulty(&[&format!("lifecycle.{name}")]);
        sandbox.run(&["replay", "pin.jsonl", "--stdio", &server]).exits(1).says("is right");
    }
}

#[test]
fn what_stdio_cannot_confirm_is_neither_pinned_nor_passed_over_in_silence() {
    let expecting = |id, expect| json!({"send": request(id, "ping", json!({})), "expect": expect});
    let steps =
        [expecting(1, json!({"result": {}, "status": 418})), expecting(2, json!({"status": 418}))];
    let server = specimen(&[]);
    let (sandbox, run) = pin(&steps, &["--stdio", &server]);
    run.exits(0).says("Step 3 expects something of HTTP").says("Step 4 expects");
    let pinned = expectations(&parse(sandbox.read("pin.jsonl")));
    assert_eq!([&pinned[2], &pinned[3]], [&json!({"result": {}}); 2]);

    sandbox.run(&["shrink", "in.jsonl", "-o", "o", "--stdio", &server]).exits(1).says("of HTTP");
    sandbox.run(&["export", "in.jsonl", "--as", "sh", "--stdio", &server]).exits(0).says("of HTTP");
}

#[test]
fn a_set_up_step_is_pinned_without_its_status_on_stdio() {
    let waiting =
        json!({"send": request(1, "ping", json!({})), "until": true, "expect": {"status": 418}});
    let (sandbox, run) = pin(&[waiting], &["--stdio", &specimen(&[])]);
    run.exits(0).says("Step 3 expects something of HTTP");
    assert!(!sandbox.read("pin.jsonl").contains("418"));
}

#[test]
fn the_answers_of_a_dropped_session_are_not_pinned() {
    let server = HttpSpecimen::start(&["--fault", "http.session-dropped"]);
    let steps =
        [request(1, "prompts/get", json!({"name": "greeting"})), request(2, "ping", json!({}))];
    let (sandbox, run) = pin(&steps, &["--http", &server.url]);
    run.exits(3).says("Nothing was pinned");
    assert!(!sandbox.path("pin.jsonl").exists());
}

#[test]
fn a_pin_rests_on_no_rule_but_one_that_asks_for_its_answer() {
    let server = HttpSpecimen::start(&[]);
    let get = |headers| json!({"http": "GET", "headers": headers});
    let early = request(1, "tools/list", json!({}));
    for (steps, rule, cited) in [
        (vec![initialize(0), get(json!({}))], Some("http.get-stream"), Some("#listening")),
        (vec![get(json!({}))], Some("http.session-missing"), Some("#session-management")),
        (vec![initialize(0), get(json!({"mcp-session-id": ""}))], None, Some("#listening")),
        (vec![json!({"http": "GET", "url": "{origin}/health"})], None, None),
        (vec![json!({"http": "OPTIONS"})], None, None),
        (vec![initialize(0), early], None, Some("lifecycle")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("in.jsonl", lines(&steps));
        sandbox.run(&["pin", "in.jsonl", "-o", "pin.jsonl", "--http", &server.url]).exits(0);
        let Script { header, mut steps } = parse(sandbox.read("pin.jsonl"));
        let last = steps.pop().unwrap();
        assert_eq!(header.rule.as_deref(), rule, "{last:?}");
        assert_eq!(last.why.unwrap().ends_with("when it was pinned."), rule.is_none());
        assert_eq!(last.cites.len(), cited.iter().len());
        assert!(last.cites.iter().zip(cited).all(|(url, part)| url.contains(part)), "{rule:?}");
    }
}

#[test]
fn a_script_is_the_authority_on_urls_that_the_specification_does_not_know() {
    let server = HttpSpecimen::start(&[]);
    for (method, path, verdict) in [
        ("GET", "/health", Verdict::ServerBug),
        ("GET", "/mcp?again", Verdict::ModelError),
        ("GET", "/mcp/", Verdict::ModelError),
        ("OPTIONS", "/mcp", Verdict::ModelError),
        ("GET", "/.well-known/oauth-protected-resource", Verdict::ModelError),
    ] {
        let sandbox = Sandbox::new();
        let url = format!("{{origin}}{path}");
        sandbox.write(
            "in.jsonl",
            lines([json!({"http": method, "url": url, "expect": {"status": 200}})]),
        );
        sandbox.run(&["replay", "in.jsonl", "--http", &server.url]).exits(1);
        assert_eq!(sandbox.report().findings[0].verdict, verdict, "{path}");
    }
}

#[test]
fn a_refusal_that_no_verdict_needs_still_gets_its_rule() {
    for (step, style, rule) in [
        (json!({"send": [request(1, "ping", json!({}))]}), &[][..], "jsonrpc.batch-removed"),
        (
            request(1, "tools/list", json!({})),
            &["--style", "no-capabilities"],
            "jsonrpc.method-not-found",
        ),
    ] {
        let (sandbox, run) = pin(&[step], &["--stdio", &specimen(style)]);
        run.exits(0);
        assert_eq!(parse(sandbox.read("pin.jsonl")).header.rule.as_deref(), Some(rule));
    }
}
