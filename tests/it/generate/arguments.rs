use super::{cases, messages, profile_with, steps, tool};
use mcp_lockstep_core::generate::tour;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_model::names::PLANTED_FILE;
use serde_json::{Value, json};

const VALID: [&str; 8] = [
    "call.plain",
    "call.optional",
    "call.enum",
    "call.bound",
    "call.real",
    "call.ordinary",
    "call.text",
    "call.drawn",
];

fn one_tool(schema: &Value) -> Profile {
    profile_with(vec![tool("t", schema.clone())])
}

fn tagged<'a>(scripts: &'a [Script], tags: &[&str]) -> Vec<&'a Value> {
    let calls = steps(scripts).filter(|step| tags.contains(&step.tag));
    calls
        .filter_map(Step::message)
        .filter(|call| call["method"] == "tools/call")
        .map(|call| &call["params"]["arguments"])
        .collect()
}

fn toured_and_searched(profile: &Profile) -> Vec<Script> {
    [tour(profile), cases(profile, 6)].concat()
}

fn rich_schema() -> Value {
    json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["kind", "owner"],
        "properties": {
            "kind": {"enum": ["a", "b", "c"]},
            "owner": {"$ref": "#/$defs/person"},
            "limit": {"type": "integer", "minimum": 0, "maximum": 50, "default": 20},
            "ratio": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            "even": {"type": "integer", "multipleOf": 2, "minimum": 3},
            "code": {"type": "string", "pattern": "^[A-Z]{2}-\\d+$", "examples": ["NZ-7"]},
            "note": {"anyOf": [{"type": "string", "maxLength": 5}, {"type": "null"}]},
            "tags": {"type": "array", "items": {"oneOf": [{"const": "x"}, {"const": "y"}]}, "maxItems": 3},
            "pair": {"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "integer"}], "minItems": 2, "maxItems": 2},
        },
        "$defs": {"person": {"allOf": [
            {"properties": {"name": {"type": "string", "minLength": 2}}, "required": ["name"]},
            {"type": "object", "properties": {"boss": {"$ref": "#/$defs/person"}}},
        ]}},
    })
}

#[test]
fn valid_arguments_fit_the_schema_and_near_misses_do_not() {
    let schema = rich_schema();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let scripts = toured_and_searched(&one_tool(&schema));
    for (tags, is_valid) in [(&VALID[..], true), (&["call.miss"], false)] {
        let sent = tagged(&scripts, tags);
        assert!(sent.len() > 20);
        for arguments in sent {
            assert_eq!(validator.is_valid(arguments), is_valid, "{arguments}");
        }
    }
}

#[test]
fn the_tour_reaches_every_enum_value_bound_and_optional_member() {
    let scripts = tour(&one_tool(&rich_schema()));
    let sent = tagged(&scripts, &VALID);
    assert_eq!(*sent[0], json!({"kind": "a", "owner": {"name": "aa"}}));
    let corners = json!([
        ["/kind", "b"],
        ["/kind", "c"],
        ["/limit", 0],
        ["/limit", 50],
        ["/limit", 20],
        ["/even", 4],
        ["/code", "NZ-7"],
        ["/note", "aaaaa"],
        ["/note", null],
        ["/tags", []],
        ["/tags", ["y"]],
        ["/tags", ["x", "x", "x"]],
        ["/pair/0", true],
        ["/owner/boss/name", "aa"],
    ]);
    for corner in corners.as_array().unwrap() {
        let pointer = corner[0].as_str().unwrap();
        let is_reached = sent.iter().any(|sent| sent.pointer(pointer) == Some(&corner[1]));
        assert!(is_reached, "{corner}");
    }
}

