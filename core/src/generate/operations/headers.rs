//! HTTP headers, changed one at a time.

use super::operation::{Operation, has_tools, is_legacy, is_modern};
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::MISSING;
use crate::generate::tool_calls::Pick;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::names::{FOREIGN_ORIGIN, VERSION_HEADER};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::illegal(3, origin).when(is_http).in_every_revision(),
    Operation::illegal(3, version)
        .when(|draft| draft.is_streamable() && is_legacy(draft))
        .in_every_revision(),
    Operation::illegal(5, mirrored).when(mirrors_body),
    Operation::illegal(3, name).when(mirrors_body),
    Operation::legal(1, encoded_name).when(mirrors_body),
    Operation::illegal(3, parameter).when(mirrors_parameters),
    Operation::illegal(1, unencoded_parameter).when(mirrors_parameters),
    Operation::legal(3, respelled).when(is_http),
    Operation::illegal(3, media_type).when(is_http),
    Operation::illegal(1, other_method).when(is_http),
    Operation::illegal(3, credential)
        .when(|draft| is_http(draft) && !draft.profile.bad_credentials.is_empty()),
];

/// A tag, a header, and its value or none to leave it out.
type Change<'a> = (&'static str, &'a str, Option<&'a str>);

fn is_http(draft: &ScriptDraft<'_>) -> bool {
    !draft.is_stdio()
}

/// Whether requests repeat parts of their body in headers.
fn mirrors_body(draft: &ScriptDraft<'_>) -> bool {
    draft.is_streamable() && is_modern(draft)
}

fn mirrors_parameters(draft: &ScriptDraft<'_>) -> bool {
    mirrors_body(draft) && !mirrored_parameters(draft).is_empty()
}

fn send_changed(draft: &mut ScriptDraft<'_>, request: Value, (tag, header, value): Change<'_>) {
    let step = draft.send(tag, request);
    step.headers.insert(header.to_owned(), json!(value));
}

fn change_one(draft: &mut ScriptDraft<'_>, changes: &[Change<'_>]) {
    let change = draft.variant_of(changes);
    let request = draft.plain_request();
    send_changed(draft, request, change);
}

/// Sends a foreign `Origin` on a session's first request, on a later one, or on a GET stream.
fn origin(draft: &mut ScriptDraft<'_>) {
    let change = ("header.origin", "origin", Some(FOREIGN_ORIGIN));
    match draft.variant(if draft.is_modern() { 1 } else { 3 }) {
        0 if is_legacy(draft) => draft.in_new_session(|draft| {
            let request = draft.initialize(draft.revision.as_str());
            send_changed(draft, request, change);
        }),
        0 | 1 => change_one(draft, &[change]),
        // A GET step would keep the runner from opening the main session's stream.
        _ => draft.in_new_session(|draft| {
            draft.handshake();
            let step = draft.send_http("header.origin", "GET");
            step.headers.insert("origin".to_owned(), json!(FOREIGN_ORIGIN));
        }),
    }
}

fn version(draft: &mut ScriptDraft<'_>) {
    let other = Revision::V2025_03_26.as_str();
    let changes = [
        ("header.version-unknown", VERSION_HEADER, Some("1999-01-01")),
        ("header.version-unknown", VERSION_HEADER, Some("2099-01-01")),
        ("header.version-garbage", VERSION_HEADER, Some("lockstep-garbage")),
        ("header.version-missing", VERSION_HEADER, None),
        ("header.version-other", VERSION_HEADER, Some(other)),
    ];
    change_one(draft, &changes);
}

fn mirrored(draft: &mut ScriptDraft<'_>) {
    let legacy = Revision::LATEST_LEGACY.as_str();
    let change = draft.variant_of(&[
        ("header.version-missing", VERSION_HEADER, None),
        ("header.version-other", VERSION_HEADER, Some(legacy)),
        ("header.version-unknown", VERSION_HEADER, Some("1999-01-01")),
        ("header.method-missing", "mcp-method", None),
        ("header.method-other", "mcp-method", Some("lockstep/unknown")),
        ("header.method-other", "mcp-method", Some("TOOLS/LIST")),
    ]);
    let list = draft.inventory.served_list();
    let method = draft.choices.one_of([list, "server/discover"]);
    let request = draft.request(method, Value::Null);
    send_changed(draft, request, change);
}

