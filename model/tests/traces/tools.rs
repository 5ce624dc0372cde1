use crate::trace::*;
use serde_json::{Value, json};

fn tool(name: &str, properties: Value) -> Value {
    let modes = json!({"mode": {"enum": ["a", "b"]}});
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "$defs": modes}})
}

fn listing(tools: Vec<Value>) -> Trace {
    Trace::opened(LATEST).send(list(1)).get(result(1, json!({"tools": tools})))
}

/// The summaries of what is wrong with refusing this value of the parameter `p`.
fn refusing(schema: Value, value: Value, text: &str) -> Vec<String> {
    let call = request(2, "tools/call", json!({"name": "t", "arguments": {"p": value}}));
    let refusal = json!({"isError": true, "content": [{"type": "text", "text": text}]});
    let trace = listing(vec![tool("t", json!({"p": schema}))]).send(call).get(result(2, refusal));
    trace.violations().into_iter().map(|violation| violation.summary).collect()
}

#[test]
fn a_refused_corner_is_found_wherever_the_schema_has_it() {
    let limit = json!({"type": "integer", "minimum": 0});
    let page = json!({"properties": {"limit": limit}});
    let mode = json!({"$ref": "#/$defs/mode"});
    let cases = [
        (limit.clone(), json!(0), "must be positive", "refused 0 for p,"),
        (json!({"anyOf": [limit, {"type": "null"}]}), json!(0), "invalid", "refused 0 for p,"),
        (mode.clone(), json!("b"), "unknown mode", "for p,"),
        (json!({"items": mode}), json!(["b"]), "unknown mode", "for p,"),
        (page.clone(), json!({"limit": 0, "b": 1}), "invalid limit", "refused 0 for p.limit,"),
        (page, json!({}), "limit is required", "needs p.limit,"),
        (json!({"maxLength": 2}), json!("aa"), "p is too long", "for p,"),
        (json!({"minItems": 0}), json!([]), "p may not be empty", "refused [] for p,"),
    ];
    for (schema, value, text, expected) in cases {
        let found = refusing(schema, value, text);
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{expected}: {found:?}");
    }
}

#[test]
fn a_refusal_that_may_be_about_something_else_is_no_finding() {
    let page = json!({"properties": {"limit": {"minimum": 0}}});
    assert_eq!(refusing(page.clone(), json!({"limit": 0, "b": 1}), "invalid b"), NONE);
    assert_eq!(refusing(page.clone(), json!({"limit": 7}), "invalid limit"), NONE);
    assert_eq!(refusing(page, json!({}), "a login is required"), NONE);
    assert_eq!(refusing(json!({"maxLength": 2}), json!("aa"), "p: invalid country"), NONE);
    for text in ["the index is empty", "at least one p was not found", "it took too long"] {
        assert_eq!(refusing(json!({"minLength": 1}), json!("a"), text), NONE);
    }
    let namesakes = json!({"properties": {"id": {}, "filter": {"properties": {"id": {}}}}});
    assert_eq!(refusing(namesakes, json!({"id": "", "filter": {}}), "id is required"), NONE);
    let dog = json!({"properties": {"kind": {"const": "dog"}, "owner": {}}});
    let pet = json!({"anyOf": [dog, {"properties": {"kind": {"const": "cat"}}}]});
    assert_eq!(refusing(pet, json!({"kind": "cat"}), "its owner is missing"), NONE);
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
