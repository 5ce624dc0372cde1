//! Names HTTP sessions, and keeps the few request headers that the runner would not derive.
//! No other header reaches a script, so no credential does.

use crate::script::Step;
use crate::transcript::message::method;
use mcp_lockstep_model::Headers;
use mcp_lockstep_model::names::{JSON, META_VERSION, SESSION_HEADER, VERSION_HEADER};
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Sessions {
    opened: Vec<Session>,
    by_id: HashMap<String, usize>,
}

#[derive(Default)]
struct Session {
    has_id: bool,
    version: Option<String>,
}

impl Sessions {
    /// Gives `step` its session's name and its unusual headers, and returns the session's number.
    pub fn assign(&mut self, step: &mut Step, headers: &Headers) -> usize {
        let message = step.message().unwrap_or(&Value::Null);
        let own_version = message["params"]["_meta"][META_VERSION].as_str();
        let (number, literal_id) = match headers.get(SESSION_HEADER) {
            Some(id) => self.with_id(id),
            None if method(message) == Some("initialize") => (self.open(), None),
            None => {
                let latest = self.opened.len().saturating_sub(1);
                let left_out =
                    own_version.is_none() && self.opened.last().is_some_and(|s| s.has_id);
                (latest, left_out.then_some(Value::Null))
            }
        };
        let negotiated = self.opened.get(number).and_then(|s| s.version.as_deref());
        let mut unusual = unusual(headers, method(message), own_version.or(negotiated));
        unusual.extend(literal_id.map(|id| (SESSION_HEADER.to_owned(), id)));
        step.headers.extend(unusual);
        step.session = (number > 0).then(|| format!("session-{}", number + 1));
        number
    }

    pub fn learn_id(&mut self, number: usize, headers: &Headers) {
        if let Some(id) = headers.get(SESSION_HEADER)
            && let Some(session) = self.opened.get_mut(number)
            && !session.has_id
        {
            session.has_id = true;
            self.by_id.insert(id.to_owned(), number);
        }
    }

    pub fn learn_version(&mut self, number: usize, reply: &Value) {
        if let Some(version) = reply.pointer("/result/protocolVersion").and_then(Value::as_str)
            && let Some(session) = self.opened.get_mut(number)
        {
            session.version.get_or_insert_with(|| version.to_owned());
        }
    }

    pub fn forget_if_unused(&mut self, number: usize) {
        if number + 1 == self.opened.len() {
            self.opened.pop_if(|session| !session.has_id && session.version.is_none());
        }
    }

    fn open(&mut self) -> usize {
        self.opened.push(Session::default());
        self.opened.len() - 1
    }

    /// The session that `id` names, and the id itself if no handshake can have issued it.
    fn with_id(&mut self, id: &str) -> (usize, Option<Value>) {
        if let Some(&number) = self.by_id.get(id) {
            return (number, None);
        }
        let latest = self.opened.len().saturating_sub(1);
        match self.opened.last_mut() {
            // The capture left out the response's headers.
            Some(session) if !session.has_id => {
                session.has_id = true;
                self.by_id.insert(id.to_owned(), latest);
                (latest, None)
            }
            _ => (latest, Some(id.into())),
        }
    }
}

/// The headers that contradict the body or the session, and an origin that a server could refuse.
fn unusual(headers: &Headers, method: Option<&str>, version: Option<&str>) -> Vec<(String, Value)> {
    let differs = |name, derived: Option<&str>| derived.is_some() && headers.get(name) != derived;
    let candidates = [
        (VERSION_HEADER, differs(VERSION_HEADER, version)),
        ("mcp-method", differs("mcp-method", method)),
        ("content-type", !headers.is_type(JSON)),
        ("origin", headers.get("origin").is_some_and(|origin| !is_local(origin))),
    ];
    let kept = candidates.into_iter().filter(|&(_, is_unusual)| is_unusual);
    kept.filter_map(|(name, _)| Some((name.to_owned(), headers.get(name)?.into()))).collect()
}

/// A browser adds the origin of a page on this machine to every request, whatever the page meant.
fn is_local(origin: &str) -> bool {
    let url = url::Url::parse(origin).ok();
    matches!(url.as_ref().and_then(url::Url::host_str), Some("localhost" | "127.0.0.1" | "[::1]"))
}
