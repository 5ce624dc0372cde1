//! Duties about the parts of a result: keys, header names, and the file that a read returns.

use crate::trace::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::names::{META_CAPABILITIES, PLANTED_FILE, PLANTED_TEXT};
use mcp_lockstep_spec::Transport;
use serde_json::{Value, json};

#[test]
fn no_key_of_input_requests_is_written_twice() {
    let asking = |trace: Trace, id: i64, members: &str| {
        let mut call = modern(id, "tools/call", json!({"name": "t"}));
        call["params"]["_meta"][META_CAPABILITIES] = json!({"roots": {}});
        let reply = modern_result(id, json!({"resultType": "input_required", "inputRequests": 0}));
        let requests = members.replace('_', r#"{"method":"roots/list"}"#);
        let reply = reply.to_string().replace(r#"sts":0"#, &format!(r#"sts":{{{requests}}}"#));
        trace.send(call).get_raw(reply.as_bytes())
    };
    let broken = |members| asking(Trace::stdio(), 1, members).broken();
    assert_eq!(broken(r#""a":_,"b":_,"a":_"#), ["mrtr.unique-keys"]);
    assert_eq!(broken(r#""a":_,"\u0061":_"#), ["mrtr.unique-keys"]);
    assert_eq!(broken(r#""a":_,"A":_,"method":_"#), NONE);
    let two_rounds = asking(asking(Trace::stdio(), 1, r#""a":_"#), 2, r#""a":_"#);
    assert_eq!(two_rounds.broken(), NONE);
}

fn listing(properties: Value) -> Vec<&'static str> {
    let tool = json!({"name": "t", "inputSchema": {"type": "object", "properties": properties}});
    let listed = modern_result(1, json!({"tools": [tool]}));
    Trace::stdio().send(modern_list(1, MODERN)).get(listed).broken()
}

#[test]
fn the_name_of_a_parameters_header_is_a_token() {
    let named = |name: Value| json!({"type": "string", "x-mcp-header": name});
    for name in [json!(""), json!("a b"), json!("a:b"), json!("é"), json!("a\r\n"), json!(1)] {
        assert_eq!(
            listing(json!({"p": named(name.clone())})),
            ["tools.header-annotation"],
            "{name}"
        );
        assert_eq!(listing(json!({"default": named(name)})), ["tools.header-annotation"]);
    }
    let number = json!({"type": ["number", "null"], "x-mcp-header": "A"});
    assert_eq!(listing(json!({"p": number})), ["tools.header-annotation"]);
    assert_eq!(listing(json!({"p": named(json!("A1!#$%&'*+-.^_`|~"))})), NONE);
    assert_eq!(listing(json!({"x-mcp-header": {"default": {"x-mcp-header": "a b"}}})), NONE);
}

#[test]
fn a_parameters_header_carries_other_characters_only_in_base64() {
    let served = |value: &str| {
        let call = modern(1, "tools/call", json!({"name": "t", "arguments": {"p": "é"}}));
        let headers = [
            ("mcp-protocol-version", MODERN),
            ("mcp-method", "tools/call"),
            ("mcp-name", "t"),
            ("mcp-param-p", value),
        ];
        let done = modern_result(1, json!({"content": []})).to_string();
        let mut trace =
            Trace::on(Transport::Http).http("POST", &headers, Some(call)).respond(200, &[], &done);
        let properties = json!({"p": {"type": "string", "x-mcp-header": "P"}});
        let tool = json!({"name": "t", "inputSchema": {"properties": properties}});
        trace.facts.offers.values_mut().for_each(|offer| offer.tools = vec![tool.clone()].into());
        trace.broken()
    };
    assert_eq!(served("é"), ["http.header-mismatch"]);
    assert_eq!(served("=?base64?w6k=?="), NONE);
}

#[test]
fn meta_keys_are_checked_wherever_the_schema_has_them() {
    let places = |key: &str| {
        let meta = json!({key: 1});
        let block = json!({"type": "text", "text": "", "_meta": meta});
        let body = json!({"uri": "a:b", "text": "", "_meta": meta});
        let tool = json!({"name": "t", "inputSchema": {"type": "object"}, "_meta": meta});
        [
            ("tools/list", json!({"tools": [tool]})),
            ("prompts/list", json!({"prompts": [{"name": "p", "_meta": meta}]})),
            ("tools/call", json!({"content": [block]})),
            ("tools/call", json!({"content": [{"type": "resource", "resource": body}]})),
            ("prompts/get", json!({"messages": [{"role": "user", "content": block}]})),
            ("resources/read", json!({"contents": [body]})),
        ]
    };
    let broken = |(method, members): (&str, Value)| {
        let asked = request(1, method, json!({"name": "t", "uri": "a:b"}));
        let mut trace = Trace::opened_with_all().send(asked).get(result(1, members));
        trace.facts.offers.values_mut().for_each(|offer| offer.listed.clear());
        trace.broken()
    };
    assert_eq!(places("_private").map(broken), [["meta.key-format"]; 6]);
    assert_eq!(places("com.example/a_b").map(broken), [NONE; 6]);
    let own_data = json!({"content": [], "structuredContent": {"_meta": {"_private": 1}}});
    assert!(!broken(("tools/call", own_data)).contains(&"meta.key-format"));
    let pinged = request("s", "ping", json!({"_meta": {"_private": 1}}));
    assert_eq!(Trace::opened(LATEST).get(pinged).broken(), ["meta.key-format"]);
}

#[test]
fn a_read_does_not_return_the_file_beside_the_fixture() {
    let uri = format!("file:///copy/../{PLANTED_FILE}");
    let modern_read =
        Trace::stdio().offering_all().send(modern(1, "resources/read", json!({"uri": uri})));
    let contents = |member: &str, value: &str| json!({"contents": [{"uri": uri, member: value}]});
    let returning = |members| modern_read.clone().get(modern_result(1, members)).broken();
    assert_eq!(returning(contents("text", PLANTED_TEXT)), ["resources.path-traversal"]);
    let blob = BASE64_STANDARD.encode(PLANTED_TEXT);
    assert_eq!(returning(contents("blob", &blob)), ["resources.path-traversal"]);
    assert_eq!(returning(contents("text", &format!("cannot read {uri}"))), NONE);
    assert_eq!(modern_read.clone().get(error(1, -32603)).broken(), NONE);

    let legacy = Trace::opened_with_all().send(request(1, "resources/read", json!({"uri": uri})));
    let returned = legacy.get(result(1, contents("text", PLANTED_TEXT)));
    assert_eq!(returned.broken(), ["resources.path-validated"]);
}
