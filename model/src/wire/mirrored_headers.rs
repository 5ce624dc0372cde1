//! The HTTP headers that mirror a 2026-07-28 request's body.

use super::event::Headers;
use super::names::{self, META_VERSION, VERSION_HEADER};
use super::tasks;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_spec::Revision;
use serde_json::Value;

pub const ANNOTATION: &str = "x-mcp-header";
/// The version header, as a mismatch names it.
pub const VERSION_MIRROR: &str = "MCP-Protocol-Version";

/// A tool parameter that clients copy into a header.
pub struct Mirrored<'a> {
    /// The annotation's value, valid or not.
    pub name: &'a Value,
    pub path: Vec<&'a str>,
    pub schema: &'a Value,
}

/// The annotations that are reached through `properties` alone.
pub fn parameters(input_schema: &Value) -> Vec<Mirrored<'_>> {
    let mut found = Vec::new();
    for (key, schema) in input_schema["properties"].as_object().into_iter().flatten() {
        let own = schema.get(ANNOTATION).map(|name| Mirrored { name, path: Vec::new(), schema });
        for mut mirrored in own.into_iter().chain(parameters(schema)) {
            mirrored.path.insert(0, key);
            found.push(mirrored);
        }
    }
    found
}

#[derive(PartialEq, Eq)]
pub enum Agreement {
    Agrees,
    /// This header is missing or says something else.
    Differs(&'static str),
    Unclear,
}

/// Compares the headers with a request's method and params. `input_schema` is the called tool's.
pub fn compare(
    method: &str,
    params: &Value,
    headers: &Headers,
    input_schema: Option<&Value>,
) -> Agreement {
    let version = params["_meta"][META_VERSION].as_str();
    let header = received(headers, VERSION_HEADER);
    // A body without a version has a rule of its own, unless the header is from another revision.
    if header != version.or(Some(Revision::MODERN.as_str())) {
        return Agreement::Differs(VERSION_MIRROR);
    }
    // No header can carry such a method, so a server may refuse the header rather than the method.
    if method.is_empty() || !method.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Agreement::Unclear;
    }
    if received(headers, "mcp-method") != Some(method) {
        return Agreement::Differs("Mcp-Method");
    }
    // The tasks extension has clients send this header, but does not have servers check it.
    let task = tasks::named_by(method, params);
    if task.is_some_and(|id| id.is_empty() || decoded(headers, "mcp-name").as_deref() != Some(id)) {
        return Agreement::Unclear;
    }
    match names::target_member(method).and_then(|member| params[member].as_str()) {
        // An empty header is commonly taken for a missing one, and the reverse.
        Some("") => return Agreement::Unclear,
        Some(target) if decoded(headers, "mcp-name").as_deref() != Some(target) => {
            return Agreement::Differs("Mcp-Name");
        }
        _ => {}
    }
    let mirrored = input_schema.map(parameters).unwrap_or_default();
    let mut agreements =
        mirrored.iter().map(|mirrored| compare_parameter(mirrored, &params["arguments"], headers));
    agreements.find(|agreement| *agreement != Agreement::Agrees).unwrap_or(Agreement::Agrees)
}

fn compare_parameter(mirrored: &Mirrored<'_>, arguments: &Value, headers: &Headers) -> Agreement {
    let Some(name) = mirrored.name.as_str() else {
        return Agreement::Unclear;
    };
    let name = format!("mcp-param-{}", name.to_ascii_lowercase());
    // Any other character has to be sent in base64, even if the server could read it as it is.
    let is_allowed = |character: char| matches!(character, '\t' | ' '..='~');
    if headers.get(&name).is_some_and(|value| !value.chars().all(is_allowed)) {
        return Agreement::Differs("Mcp-Param");
    }
    let header = decoded(headers, &name);
    let value = mirrored.path.iter().fold(arguments, |value, key| &value[key]);
    let agrees = match (value, mirrored.schema["type"].as_str()) {
        (Value::Null, _) if header.is_none() => true,
        (Value::String(text), Some("string")) if !text.is_empty() => header.as_ref() == Some(text),
        (Value::Bool(flag), Some("boolean")) => header == Some(flag.to_string()),
        (Value::Number(number), Some("integer")) if number.is_i64() => {
            header.and_then(|text| text.parse().ok()) == number.as_f64()
        }
        _ => return Agreement::Unclear,
    };
    if agrees { Agreement::Agrees } else { Agreement::Differs("Mcp-Param") }
}

/// The value as the server gets it: HTTP drops the spaces and tabs around it.
fn received<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.trim_matches([' ', '\t']))
}

fn decoded(headers: &Headers, name: &str) -> Option<String> {
    let value = received(headers, name)?;
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}
