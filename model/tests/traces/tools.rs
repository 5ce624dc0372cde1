use crate::trace::*;
use serde_json::{Value, json};

fn tool(name: &str, properties: Value) -> Value {
    let modes = json!({"mode": {"enum": ["a", "b"]}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "$defs": modes}})
}

fn listing(tools: Vec<Value>) -> Trace {
    Trace::opened(LATEST).send(list(1)).get(result(1, json!({"tools": tools})))
}

fn call(id: i64, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": "t", "arguments": arguments}))
}

fn failed(id: i64) -> Value {
    result(id, json!({"isError": true, "content": [{"type": "text", "text": "invalid p"}]}))
}

/// The summaries of what is wrong with refusing one value of the parameter `p`, and then
/// accepting another.
fn refusing(schema: Value, [refused, accepted]: [Value; 2], refusal: Value) -> Vec<String> {
    let trace = listing(vec![tool("t", json!({"p": schema}))])
        .send(call(2, json!({"p": refused})))
        .get(refusal)
        .send(call(3, json!({"p": accepted})))
        .get(result(3, json!({"content": []})));
    trace.violations().into_iter().map(|violation| violation.summary).collect()
}

#[test]
fn a_refused_corner_is_found_wherever_the_schema_has_it() {
    let limit = json!({"type": "integer", "minimum": 0});
    let page = json!({"properties": {"limit": limit, "sort": {"default": null}}});
    let nullable = json!({"anyOf": [limit, {"type": "null"}]});
    let mode = json!({"$ref": "#/$defs/mode"});
    let (failed, invalid) = (failed(2), error(2, -32602));
    let cases = [
        (&limit, json!([0, 1]), &failed, "refused 0 for p,"),
        (&limit, json!([0, 50]), &invalid, "refused 0 for p,"),
        (&nullable, json!([0, 1]), &failed, "refused 0 for p,"),
        (&mode, json!(["b", "a"]), &invalid, "for p,"),
        (&json!({"items": mode}), json!([["b"], ["a"]]), &invalid, "for p,"),
        (&page, json!([{"limit": 0}, {"limit": 1}]), &failed, "refused 0 for p.limit,"),
        (&page, json!([{}, {"limit": 5}]), &failed, "needs p.limit,"),
        (&page, json!([{"sort": null}, {}]), &failed, "refused null for p.sort,"),
        (&json!({"maxLength": 2}), json!(["aa", "a"]), &invalid, "for p,"),
        (&json!({"minItems": 0}), json!([[], [1]]), &failed, "refused [] for p,"),
    ];
    for (schema, values, refusal, expected) in cases {
        let values = serde_json::from_value(values).unwrap();
        let found = refusing(schema.clone(), values, refusal.clone());
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{expected}: {found:?}");
    }
}

#[test]
fn a_refusal_that_may_be_about_something_else_is_no_finding() {
    let page = json!({"properties": {"limit": {"minimum": 0}, "b": {}}});
    let cases = [
        (page.clone(), json!([{"limit": 0, "b": 1}, {"limit": 1, "b": 2}])),
        (page.clone(), json!([{"limit": 7}, {"limit": 8}])),
        (page.clone(), json!([{"limit": 0}, {"limit": 50}])),
        (page, json!([{"limit": 0}, {"limit": 0}])),
        (json!({"minLength": 1}), json!(["a", "ab"])),
        (json!({"$ref": "#/$defs/mode"}), json!(["b", "a"])),
    ];
    for (schema, values) in cases {
        let both = serde_json::from_value(values.clone()).unwrap();
        assert_eq!(refusing(schema, both, failed(2)), NONE, "{values}");
    }
}

#[test]
fn refusing_our_extra_member_is_not_blamed_on_another_argument() {
    let mut strict = tool("t", json!({"p": {"minimum": 0, "default": 0}}));
    strict["outputSchema"] = json!({"type": "object"});
    for refusal in [failed(2), error(2, -32602)] {
        let refused =
            listing(vec![strict.clone()]).send(call(2, json!({"p": 0, "lockstep-extra": 1})));
        let accepted = result(3, json!({"content": [], "structuredContent": {}}));
        let trace = refused.get(refusal).send(call(3, json!({"p": 1}))).get(accepted);
        assert_eq!(trace.clone().broken(), NONE);
        assert_eq!(trace.excuses(), ["tool-failed"]);
    }
}

