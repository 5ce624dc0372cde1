//! Reads one header or one step. Errors give the cause; [`crate::transcript`] adds file and line.

mod members;

pub use members::{Members, without_position};

use super::pattern::{EXACTLY, NOT, Operator, check_operators};
use super::{Action, Expect, FORMAT, Frame, Header, Hole, STDIN, Step};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderName;
use members::nearest;
use serde_json::{Map, Value};
use std::collections::HashSet;

const HEADER_KEYS: [&str; 7] = ["lockstep", "kind", "why", "cites", "rule", "finding", "transport"];
const ACTIONS: [&str; 6] = ["send", "raw", "raw_base64", "http", "await", "close"];
const OPTIONS: [&str; 15] = [
    "url", "label", "wait", "session", "headers", "token", "frame", "follow", "until", "poll",
    "observe", "answers", "expect", "why", "cites",
];
const MESSAGE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const HTTP_METHODS: [&str; 3] = ["GET", "DELETE", "OPTIONS"];

impl Members<'_> {
    pub fn is_header(&self) -> bool {
        self.has("lockstep") && !self.has("jsonrpc")
    }

    /// Whether this is an action with its options, rather than a bare message.
    pub fn is_step(&self) -> bool {
        !self.has("jsonrpc") && ACTIONS.iter().any(|action| self.has(action))
    }

    pub fn is_message(&self) -> bool {
        let is_reply = self.has("id") && (self.has("result") || self.has("error"));
        !self.is_step() && (self.has("jsonrpc") || self.has("method") || is_reply)
    }
}

pub fn header(members: &Members) -> Result<Header, String> {
    match members.get::<u64>("lockstep") {
        Ok(Some(FORMAT)) => {}
        Ok(Some(newer)) if newer > FORMAT => {
            return Err(format!(
                "the script has format version {newer}, which is newer than the version {FORMAT} \
                 that this mcp-lockstep reads; upgrade mcp-lockstep"
            ));
        }
        _ => {
            return Err(format!("\"lockstep\" is the format version: write {FORMAT}"));
        }
    }
    members.only(&HEADER_KEYS, "the header")?;
    Ok(Header {
        kind: members.get("kind")?,
        why: members.get("why")?,
        cites: members.get("cites")?.unwrap_or_default(),
        rule: members.get("rule")?,
        finding: members.get("finding")?,
        transport: members.get("transport")?,
        notes: Vec::new(),
    })
}