/// A request of each method that is mirrored in `Mcp-Name`, for something real where there is one.
fn named_request(draft: &mut ScriptDraft<'_>, method: usize) -> Value {
    match method {
        0 if has_tools(draft) => draft.any_tool_call(Pick::Simplest),
        0 => draft.request("tools/call", json!({"name": MISSING})),
        1 => draft.request("prompts/get", json!({"name": draft.inventory.some_prompt()})),
        _ => draft.request("resources/read", json!({"uri": draft.inventory.some_uri()})),
    }
}

fn name(draft: &mut ScriptDraft<'_>) {
    let variant = draft.variant(6);
    let request = named_request(draft, variant / 2);
    let value = (variant % 2 == 1).then_some("lockstep-other");
    send_changed(draft, request, ("header.name", "mcp-name", value));
}

/// Any value may come encoded, whether it needs to or not.
fn encoded_name(draft: &mut ScriptDraft<'_>) {
    let request = named_request(draft, 0);
    let name = request["params"]["name"].as_str().unwrap_or_default();
    let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode(name));
    let change = ("header.name-encoded", "mcp-name", Some(encoded.as_str()));
    send_changed(draft, request, change);
}

/// Each tool's index, with a parameter of it that has a header, and that header's name.
fn mirrored_parameters<'a>(draft: &ScriptDraft<'a>) -> Vec<(usize, &'a str, &'a str)> {
    let mut found = Vec::new();
    for (index, tool) in draft.inventory.tools.iter().enumerate() {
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

/// A tool call that gives a value to a mirrored parameter.
struct MirroredCall<'a> {
    request: Value,
    parameter: &'a str,
    header: String,
    /// Each parameter is sent in two variants.
    is_second_variant: bool,
}

fn mirrored_call<'a>(
    draft: &mut ScriptDraft<'a>,
    wanted: fn(&Value) -> bool,
) -> Option<MirroredCall<'a>> {
    let parameters = mirrored_parameters(draft);
    let variant = draft.variant(2 * parameters.len());
    let (tool, parameter, header) = parameters[variant / 2];
    let mut samples = draft.inventory.arguments(tool).samples.iter();
    let index = samples.position(|(_, arguments)| wanted(&arguments[parameter]))?;
    Some(MirroredCall {
        request: draft.tool_call(tool, Pick::Sample(index)),
        parameter,
        header: format!("mcp-param-{}", header.to_ascii_lowercase()),
        is_second_variant: variant % 2 == 1,
    })
}

/// Leaves out a parameter's header, or gives it another value than the body has.
fn parameter(draft: &mut ScriptDraft<'_>) {
    if let Some(call) = mirrored_call(draft, |value| !value.is_null()) {
        let value = call.is_second_variant.then_some("lockstep-other");
        send_changed(draft, call.request, ("header.parameter", &call.header, value));
    }
}

/// A value that agrees with the body, but has a character that a header may carry only in base64.
/// It goes out as Latin-1 or as UTF-8, since servers read headers in either way.
fn unencoded_parameter(draft: &mut ScriptDraft<'_>) {
    if let Some(mut call) = mirrored_call(draft, Value::is_string) {
        let argument = &mut call.request["params"]["arguments"][call.parameter];
        // The character goes in front, so that a host name still ends in `.invalid`.
        let prefix = if call.is_second_variant { '\u{4e16}' } else { '\u{e9}' };
        let value = format!("{prefix}{}", argument.as_str().unwrap_or_default());
        *argument = json!(value);
        send_changed(draft, call.request, ("header.unencoded", &call.header, Some(&value)));
    }
}

/// Headers that are written unusually, but are correct.
fn respelled(draft: &mut ScriptDraft<'_>) {
    let changes = [
        ("header.charset", "content-type", Some("application/json; charset=utf-8")),
        ("header.accept-order", "accept", Some("text/event-stream,application/json")),
        ("header.extra", "lockstep-extra", Some("a")),
    ];
    change_one(draft, &changes);
}

fn media_type(draft: &mut ScriptDraft<'_>) {
    let changes = [
        ("header.accept", "accept", None),
        ("header.accept", "accept", Some("application/json")),
        ("header.accept", "accept", Some("text/event-stream")),
        ("header.accept", "accept", Some("*/*")),
        ("header.content-type", "content-type", None),
        ("header.content-type", "content-type", Some("text/plain")),
    ];
    change_one(draft, &changes);
}

fn other_method(draft: &mut ScriptDraft<'_>) {
    draft.send_http("header.options", "OPTIONS");
}

/// Inside a good session, which must not stand in for a credential.
fn credential(draft: &mut ScriptDraft<'_>) {
    let token = draft.variant_of(&draft.profile.bad_credentials);
    let request = draft.plain_request();
    draft.send("header.credential", request).token = token;
}
