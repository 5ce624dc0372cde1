//! Input schemas that are legal, but that widely used clients refuse.

use crate::trace::*;
use serde_json::{Value, json};

fn listing(mut schema: Value) -> Trace {
    schema["type"] = json!("object");
    let tools = json!({"tools": [{"name": "t", "inputSchema": schema}]});
    Trace::opened(LATEST).send(list(1)).get(result(1, tools))
}

fn parameter(name: &str, schema: Value) -> Trace {
    listing(json!({"properties": {name: schema}}))
}

#[test]
fn an_array_without_items_is_found_at_any_depth() {
    let array = json!({"type": "array"});
    for (schema, place) in [
        (array.clone(), "p,"),
        (json!({"type": "array", "prefixItems": [{}], "items": false}), "p,"),
        (json!({"type": "array", "items": array}), "p/items,"),
        (json!({"anyOf": [{"type": "null"}, array]}), "p/anyOf/1,"),
        (json!({"properties": {"default": array}}), "p/properties/default,"),
    ] {
        let violations = parameter("p", schema).violations();
        let [found] = &violations[..] else { panic!("{violations:?}") };
        assert_eq!(found.rule.id, "tools.array-items");
        assert!(found.summary.contains(&format!("at /properties/{place}")), "{}", found.summary);
    }
}

#[test]
fn a_combinator_at_the_root_and_an_odd_parameter_name_are_advised_against() {
    for keyword in ["oneOf", "anyOf", "allOf"] {
        assert_eq!(listing(json!({keyword: [{}]})).broken(), ["tools.root-combinator"]);
    }
    for name in ["ids[]", "$filter", "größe", "", &"a".repeat(65)] {
        assert_eq!(parameter(name, json!({})).broken(), ["tools.parameter-characters"], "{name}");
    }
}

#[test]
fn what_only_resembles_them_passes() {
    for (name, schema) in [
        ("anyOf", json!({"anyOf": [{"type": "array", "items": {}}, {"type": "null"}]})),
        ("a.b-c_D9", json!({"properties": {"$nested name": {}}})),
        ("type", json!({"default": {"type": "array"}, "examples": [{"type": "array"}]})),
        (&"a".repeat(64), json!({"type": "array", "items": true})),
    ] {
        assert_eq!(parameter(name, schema).broken(), [""; 0], "{name}");
    }
}