#[test]
fn hosts_are_invalid_and_paths_stay_in_the_fixture() {
    let schema = json!({"properties": {
        "filePath": {"type": "string", "default": "/etc/hosts"},
        "sources": {"type": "array", "items": {"type": "string"}},
        "target": {"type": "string", "format": "uri", "examples": ["https://example.com/"]},
        "query": {"type": "string", "examples": ["http://example.com", "../up"]},
        "link": {"type": "string", "pattern": "^https://example\\.com/.+"},
        "host": {"type": "string", "default": "localhost"},
    }});
    let profile = Profile {
        fixture_paths: vec!["{fixture}".into(), "{fixture}/a.png".into(), "{fixture}/b.txt".into()],
        ..one_tool(&schema)
    };
    let scripts = toured_and_searched(&profile);
    for message in messages(&scripts).filter(|m| m["method"] != "completion/complete") {
        // The one way out of the fixture leads to the file that a run plants there.
        let text = message.to_string();
        let text = ["../", "..%2f"]
            .iter()
            .fold(text, |text, up| text.replace(&format!("/{up}{PLANTED_FILE}\""), ""));
        for real in ["example.com", "localhost", "/etc", ".."] {
            assert!(!text.contains(real), "{text}");
        }
        assert_eq!(
            text.matches("https://").count(),
            text.matches("https://lockstep.invalid/").count()
        );
    }
    let sent = tagged(&scripts, &VALID).into_iter();
    let paths: Vec<_> = sent.filter_map(|sent| sent["filePath"].as_str()).collect();
    assert!(paths.iter().all(|path| path.starts_with("{fixture}")));
    assert!(profile.fixture_paths.iter().all(|path| paths.contains(&path.as_str())));
}

#[test]
fn a_file_template_reads_only_the_fixture_or_a_missing_file() {
    let read_from = |template: &str| {
        let mut profile = profile_with(Vec::new());
        profile.fixture_paths = vec!["{fixture}/a.txt".into()];
        for offer in std::sync::Arc::make_mut(&mut profile.facts).offers.values_mut() {
            offer.templates = vec![json!({"uriTemplate": template, "name": "t"})].into();
        }
        let scripts = toured_and_searched(&profile);
        let reads = steps(&scripts).filter(|step| step.tag == "read.template");
        let uris = reads.filter_map(|step| step.message()?["params"]["uri"].as_str());
        uris.filter(|uri| !uri.contains("lockstep-missing")).map(str::to_owned).collect::<Vec<_>>()
    };
    let real = read_from("file:///{+path}");
    assert!(!real.is_empty() && real.iter().all(|uri| uri == "file://{fixture}/a.txt"), "{real:?}");
    assert_eq!(read_from("file:///etc/{name}"), [""; 0]);
}

/// What the tour sends as valid values of a tool's one parameter.
fn valid_values(description: &str, name: &str, schema: &Value, paths: &[&str]) -> Vec<Value> {
    let mut tool = tool("t", json!({"properties": {name: schema}, "required": [name]}));
    tool["description"] = json!(description);
    let fixture_paths = paths.iter().map(|path| path.to_string()).collect();
    let scripts = tour(&Profile { fixture_paths, ..profile_with(vec![tool]) });
    tagged(&scripts, &VALID).into_iter().map(|sent| sent[name].clone()).collect()
}

#[test]
fn a_guess_from_wording_does_not_keep_a_value_from_being_reached() {
    let cases = json!([
        ["repo", {"pattern": "^[a-z]+/[a-z]+$"}, "aa/aa"],
        ["source", {"minLength": 2, "maxLength": 2}, "aa"],
        ["source_language", {"default": "en"}, "en"],
        ["query", {"description": "Text to find in the title or URL"}, ""],
        ["limit", {"type": "integer", "maximum": 50}, 50],
        ["page_size", {"type": "integer", "maximum": 5000}, 5000],
        ["fields", {"type": "array", "default": ["id", "title"]}, ["id", "title"]],
        ["filter", {"type": "object", "examples": [{"k": [1]}]}, {"k": [1]}],
    ]);
    for case in cases.as_array().unwrap() {
        let sent = valid_values("Lists orders by time.", case[0].as_str().unwrap(), &case[1], &[]);
        assert!(sent.contains(&case[2]), "{case}: {sent:?}");
    }
}

#[test]
fn a_tool_that_spends_time_gets_small_numbers() {
    let number = json!({"type": "integer", "maximum": 50});
    for description in ["Idles for the given time.", "Pauses."] {
        assert!(!valid_values(description, "amount", &number, &[]).contains(&json!(50)));
    }
}

