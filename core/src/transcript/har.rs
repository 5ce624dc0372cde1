//! Steps from an HTTP Archive, as browsers and proxies save one.

use super::builder::{RequestRef, ScriptBuilder};
use super::message::{is_message, method};
use super::scan::{Item, elements};
use super::servers::{Selection, Server};
use super::{handshake, mention};
use crate::files::ParseError;
use crate::framing::sse::SseParser;
use crate::script::read::{Members, without_position};
use crate::script::{Action, Script, Step};
use crate::trace::parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_model::Headers;
use mcp_lockstep_model::names::SESSION_HEADER;
use serde::Deserialize;
use serde_json::Value;
use std::borrow::Cow;
use std::time::{Duration, SystemTime};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    started_date_time: Option<String>,
    /// Milliseconds until the response was complete.
    time: Option<f64>,
    request: Request,
    response: Option<Response>,
    /// Where Chrome keeps the frames of a WebSocket.
    #[serde(default, rename = "_webSocketMessages")]
    frames: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    #[serde(default)]
    url: String,
    #[serde(default)]
    headers: Vec<Pair>,
    post_data: Option<Body>,
    body_size: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: i64,
    headers: Vec<Pair>,
    content: Option<Body>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Body {
    text: Option<String>,
    encoding: Option<String>,
}

/// One entry, decoded.
struct Call {
    line: usize,
    method: String,
    endpoint: Server,
    /// The entry holds a client's message in WebSocket frames, which are not replayed.
    hides_message: bool,
    headers: Headers,
    body: Vec<u8>,
    /// The size that the archive states. It shows whether the archive left the body out.
    body_size: Option<i64>,
    status: u16,
    response_headers: Headers,
    response: Vec<u8>,
    span: Option<(SystemTime, SystemTime)>,
}

/// The archive's `entries`, if `item` is one.
pub fn entries_in(item: Item<'_>) -> Option<Item<'_>> {
    let entries = Members::of(Members::of(item.json)?.json("log")?)?.json("entries")?;
    entries.starts_with('[').then(|| item.part(entries))
}

/// `picks` names the servers to replay, if the archive has several.
pub fn script(entries: Item<'_>, picks: &[String]) -> Result<Script, ParseError> {
    let decode = |item: Item| Call::of(item).map_err(|cause| ParseError::at(item.line, cause));
    let mut calls = elements(entries)?.into_iter().map(decode).collect::<Result<Vec<_>, _>>()?;
    if calls.iter().all(|call| call.span.is_some()) {
        calls.sort_by_key(|call| call.span.map(|(start, _)| start));
    }
    let calls = mcp_calls(&calls, picks)?;
    let lacks_body =
        |call: &&&Call| call.method == "POST" && call.body.is_empty() && call.body_size != Some(0);
    if let Some(call) = calls.iter().find(lacks_body) {
        return Err(ParseError::at(call.line, "the archive left out this request's body"));
    }
    let mut builder = ScriptBuilder::new(true);
    let mut pending: Vec<(&Call, RequestRef, Vec<Value>)> = Vec::new();
    for &call in &calls {
        for (_, request, replies) in pending.extract_if(.., |(earlier, ..)| !earlier.overlaps(call))
        {
            builder.server(request, &Value::Array(replies));
            builder.response_ended(request);
        }
        let request = builder.client(Step::new(call.action()), Some(&call.headers));
        builder.response_headers(request, &call.response_headers);
        // The server's own requests come before the client's answers, which are later entries.
        let (requests, replies) = call.messages().into_iter().partition(|m| method(m).is_some());
        builder.server(request, &Value::Array(requests));
        pending.push((call, request, replies));
    }
    let mut script = Script::of(builder.finish());
    let status = calls.first().map(|call| call.status);
    if handshake::reopen_session(&mut script.steps, status)
        || handshake::add_if_absent(&mut script.steps, status)
    {
        script.header.notes.push(handshake::ADDED.to_owned());
    }
    Ok(script)
}

/// The calls to the MCP endpoint, without those that were redirected or challenged and then sent
/// again.
fn mcp_calls<'a>(all: &'a [Call], picks: &[String]) -> Result<Vec<&'a Call>, ParseError> {
    let is_final = |&(index, call): &(usize, &Call)| {
        let is_redirected_or_challenged = matches!(call.status, 300..=399 | 401);
        !is_redirected_or_challenged
            || !(call.body.is_empty() || all[index + 1..].iter().any(|it| it.repeats(call)))
    };
    let mut calls: Vec<_> = all.iter().enumerate().filter(is_final).map(|(_, call)| call).collect();
    let posting = |test: fn(&str) -> bool| {
        let posts = calls.iter().filter(move |call| call.has_message(test));
        posts.map(|call| (call.line, &call.endpoint)).collect::<Vec<_>>()
    };
    let mut posts = posting(mention::names_known_method);
    if posts.is_empty() {
        posts = posting(|body| body.contains("\"jsonrpc\""));
    }
    let selection = Selection::among(posts.into_iter(), picks)?;
    let is_missed = |call: &&&Call| {
        let is_elsewhere = selection.picks(&call.endpoint).is_none() || call.method != "POST";
        call.hides_message || (is_elsewhere && mention::names_known_method(&call.text()))
    };
    if let Some(call) = calls.iter().find(is_missed) {
        let cause = "this entry holds a client's message, but not as the body of a POST to an MCP \
                     endpoint, so it would not be sent; delete the entry";
        return Err(ParseError::at(call.line, cause));
    }
    calls.retain(|call| {
        let is_stream = call.method == "GET"
            && call.headers.get("accept").is_some_and(|a| a.contains("event-stream"));
        let in_session = call.headers.get(SESSION_HEADER).is_some();
        let is_mcp = match &*call.method {
            "POST" => true,
            "GET" => (is_stream || in_session) && !call.response.starts_with(b"event: endpoint"),
            other => other == "DELETE",
        };
        is_mcp && selection.picks(&call.endpoint) == Some(true)
    });
    Ok(calls)
}

