use super::{parse, refusal};
use mcp_lockstep_core::script::{Action, Expect, Frame, Header, Kind, Script, Step};
use mcp_lockstep_model::Credential;
use mcp_lockstep_spec::Transport;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// JSON whose keys are those of messages, steps, headers and wrappers, in any mixture.
fn confusable() -> impl Strategy<Value = Value> + Clone {
    const KEYS: [&str; 14] = [
        "jsonrpc",
        "id",
        "method",
        "params",
        "result",
        "error",
        "send",
        "expect",
        "lockstep",
        "raw",
        "message",
        "direction",
        "log",
        "",
    ];
    let leaf = prop_oneof![
        select(vec![json!(null), json!("2.0"), json!("notifications/message"), json!(u64::MAX)]),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let members = vec((select(&KEYS[..]), inner.clone()), 0..5);
        prop_oneof![1 => vec(inner, 0..3).prop_map(Value::from), 3 => members.prop_map(Value::from_iter)]
    })
}

fn any_step() -> impl Strategy<Value = Step> {
    let call = confusable()
        .prop_map(|params| json!({"jsonrpc": "2.0", "method": "roots/list", "params": params}));
    let action = prop_oneof![
        6 => confusable().prop_map(Action::Send),
        2 => call.clone().prop_map(Action::Send),
        1 => vec(call, 0..3).prop_map(|batch| Action::Send(batch.into())),
        1 => any::<Vec<u8>>().prop_map(Action::Raw),
        1 => any::<String>().prop_map(|text| Action::Raw(text.into())),
    ];
    (action, any::<bool>()).prop_map(|(action, wait)| Step { wait, ..Step::new(action) })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_script_is_read_back_exactly(steps in vec(any_step(), 1..6)) {
        let script = Script::of(steps);
        prop_assert_eq!(parse(script.to_jsonl()), script);
    }

    #[test]
    fn no_input_makes_the_reader_panic(values in vec(confusable(), 0..5), prefix in "[a-z{\\[é>: ]{0,6}", cut in 0..400usize) {
        let text: String = values.iter().map(|value| format!("{prefix}{value}\n")).collect();
        for bytes in [text.as_bytes(), &text.as_bytes()[..cut.min(text.len())]] {
            if let Err(failure) = mcp_lockstep_core::transcript::parse("input", bytes) {
                prop_assert!(failure.to_string().starts_with("input:"));
            }
        }
    }
}

#[test]
fn every_option_is_read_back() {
    let members = |value: Value| -> Map<String, Value> { value.as_object().unwrap().clone() };
    let full = Step {
        label: Some("a".into()),
        wait: false,
        session: Some("other".into()),
        headers: members(json!({"origin": "x", "accept": null})),
        token: Credential::Wrong,
        frame: Frame { split: vec![3, 9], crlf: true },
        follow: true,
        until: true,
        answers: members(json!({"roots/list": {"roots": []}})),
        expect: Some(Expect {
            result: Some(Value::Null),
            error: None,
            status: Some(200),
            forbidden_status: None,
            headers: members(json!({"etag": {}})),
        }),
        why: Some("because".into()),
        cites: vec!["https://example.com".into()],
        ..Step::send(json!({"long": {"$repeat": "a", "times": 9}, "deep": {"$nest": 300}}))
    };
    let others = [
        Action::Send(json!({"cursor": {"$from": "a", "pointer": "/result/nextCursor", "else": 1}})),
        Action::Http { method: "GET".into(), url: Some("{origin}/x".into()) },
        Action::Await("a".into()),
        Action::Close("a".into()),
        Action::CloseInput,
    ];
    let header = Header {
        kind: Some(Kind::Repro),
        why: Some("two\nlines".into()),
        cites: vec!["https://example.com".into()],
        rule: Some("server.crash".into()),
        finding: Some("server.crash-0000".into()),
        transport: Some(Transport::Http),
        notes: Vec::new(),
    };
    let steps = [full].into_iter().chain(others.map(Step::new)).collect();
    let script = Script { header, steps };
    assert_eq!(parse(script.to_jsonl()), script);
}

#[test]
fn a_step_without_options_is_a_bare_message() {
    assert_eq!(parse(PING).to_jsonl(), format!("{{\"lockstep\":1}}\n{PING}\n"));
}

#[test]
fn a_huge_id_is_sent_as_it_was_written() {
    let message = r#"{"jsonrpc":"2.0","id":123456789012345678901234567890,"method":"ping"}"#;
    for line in [message.to_owned(), format!(r#"{{"send": {message}}}"#)] {
        assert_eq!(parse(line).steps[0].action, Action::Raw(message.into()));
    }
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    for (line, cause) in [
        (
            r#"{"send": {}, "expcet": {}}"#,
            r#"unknown key "expcet" in a step; did you mean "expect"?"#,
        ),
        (r#"{"sned": {}}"#, r#"did you mean "send"?"#),
        (r#"{"send": {}, "colour": 1}"#, "which takes send, raw"),
        (r#"{"send": {}, "expect": {"reslt": {}}}"#, r#"did you mean "result"?"#),
        (r#"{"send": {}, "expect": {}}"#, "is empty"),
        (r#"{"send": {}, "expect": {"result": {}, "error": {}}}"#, "not both"),
        (r#"{"send": {}, "expect": {"status": "400"}}"#, r#""status": invalid type"#),
        (r#"{"jsonrpc": "2.0", "method": "a", "expect": {}}"#, "in a message"),
        (r#"{"send": {}, "raw": ""}"#, "exactly one of"),
        (r#"{"raw_base64": "?"}"#, "not base64"),
        (r#"{"http": "PUT"}"#, "one of GET"),
        (r#"{"send": {}, "headers": {"a b": "c"}}"#, "not a header name"),
        (r#"{"await": "nothing"}"#, r#"no earlier step has the label "nothing""#),
        (r#"{"send": {"$from": "x", "pointer": "/a"}}"#, "no earlier step"),
        (r#"{"send": {"$repeat": "x"}}"#, "malformed hole"),
        (r#"{"send": {"$nest": 1e12}}"#, "malformed hole"),
        (r#"{"lockstep": 1}"#, "must come first"),
        (r#"{"jsonrpc": "2.0", "id": 2, "meth"#, "invalid JSON"),
        (r#"{"jsonrpc": "2.0", "id": 2"#, "cut short"),
        ("hello", "invalid JSON"),
        ("7", "not a message or a step"),
    ] {
        for opening in [r#"{"lockstep": 1}"#, PING] {
            let refusal = refusal(format!("{opening}\n\n{line}\n{PING}\n"));
            assert!(
                refusal.starts_with("input:3: ") && refusal.contains(cause),
                "{line}: {refusal}"
            );
        }
    }
}

#[test]
fn a_newer_version_is_refused_before_its_keys_are() {
    let refusal = refusal(format!("{{\"lockstep\": 2, \"novel\": true}}\n{PING}"));
    assert!(refusal.starts_with("input:1: ") && refusal.contains("upgrade"), "{refusal}");
}
