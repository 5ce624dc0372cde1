use super::*;

/// The keywords that break when the schema of the member `a` goes from `old` to `new`.
fn broken(old: &Value, new: &Value, role: Role) -> Vec<&'static str> {
    let definitions =
        json!({"Unit": {"enum": ["c", "f"]}, "Tree": {"items": {"$ref": "#/$defs/Tree"}}});
    let [old, new] = [old, new]
        .map(|it| json!({"type": "object", "properties": {"a": it}, "$defs": definitions}));
    compare(&new, &old, role).breaks.iter().map(|it| it.keyword).collect()
}

#[test]
fn a_narrower_schema_breaks_inputs_and_a_wider_one_breaks_outputs() {
    for (wide, narrow, keyword) in [
        (json!({"type": "number"}), json!({"type": "integer"}), "type"),
        (json!({"type": ["string", "null"]}), json!({"type": "string"}), "type"),
        (json!({"$ref": "#/$defs/Unit"}), json!({"const": "c"}), "type"),
        (json!({"type": "string"}), json!({"enum": ["c"]}), "type"),
        (json!({"type": "string"}), json!({"type": "string", "pattern": "^a"}), "pattern"),
        (json!({"type": "string"}), json!({"type": "string", "minLength": 1}), "minLength"),
        (json!({"maximum": 9}), json!({"maximum": 5}), "maximum"),
        (json!({"minimum": 0}), json!({"exclusiveMinimum": 0}), "exclusiveMinimum"),
        (json!({"type": "array"}), json!({"type": "array", "items": {"type": "string"}}), "type"),
        (json!({"type": "object"}), json!({"type": "object", "required": ["b"]}), "required"),
    ] {
        assert_eq!(broken(&wide, &narrow, Role::Input), [keyword], "{narrow}");
        assert_eq!(broken(&narrow, &wide, Role::Output), [keyword], "{narrow}");
        assert_eq!(broken(&narrow, &wide, Role::Input), [""; 0], "{narrow}");
        assert_eq!(broken(&wide, &narrow, Role::Output), [""; 0], "{narrow}");
    }
}

#[test]
fn another_spelling_breaks_nothing() {
    for (one, other) in [
        (
            json!({"type": ["string", "null"]}),
            json!({"anyOf": [{"type": "null"}, {"type": "string"}]}),
        ),
        (
            json!({"allOf": [{"$ref": "#/$defs/Unit"}]}),
            json!({"type": "string", "enum": ["f", "c"]}),
        ),
        (
            json!({"type": "integer", "minimum": 1}),
            json!({"type": "integer", "exclusiveMinimum": 0}),
        ),
        (json!({"type": "integer"}), json!({"type": "integer", "maximum": LARGEST_EXACT})),
        (json!({"$ref": "#/$defs/Tree"}), json!({"title": "A", "$ref": "#/$defs/Tree"})),
    ] {
        for role in [Role::Input, Role::Output] {
            assert_eq!(
                [broken(&one, &other, role), broken(&other, &one, role)],
                [[""; 0]; 2],
                "{one}"
            );
        }
    }
}

#[test]
fn a_member_may_be_added_but_not_removed() {
    let without = json!({"type": "object", "additionalProperties": false});
    let with = json!({"type": "object", "additionalProperties": false, "properties": {"b": {}}});
    for role in [Role::Input, Role::Output] {
        assert_eq!(broken(&without, &with, role), [""; 0]);
        assert_eq!(broken(&with, &without, role), ["properties"]);
    }
}

#[test]
fn a_keyword_that_we_do_not_understand_is_named() {
    let report = compare(&json!({"not": {"const": 1}}), &json!({}), Role::Input);
    assert_eq!((report.breaks.len(), Vec::from_iter(report.unjudged)), (0, vec!["not"]));
}