impl Call {
    fn of(item: Item<'_>) -> Result<Self, String> {
        let entry: Entry = serde_json::from_str(item.json)
            .map_err(|error| format!("not a HAR entry: {}", without_position(&error)))?;
        let (request, response) = (entry.request, entry.response.unwrap_or_default());
        let start = entry.started_date_time.as_deref().and_then(instant);
        let took =
            Duration::try_from_secs_f64(entry.time.unwrap_or(0.0) / 1000.0).unwrap_or_default();
        Ok(Self {
            line: item.line,
            body_size: request.body_size,
            method: request.method.trim().to_uppercase(),
            endpoint: Server::at_url(&request.url),
            hides_message: mention::names_known_method(&entry.frames.to_string()),
            headers: headers(request.headers),
            body: bytes(request.post_data)?,
            status: u16::try_from(response.status).unwrap_or_default(),
            response_headers: headers(response.headers),
            response: bytes(response.content)?,
            span: start.and_then(|start| Some((start, start.checked_add(took)?))),
        })
    }

    fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    fn has_message(&self, test: fn(&str) -> bool) -> bool {
        let body = self.text();
        test(&body) && is_message(&body)
    }

    /// Whether this makes the same request as `earlier`, perhaps under a new id.
    fn repeats(&self, earlier: &Self) -> bool {
        let request = |call: &Self| {
            let message: Value = serde_json::from_slice(&call.body).ok()?;
            Some((message.get("method")?.clone(), message["params"].clone()))
        };
        self.body == earlier.body || request(self).is_some_and(|own| Some(own) == request(earlier))
    }

    fn action(&self) -> Action {
        match &*self.method {
            "POST" => Action::captured(&self.body),
            _ => Action::Http { method: self.method.clone(), url: None },
        }
    }

    /// Whether `later` was sent while this call's response was still coming.
    fn overlaps(&self, later: &Self) -> bool {
        let spans = self.span.zip(later.span);
        spans.is_some_and(|((start, end), (next, _))| start < next && next < end)
    }

    /// The response's messages, from a JSON body or an event stream.
    fn messages(&self) -> Vec<Value> {
        let whole = serde_json::from_slice(&self.response).ok();
        let values = whole.map_or_else(|| event_data(&self.response), |whole| vec![whole]);
        values.iter().flat_map(parts).cloned().collect()
    }
}

fn event_data(stream: &[u8]) -> Vec<Value> {
    let (mut parser, mut values) = (SseParser::new(usize::MAX), Vec::new());
    // Archives often trim the blank line that ends the last event.
    for chunk in [stream, b"\n\n"] {
        let _ = parser.push(chunk, |event| values.extend(serde_json::from_slice(&event.data).ok()));
    }
    values
}

fn headers(pairs: Vec<Pair>) -> Headers {
    Headers(pairs.into_iter().map(|pair| (pair.name.to_lowercase(), pair.value)).collect())
}

fn bytes(body: Option<Body>) -> Result<Vec<u8>, String> {
    let Some(Body { text: Some(text), encoding }) = body else {
        return Ok(Vec::new());
    };
    match encoding.as_deref() {
        Some("base64") => {
            BASE64_STANDARD.decode(text).map_err(|error| format!("a body is not base64: {error}"))
        }
        _ => Ok(text.into_bytes()),
    }
}

/// Only the order matters, and one archive has one time zone, so the zone is left out.
fn instant(stamp: &str) -> Option<SystemTime> {
    let (date, time) = stamp.split_once('T')?;
    let local = time.split(['Z', '+', '-']).next()?;
    humantime::parse_rfc3339_weak(&format!("{date}T{local}")).ok()
}
