//! Values against a server's own schemas: only what every validator must reject is a finding.

use crate::trace::*;
use mcp_lockstep_model::Judgement;
use serde_json::{Value, json};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const RULE: &str = "tools.structured-content";

/// A tool takes `value` as its argument `p` and returns it, with this schema for both.
fn echoing(revision: &str, dialect: Option<&str>, schema: Value, value: Value) -> Judgement {
    let mut schema = json!({"type": "object", "properties": {"p": schema}, "$defs": {"any": {}}});
    if let Some(dialect) = dialect {
        schema["$schema"] = json!(dialect);
    }
    let tool = json!({"name": "t", "inputSchema": schema, "outputSchema": schema});
    let content = json!([{"type": "text", "text": ""}]);
    Trace::opened(revision)
        .send(list(1))
        .get(result(1, json!({"tools": [tool]})))
        .send(request(2, "tools/call", json!({"name": "t", "arguments": {"p": value}})))
        .get(result(2, json!({"content": content, "structuredContent": {"p": value}})))
        .judgement()
}

#[test]
fn content_keywords_are_annotations_and_word_boundaries_are_ascii() {
    let cases = [
        (json!({"contentEncoding": "base64"}), json!("YWJj\nZGVm\n")),
        (json!({"items": {"contentMediaType": "application/json"}}), json!(["{"])),
        (json!({"pattern": r"^caf\b"}), json!("café")),
        (json!({"not": {"pattern": r"^caf\B"}}), json!("café")),
        (json!({"pattern": r"^[\b]\\b$"}), json!("\u{8}\\b")),
        (json!({"const": {"pattern": r"\b"}}), json!({"pattern": r"\b"})),
        (json!({"properties": {"enum": {"pattern": r"^caf\b"}}}), json!({"enum": "café"})),
        (
            json!({"patternProperties": {r"^caf\b": {}}, "additionalProperties": false}),
            json!({"café": 1}),
        ),
        (json!({"multipleOf": 0.01}), json!(19.99)),
    ];
    for (schema, value) in cases {
        let judged = echoing(LATEST, Some(DRAFT_7), schema.clone(), value);
        assert_eq!((judged.violations, judged.held.get(RULE)), (vec![], Some(&1)), "{schema}");
    }
}

#[test]
fn a_pattern_that_does_not_match_is_quoted_as_it_was_written() {
    let judged = echoing(LATEST, None, json!({"pattern": r"^caf\b"}), json!("cafe"));
    let [violation] = &judged.violations[..] else { panic!("{:?}", judged.violations) };
    assert_eq!(violation.rule.id, RULE);
    assert!(violation.summary.ends_with(r#"does not match "^caf\b""#), "{}", violation.summary);
}

#[test]
fn what_we_cannot_decide_is_not_verified() {
    let costly = json!({"pattern": r"^(?:(a|aa)+\1x|a+)$"});
    let long = json!("a".repeat(60));
    let beside_a_reference = json!({"$ref": "#/$defs/any", "maxLength": 1});
    let cases = [
        (LATEST, costly.clone(), "regex-gave-up"),
        (LATEST, json!({"anyOf": [{"type": "null"}, costly]}), "regex-gave-up"),
        (LATEST, json!({"$ref": "#"}), "schema-unusable"),
        ("2025-06-18", beside_a_reference, "schema-dialect-in-doubt"),
    ];
    for (revision, schema, excuse) in cases {
        let judged = echoing(revision, None, schema.clone(), long.clone());
        assert_eq!(judged.violations, [], "{schema}");
        assert_eq!(judged.unverified.get(RULE).map(|it| it.key), Some(excuse), "{schema}");
    }
}