/// `json` is well-formed, and should be a message, a batch or a step.
pub fn step(json: &str) -> Result<Step, String> {
    let step = match Members::of(json) {
        Some(members) if members.is_header() => return Err("a header must come first".into()),
        Some(members) if members.is_message() => {
            refuse_options_in_message(&members)?;
            Step::new(send(json)?)
        }
        Some(members) => step_with_options(&members)?,
        None if json.starts_with('[') => Step::new(send(json)?),
        None => {
            return Err(r#"not a message or a step; to send it as it is, use {"send": ...}"#.into());
        }
    };
    if step.poll && step.message().is_none_or(|message| message["method"] != "tasks/get") {
        return Err(r#""poll" goes only with a tasks/get request"#.into());
    }
    let malformed = step.holes().find_map(Result::err);
    malformed.map_or(Ok(step), |advice| Err(format!("malformed hole: {advice}")))
}

/// An `expect` inside a bare message would be sent to the server, and never checked.
fn refuse_options_in_message(members: &Members) -> Result<(), String> {
    let mut extra = members.keys().filter(|key| !MESSAGE_KEYS.contains(key));
    match extra.find_map(|key| Some((key, nearest(key, &OPTIONS)?))) {
        Some((key, option)) => Err(format!(
            "unknown key {key:?} in a message; write {{\"send\": MESSAGE, \"{option}\": ...}}"
        )),
        None => Ok(()),
    }
}

fn send(json: &str) -> Result<Action, String> {
    let action = Action::of_json(json);
    let has_holes =
        || serde_json::from_str(json).is_ok_and(|value| !Hole::all_in(&value).is_empty());
    if matches!(action, Action::Raw(_)) && has_holes() {
        return Err("a message with a hole cannot also have a repeated key or a huge number".into());
    }
    Ok(action)
}

fn step_with_options(members: &Members) -> Result<Step, String> {
    members.only(&[&ACTIONS[..], &OPTIONS].concat(), "a step")?;
    let is_settable =
        |value: &Value| value.is_string() || value.is_null() || Hole::of(value).is_some();
    Ok(Step {
        label: members.get("label")?,
        wait: members.get("wait")?.unwrap_or(true),
        session: members.get("session")?,
        headers: headers(members, is_settable)?,
        token: members.get("token")?.unwrap_or_default(),
        frame: members.json("frame").map(frame).transpose()?.unwrap_or_default(),
        follow: members.get("follow")?.unwrap_or_default(),
        until: members.get("until")?.unwrap_or_default(),
        poll: members.get("poll")?.unwrap_or_default(),
        observe: members.get("observe")?.unwrap_or_default(),
        answers: members.get("answers")?.unwrap_or_default(),
        expect: members.json("expect").map(expect).transpose()?,
        why: members.get("why")?,
        cites: members.get("cites")?.unwrap_or_default(),
        ..Step::new(action(members)?)
    })
}

fn action(members: &Members) -> Result<Action, String> {
    let mut given = ACTIONS.into_iter().filter_map(|key| Some((key, members.json(key)?)));
    let (Some((key, json)), None) = (given.next(), given.next()) else {
        return Err(format!("a step needs exactly one of {}", ACTIONS.join(", ")));
    };
    if members.has("url") && key != "http" {
        return Err(r#""url" goes only with "http""#.into());
    }
    if key == "send" {
        return send(json);
    }
    let text: String = members.get(key)?.unwrap_or_default();
    match key {
        "raw" => Ok(Action::Raw(text.into_bytes())),
        "raw_base64" => match BASE64_STANDARD.decode(text) {
            Ok(bytes) => Ok(Action::Raw(bytes)),
            Err(error) => Err(format!("\"raw_base64\" is not base64: {error}")),
        },
        "http" if HTTP_METHODS.contains(&&*text) => {
            Ok(Action::Http { method: text, url: members.get("url")? })
        }
        "http" => Err(format!(
            "\"http\" is one of {}; \"send\" and \"raw\" make a POST",
            HTTP_METHODS.join(", ")
        )),
        "await" => Ok(Action::Await(text)),
        _ if text == STDIN => Ok(Action::CloseInput),
        _ => Ok(Action::Close(text)),
    }
}

fn headers(members: &Members, fits: impl Fn(&Value) -> bool) -> Result<Map<String, Value>, String> {
    let given: Map<String, Value> = members.get("headers")?.unwrap_or_default();
    let checked = given.into_iter().map(|(name, value)| match HeaderName::try_from(&name) {
        Ok(name) if fits(&value) => Ok((name.as_str().to_owned(), value)),
        Ok(_) => Err(format!("the header {name:?} needs a string, or null for none")),
        Err(_) => Err(format!("{name:?} is not a header name")),
    });
    checked.collect()
}

fn frame(json: &str) -> Result<Frame, String> {
    let members = Members::of(json).ok_or(r#""frame" must be an object"#)?;
    members.only(&["split", "crlf"], r#""frame""#)?;
    Ok(Frame {
        split: members.get("split")?.unwrap_or_default(),
        crlf: members.get("crlf")?.unwrap_or_default(),
    })
}

fn expect(json: &str) -> Result<Expect, String> {
    let members = Members::of(json).ok_or(r#""expect" must be an object"#)?;
    if let Some(operator) = [EXACTLY, NOT].into_iter().find(|key| members.has(key)) {
        return Err(format!(
            r#"{operator:?} stands for a value: write it inside "result", "error", "status" or a header"#
        ));
    }
    members.only(&["result", "error", "status", "headers"], r#""expect""#)?;
    for key in members.keys() {
        members.get::<Value>(key)?.iter().try_for_each(check_operators)?;
    }
    let status = members.get("status")?.as_ref().map(status).transpose()?;
    let (status, forbidden_status) = status.unwrap_or_default();
    let expect = Expect {
        result: members.get("result")?,
        error: members.get("error")?,
        status,
        forbidden_status,
        headers: headers(&members, is_header_pattern)?,
    };
    if expect.result.is_some() && expect.error.is_some() {
        Err(r#""expect" takes "result" or "error", not both"#.into())
    } else if expect == Expect::default() {
        Err(r#""expect" is empty; {"result": {}} matches any result"#.into())
    } else {
        Ok(expect)
    }
}

/// The status that is expected, and the one that is forbidden. Only one of them is set.
fn status(pattern: &Value) -> Result<(Option<u16>, Option<u16>), String> {
    let number = match Operator::of(pattern) {
        Some(Operator::Not(inner)) => return status(inner).map(|(is, is_not)| (is_not, is)),
        Some(Operator::Exactly(number)) => number,
        None => pattern,
    };
    let number = serde_json::from_value(number.clone());
    Ok((Some(number.map_err(|cause| format!("\"status\": {cause}"))?), None))
}

fn is_header_pattern(pattern: &Value) -> bool {
    match Operator::of(pattern) {
        Some(Operator::Exactly(value)) => value.is_string() || Hole::of(value).is_some(),
        Some(Operator::Not(inner)) => is_header_pattern(inner),
        None => pattern.is_string() || pattern.is_null() || pattern.is_object(),
    }
}

/// The labels of the steps read so far.
#[derive(Default)]
pub struct Labels(HashSet<String>);

impl Labels {
    /// Checks that the next step names only earlier ones, and that its own label is new.
    pub fn admit(&mut self, step: &Step) -> Result<(), String> {
        if let Some(unknown) = step.needs().into_iter().find(|&l| !self.0.contains(l)) {
            return Err(format!("no earlier step has the label {unknown:?}"));
        }
        match &step.label {
            Some(label) if label == STDIN => Err(format!("{STDIN:?} cannot be a label")),
            Some(label) if !self.0.insert(label.clone()) => {
                Err(format!("an earlier step already has the label {label:?}"))
            }
            _ => Ok(()),
        }
    }
}