#[test]
fn invalid_params_for_valid_arguments_may_hide_a_malformed_result() {
    let plain = tool("t", json!({}));
    let mut structured = plain.clone();
    structured["outputSchema"] = json!({"type": "object"});
    let refused = |tool: &Value, code| {
        listing(vec![tool.clone()]).send(call(2, json!({}))).get(error(2, code)).broken()
    };
    assert_eq!(refused(&structured, -32602), ["tools.own-result-rejected"]);
    assert_eq!(refused(&structured, -32603), NONE);
    assert_eq!(refused(&plain, -32602), NONE);
}

#[test]
fn a_parameter_is_odd_only_if_it_is_likely_to_be_its_siblings() {
    let text = json!({"type": "string"});
    let described = |text| json!({"type": "string", "description": text});
    let (whom, vague) = (described("The user to ask"), described("The unique identifier"));
    let cases = [
        (json!({"userId": text}), json!({"user_id": text}), true),
        (json!({"user_id": text}), json!({"user": text}), true),
        (json!({"path": text}), json!({"file_path": text}), true),
        (json!({"user": whom}), json!({"login": whom}), true),
        (json!({"user": text}), json!({"user_id": {"type": "integer"}}), false),
        (json!({"user": text}), json!({"user": text, "user_id": text}), false),
        (json!({"user_id": text}), json!({"user_name": text}), false),
        (json!({"team": vague}), json!({"issue": vague}), false),
        (json!({"user": whom}), json!({"user_id": vague}), false),
        (json!({"file": {"$ref": "#/$defs/mode"}}), json!({"file_id": {}}), false),
        (json!({"id": text}), json!({"parent_id": text}), false),
        (json!({"path": text}), json!({"source_path": text}), false),
        (json!({"user": whom}), json!({"first": whom, "second": whom}), false),
    ];
    for (usual, other, is_odd) in cases {
        let tools = vec![tool("a", usual.clone()), tool("b", usual), tool("c", other.clone())];
        let expected = Vec::from_iter(is_odd.then_some("tools.parameter-naming"));
        assert_eq!(listing(tools).broken(), expected, "{other}");
    }
}

#[test]
fn a_schema_that_cannot_be_used_is_a_stated_skip() {
    for (reference, why) in [("#", "recursive"), ("https://schemas.invalid/a", "remote $ref")] {
        let judged = listing(vec![tool("t", json!({"p": {"$ref": reference}}))]).judgement();
        assert!(judged.skips.iter().any(|skip| skip.contains(why)), "{:?}", judged.skips);
    }
}

#[test]
fn the_schema_of_every_listed_tool_is_checked() {
    let tool = |number| {
        let schema = json!({"type": "object", "minProperties": if number == 550 { -1 } else { 0 }});
        json!({"name": format!("t{number}"), "inputSchema": schema})
    };
    let page = json!({"tools": Vec::from_iter((0..600).map(tool))});
    let violations = Trace::opened(LATEST).send(list(1)).get(result(1, page)).violations();
    assert_eq!(Vec::from_iter(violations.iter().flat_map(|it| &it.concerns)), ["tool t550"]);
}

#[test]
fn a_failure_that_only_lacks_its_mark_is_no_success() {
    let mut unmarked = failed(3);
    unmarked["result"]["isError"] = false.into();
    let trace = listing(vec![tool("t", json!({"p": {}}))]).send(call(2, json!({}))).get(failed(2));
    assert_eq!(trace.send(call(3, json!({"p": 1}))).get(unmarked).violations(), []);
}

#[test]
fn a_call_without_arguments_blames_no_one_parameter() {
    let bare = request(2, "tools/call", json!({"name": "t"}));
    let trace = listing(vec![tool("t", json!({"p": {}}))]).send(bare).get(failed(2));
    let served = result(3, json!({"content": []}));
    assert_eq!(trace.send(call(3, json!({"p": 1}))).get(served).violations(), []);
}

#[test]
fn a_refusal_in_a_batch_blames_no_value() {
    let tools = [tool("t", json!({"p": {"type": "integer", "minimum": 0}}))];
    let listed = Trace::opened("2025-03-26").send(list(1)).get(result(1, json!({"tools": tools})));
    let (refused, accepted) = (call(2, json!({"p": 0})), call(3, json!({"p": 1})));
    let served = result(3, json!({"content": []}));
    let in_a_batch = listed.clone().send(json!([refused, accepted]));
    assert_eq!(in_a_batch.get(json!([failed(2), served])).broken(), NONE);
    let alone = listed.send(refused).get(failed(2)).send(accepted).get(served);
    assert_eq!(alone.broken(), ["tools.valid-refused"]);
}
