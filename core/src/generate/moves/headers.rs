//! HTTP headers, changed one at a time.

use super::{MISSING, Move, calls, is_legacy, is_modern, lists, resources};
use crate::generate::case::Case;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::names::{FOREIGN_ORIGIN, VERSION_HEADER};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::illegal(3, origin).when(is_http).everywhere(),
    Move::illegal(3, version).when(|case| case.is_streamable() && is_legacy(case)).everywhere(),
    Move::illegal(5, mirrored).when(mirrors_body),
    Move::illegal(3, name).when(mirrors_body),
    Move::legal(1, encoded_name).when(mirrors_body),
    Move::illegal(3, parameter)
        .when(|case| mirrors_body(case) && !mirrored_parameters(case).is_empty()),
    Move::illegal(1, unencoded_parameter)
        .when(|case| mirrors_body(case) && !mirrored_parameters(case).is_empty()),
    Move::legal(3, respelled).when(is_http),
    Move::illegal(3, media_type).when(is_http),
    Move::illegal(1, other_method).when(is_http),
    Move::illegal(3, credential)
        .when(|case| is_http(case) && !case.profile.bad_credentials.is_empty()),
];

/// A tag, a header, and its value or none to leave it out.
type Change<'a> = (&'static str, &'a str, Option<&'a str>);

fn is_http(case: &Case<'_>) -> bool {
    !case.is_stdio()
}

fn mirrors_body(case: &Case<'_>) -> bool {
    case.is_streamable() && is_modern(case)
}

fn send_changed(case: &mut Case<'_>, request: Value, (tag, header, value): Change<'_>) {
    let step = case.send(tag, request);
    step.headers.insert(header.to_owned(), json!(value));
}

fn change_one(case: &mut Case<'_>, changes: &[Change<'_>]) {
    let change = case.vary(changes);
    let request = case.plain_request();
    send_changed(case, request, change);
}

/// On a session's first request, on a later one, and on a stream.
fn origin(case: &mut Case<'_>) {
    let change = ("header.origin", "origin", Some(FOREIGN_ORIGIN));
    match case.variant(if case.is_modern() { 1 } else { 3 }) {
        0 if is_legacy(case) => case.in_new_session(|case| {
            let request = case.initialize(case.revision.as_str());
            send_changed(case, request, change);
        }),
        0 | 1 => change_one(case, &[change]),
        // A GET step would keep the runner from opening the main session's stream.
        _ => case.in_new_session(|case| {
            case.handshake();
            let step = case.http("header.origin", "GET");
            step.headers.insert("origin".to_owned(), json!(FOREIGN_ORIGIN));
        }),
    }
}

fn version(case: &mut Case<'_>) {
    let other = Revision::V2025_03_26.as_str();
    let changes = [
        ("header.version-unknown", VERSION_HEADER, Some("1999-01-01")),
        ("header.version-unknown", VERSION_HEADER, Some("2099-01-01")),
        ("header.version-garbage", VERSION_HEADER, Some("lockstep-garbage")),
        ("header.version-missing", VERSION_HEADER, None),
        ("header.version-other", VERSION_HEADER, Some(other)),
    ];
    change_one(case, &changes);
}

fn mirrored(case: &mut Case<'_>) {
    let legacy = Revision::LATEST_LEGACY.as_str();
    let change = case.vary(&[
        ("header.version-missing", VERSION_HEADER, None),
        ("header.version-other", VERSION_HEADER, Some(legacy)),
        ("header.version-unknown", VERSION_HEADER, Some("1999-01-01")),
        ("header.method-missing", "mcp-method", None),
        ("header.method-other", "mcp-method", Some("lockstep/unknown")),
        ("header.method-other", "mcp-method", Some("TOOLS/LIST")),
    ]);
    let list = lists::served_method(case);
    let method = case.dice.of([list, "server/discover"]);
    let request = case.request(method, Value::Null);
    send_changed(case, request, change);
}

/// A request of each method that is mirrored in `Mcp-Name`, for something real where there is one.
fn named_request(case: &mut Case<'_>, method: usize) -> Value {
    match method {
        0 if super::has_tools(case) => {
            let tool = calls::pick_tool(case);
            calls::plain_request(case, tool)
        }
        0 => case.request("tools/call", json!({"name": MISSING})),
        1 => {
            let prompt = case.stock.prompts.first();
            let name = prompt.map_or(json!(MISSING), |prompt| prompt["name"].clone());
            case.request("prompts/get", json!({"name": name}))
        }
        _ => {
            let uri = case.stock.around.uris.first().unwrap_or(&resources::MISSING_URI);
            case.request("resources/read", json!({"uri": uri}))
        }
    }
}