#[test]
fn a_path_with_a_pattern_stays_in_the_fixture() {
    let paths = ["{fixture}/a.txt", "{fixture}/b.md"];
    let sent = valid_values("", "path", &json!({"pattern": "\\.md$"}), &paths);
    assert_eq!(sent[0], paths[1]);
    let fits = |path: &str| path.starts_with("{fixture}/") && path.ends_with(".md");
    assert!(sent.iter().all(|path| fits(path.as_str().unwrap())), "{sent:?}");
}

#[test]
fn an_example_is_not_sent_if_any_part_of_it_is_unsafe() {
    let sleeper = json!({"delay": {"type": "number", "default": 60}});
    let cases = json!([
        ["files", {"type": "array", "default": ["README.md"]}],
        ["hosts", {"type": "object", "default": {"main": "db"}}],
        ["options", {"type": "object", "default": {"a": ["https://example.com"]}}],
        ["options", {"type": "object", "default": {"timeout": 60}}],
        ["options", {"type": "object", "default": {"$nest": 9}}],
        ["options", {"type": "object", "default": {"delay": "10m"}}],
        ["options", {"type": "object", "default": {"/outside": 1}}],
        ["timeout", {"properties": {"value": {}}, "default": {"value": 600}}],
        ["server", {"properties": {"name": {}}, "default": {"name": "db"}}],
        ["target", {"default": "db.example"}],
        ["target", {"default": "192.0.2.7:6379"}],
        ["source_code", {"default": "git@db"}],
        ["options", {"properties": sleeper, "default": {"a": true}}],
    ]);
    for case in cases.as_array().unwrap() {
        let sent = valid_values("", case[0].as_str().unwrap(), &case[1], &[]);
        assert!(!sent.is_empty() && !sent.contains(&case[1]["default"]), "{case}");
    }
}

#[test]
fn no_call_asks_for_a_long_sleep() {
    let schema =
        json!({"properties": {"duration": {"type": "number", "default": 10, "maximum": 600}}});
    let scripts = toured_and_searched(&one_tool(&schema));
    let tags =
        [&VALID[..], &["call.wide", "call.huge", "call.no-arguments", "cancel.call"]].concat();
    for arguments in tagged(&scripts, &tags) {
        assert!(arguments["duration"].as_f64().unwrap() < 1.0, "{arguments}");
    }
    assert_eq!(*tagged(&scripts, &["cancel.call"])[0], json!({"duration": 0.25}));
}

#[test]
fn hostile_schemas_still_give_small_calls() {
    let own = json!({"$ref": "#"});
    let wide = |schema: &Value| -> Value {
        (0..3000).map(|n| (format!("p{n}"), schema.clone())).collect()
    };
    let required = |schema: Value| json!({"properties": {"a": schema}, "required": ["a"]});
    let schemas = [
        json!(null),
        json!({"type": 7, "properties": [], "required": "a", "enum": {}, "anyOf": []}),
        json!({"$ref": "#", "allOf": [own, own], "anyOf": [own, own, own]}),
        json!({"properties": wide(&own)}),
        required(own.clone()),
        required(json!({"$ref": "https://lockstep.invalid/schema"})),
        required(
            json!({"type": "array", "minItems": u64::MAX, "items": {"$ref": "#/properties/a"}}),
        ),
        required(json!({"type": "array", "maxItems": 32, "items": {"$ref": "#/properties/a"}})),
        required(json!({"type": "string", "minLength": u64::MAX, "maxLength": 1})),
        required(json!({"type": "string", "pattern": "((a{1000}){1000}){1000}(?=b)"})),
        required(json!({"type": "string", "pattern": "((a{1000}){1000}){1000}"})),
        required(
            json!({"type": "integer", "minimum": 1e308, "maximum": -1e308, "multipleOf": 1e-308}),
        ),
    ];
    for schema in schemas {
        let scripts = tour(&one_tool(&schema));
        assert!(tagged(&scripts, &VALID).iter().all(|sent| sent.is_object()));
        assert!(steps(&scripts).all(|step| step.to_line().len() < 64_000));
    }
}

#[test]
fn each_further_tool_adds_only_its_own_calls_to_the_tour() {
    let length = |count| {
        let tools = (0..count).map(|n| tool(&format!("t{n}"), Value::Null));
        steps(&tour(&profile_with(tools.collect()))).count()
    };
    let added = length(1000) - length(100);
    assert!((900..900 * 5).contains(&added), "{added}");
}
