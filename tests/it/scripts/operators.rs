//! `$exactly` and `$not` in `expect`.

use super::export::{export, run_test};
use super::{parse, refusal, write_session};
use crate::support::{Sandbox, request, specimen};
use crate::transports::stub::{Asked, Stub, except, reply};
use serde_json::{Value, json};
use std::io::Write;

fn step(id: i64, expect: Value) -> Value {
    json!({"send": request(id, "vendor/notes", json!({})), "label": id.to_string(), "expect": expect})
}

fn answering(result: Value) -> Stub {
    Stub::start(except("vendor/notes", move |asked: &Asked, out: &mut dyn Write| {
        reply(asked, out, &format!(r#""result":{result}"#))
    }))
}

#[test]
fn a_malformed_operator_is_refused_with_its_line() {
    for (expect, cause) in [
        (json!({"result": {"a": [{"$not": 1, "b": 2}]}}), r#""$not" must be the only key"#),
        (json!({"error": {"$not": {"$exactly": 1, "$not": 2}}}), r#"but "$not" is beside it"#),
        (json!({"headers": {"etag": {"$exactly": 1}}}), "needs a string"),
        (json!({"headers": {"etag": {"$not": []}}}), "needs a string"),
        (json!({"status": {"$not": "500"}}), r#""status": invalid type"#),
        (json!({"$not": {"error": {}}}), r#"write it inside "result""#),
    ] {
        let said = refusal(format!("{{\"lockstep\": 1}}\n{}", step(1, expect)));
        assert!(said.starts_with("input:2") && said.contains(cause), "{said}");
    }
    let legal = json!({"status": {"$not": 500}, "result": {"$exactly": {"$not": 1, "b": 2}}});
    let script = parse(step(1, legal.clone()).to_string());
    assert_eq!(script.steps[0].expect.as_ref().unwrap().to_json(), legal);
}

#[test]
fn replay_and_an_exported_test_both_hold_a_server_to_them() {
    let sandbox = Sandbox::new();
    let expect = json!({
        "status": {"$not": 500},
        "headers": {"content-type": {"$not": "text/html"}},
        "result": {"notes": {"$not": [{"id": 2}]}, "tags": {"$exactly": []}},
    });
    write_session(&sandbox, &[step(1, expect)]);
    let fixed = answering(json!({"notes": [{"id": 1}], "tags": []}));
    let stale = answering(json!({"notes": [{"id": 1}, {"id": 2}], "tags": []}));
    let sentence = r#"expected a value that does not contain [{"id":2}] at /result/notes"#;
    sandbox.run(&["replay", "in.jsonl", "--http", &stale.url]).exits(1).says(sentence);
    export(&sandbox, "in.jsonl", &["--http", &fixed.url]).exits(0).says("runs mcp-lockstep");
    run_test(&sandbox, &[]).exits(0);
    run_test(&sandbox, &[("MCP_URL", &stale.url)]).exits(1).says(sentence);
}

#[test]
fn a_value_from_the_server_is_never_an_operator() {
    let sandbox = Sandbox::new();
    let earlier = json!({"$from": "1", "pointer": "/result/filter"});
    let in_text = json!({"$from": "1", "pointer": "/result/text", "json": ""});
    let same = [
        json!({"filter": earlier}),
        json!({"filter": in_text}),
        json!({"$exactly": {"filter": earlier, "text": r#"{"$not":{}}"#}}),
    ];
    let steps = [json!({})].into_iter().chain(same).zip(1..);
    write_session(&sandbox, &Vec::from_iter(steps.map(|(it, id)| step(id, json!({"result": it})))));
    let server = answering(json!({"filter": {"$not": {}}, "text": r#"{"$not":{}}"#}));
    sandbox.run(&["replay", "in.jsonl", "--http", &server.url]).exits(0);
}

#[test]
fn pin_keeps_them() {
    let sandbox = Sandbox::new();
    let ping =
        json!({"send": request(1, "ping", json!({})), "expect": {"result": {"$exactly": {}}}});
    write_session(&sandbox, &[ping]);
    sandbox.run(&["pin", "in.jsonl", "-o", "pin.jsonl", "--stdio", &specimen(&[])]).exits(0);
    assert!(sandbox.read("pin.jsonl").contains(r#""result":{"$exactly":{}}"#));
}