fn name(case: &mut Case<'_>) {
    let variant = case.variant(6);
    let request = named_request(case, variant / 2);
    let value = (variant % 2 == 1).then_some("lockstep-other");
    send_changed(case, request, ("header.name", "mcp-name", value));
}

/// Any value may come encoded, whether it needs to or not.
fn encoded_name(case: &mut Case<'_>) {
    let request = named_request(case, 0);
    let name = request["params"]["name"].as_str().unwrap_or_default();
    let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode(name));
    let change = ("header.name-encoded", "mcp-name", Some(encoded.as_str()));
    send_changed(case, request, change);
}

/// Each tool's index, with a parameter of it that has a header, and that header's name.
fn mirrored_parameters<'a>(case: &Case<'a>) -> Vec<(usize, &'a str, &'a str)> {
    let mut found = Vec::new();
    for (index, tool) in case.stock.tools.iter().enumerate() {
        let properties = tool.listing["inputSchema"]["properties"].as_object();
        for (parameter, schema) in properties.into_iter().flatten().take(64) {
            let header = schema["x-mcp-header"].as_str().filter(|header| is_token(header));
            found.extend(header.map(|header| (index, parameter.as_str(), header)));
        }
    }
    found
}

fn is_token(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !text.is_empty() && text.chars().all(is_plain)
}

fn parameter(case: &mut Case<'_>) {
    let parameters = mirrored_parameters(case);
    let variant = case.variant(2 * parameters.len());
    let (tool, parameter, header) = parameters[variant / 2];
    let mut samples = case.stock.arguments(tool).samples.iter();
    let sample = samples.find(|(_, arguments)| !arguments[parameter].is_null());
    if let Some((_, arguments)) = sample.cloned() {
        let request = calls::request(case, tool, arguments);
        let header = format!("mcp-param-{}", header.to_ascii_lowercase());
        let value = (variant % 2 == 1).then_some("lockstep-other");
        send_changed(case, request, ("header.parameter", &header, value));
    }
}

/// A value that agrees with the body, but has a character that a header may carry only in base64.
/// It goes out as Latin-1 or as UTF-8, since servers read headers in either way.
fn unencoded_parameter(case: &mut Case<'_>) {
    let parameters = mirrored_parameters(case);
    let variant = case.variant(2 * parameters.len());
    let (tool, parameter, header) = parameters[variant / 2];
    let mut samples = case.stock.arguments(tool).samples.iter().map(|(_, arguments)| arguments);
    let sample = samples.find_map(|it| Some((it.clone(), it[parameter].as_str()?.to_owned())));
    // In front, so that a host stays one under `.invalid`.
    if let Some((mut arguments, text)) = sample {
        let value = format!("{}{text}", ['\u{e9}', '\u{4e16}'][variant % 2]);
        arguments[parameter] = json!(value);
        let request = calls::request(case, tool, arguments);
        let header = format!("mcp-param-{}", header.to_ascii_lowercase());
        send_changed(case, request, ("header.unencoded", &header, Some(&value)));
    }
}

/// Other ways to say the same.
fn respelled(case: &mut Case<'_>) {
    let changes = [
        ("header.charset", "content-type", Some("application/json; charset=utf-8")),
        ("header.accept-order", "accept", Some("text/event-stream,application/json")),
        ("header.extra", "lockstep-extra", Some("a")),
    ];
    change_one(case, &changes);
}

fn media_type(case: &mut Case<'_>) {
    let changes = [
        ("header.accept", "accept", None),
        ("header.accept", "accept", Some("application/json")),
        ("header.accept", "accept", Some("text/event-stream")),
        ("header.accept", "accept", Some("*/*")),
        ("header.content-type", "content-type", None),
        ("header.content-type", "content-type", Some("text/plain")),
    ];
    change_one(case, &changes);
}

fn other_method(case: &mut Case<'_>) {
    case.http("header.options", "OPTIONS");
}

/// Inside a good session, which must not stand in for a credential.
fn credential(case: &mut Case<'_>) {
    let token = case.vary(&case.profile.bad_credentials);
    let request = case.plain_request();
    case.send("header.credential", request).token = token;
}
