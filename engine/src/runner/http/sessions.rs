//! The sessions of one case, and which of them each exchange belongs to.

use super::headers::Negotiated;
use mcp_lockstep_model::names::{EVENT_STREAM, SESSION_HEADER};
use mcp_lockstep_model::{Exchange, Headers};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Sessions {
    list: Vec<Session>,
    by_exchange: Vec<usize>,
    /// Handshakes in flight, and the session id that each was given.
    handshakes: HashMap<Exchange, Option<String>>,
    /// DELETEs in flight, and the session id that each names.
    deletions: HashMap<Exchange, String>,
    /// Every id that was issued and that we have not asked to have deleted.
    pub undeleted: Vec<String>,
}

#[derive(Default)]
pub struct Session {
    name: Option<String>,
    pub negotiated: Negotiated,
    has_handshake: bool,
    is_deleted: bool,
    pub get_stream: GetStream,
    /// On HTTP+SSE, the stream of replies, and where it said to post.
    pub channel: Option<Exchange>,
    pub endpoint: Option<url::Url>,
}

/// The state of the GET stream that we keep open in one session.
#[derive(Default)]
pub struct GetStream {
    /// `notifications/initialized` has been sent.
    pub is_initialized: bool,
    pub stream: Option<Exchange>,
    pub openings: usize,
    pub is_refused: bool,
}

impl GetStream {
    /// Takes note of the status of any exchange in the session.
    pub fn head(&mut self, exchange: Exchange, status: u16, is_stream: bool) {
        let is_temporary = matches!(status, 409 | 429 | 503);
        self.is_refused |= self.stream == Some(exchange) && !is_stream && !is_temporary;
    }
}

impl Session {
    /// Whether it has had its handshake, and we have not deleted it.
    pub fn is_live(&self) -> bool {
        self.has_handshake && !self.is_deleted
    }
}

impl Sessions {
    /// The index of the script's session of this name.
    pub fn named(&mut self, name: Option<&str>) -> usize {
        let known = self.list.iter().position(|session| session.name.as_deref() == name);
        known.unwrap_or_else(|| {
            self.list.push(Session { name: name.map(str::to_owned), ..Session::default() });
            self.list.len() - 1
        })
    }

    pub fn of(&self, exchange: Exchange) -> Option<usize> {
        self.by_exchange.get(exchange).copied()
    }

    pub fn exchanges_of(&self, session: usize) -> impl Iterator<Item = Exchange> {
        (0..self.by_exchange.len()).filter(move |exchange| self.by_exchange[*exchange] == session)
    }

    /// The indexes of the sessions that are still to be deleted.
    pub fn open(&self) -> Vec<usize> {
        let is_open = |index: &usize| {
            let id = self.list[*index].negotiated.session_id.as_ref();
            id.is_some_and(|id| self.undeleted.contains(id))
        };
        (0..self.list.len()).filter(is_open).collect()
    }

    pub fn revision_of(&self, id: &str) -> Option<Revision> {
        let mut all = self.list.iter().map(|session| &session.negotiated);
        all.find(|it| it.session_id.as_deref() == Some(id))?.revision
    }

    pub fn is_handshake(&self, exchange: Exchange) -> bool {
        self.handshakes.contains_key(&exchange)
    }

    pub fn sent(
        &mut self,
        exchange: Exchange,
        session: usize,
        is_handshake: bool,
        deletes: Option<String>,
    ) {
        self.by_exchange.push(session);
        self.handshakes.extend(is_handshake.then_some((exchange, None)));
        self.deletions.extend(deletes.map(|id| (exchange, id)));
    }

    pub fn head(&mut self, exchange: Exchange, status: u16, headers: &Headers) {
        let is_success = (200..300).contains(&status);
        if let Some(session) = self.of(exchange).map(|index| &mut self.list[index]) {
            session.get_stream.head(exchange, status, is_success && headers.is_type(EVENT_STREAM));
            let deleted = self.deletions.get(&exchange).filter(|_| is_success);
            session.is_deleted |=
                deleted.is_some() && deleted == session.negotiated.session_id.as_ref();
        }
        // A DELETE that a script spoiled on purpose leaves its session open.
        if let Some(deleted) = self.deletions.remove(&exchange)
            && matches!(status, 200..300 | 404 | 405)
        {
            self.undeleted.retain(|id| *id != deleted);
        }
        let Some(id) = headers.get(SESSION_HEADER) else {
            return;
        };
        let is_handshake =
            self.handshakes.get_mut(&exchange).map(|given| *given = Some(id.to_owned()));
        let is_known = |session: &Session| session.negotiated.session_id.as_deref() == Some(id);
        let is_new = is_handshake.is_some() || !self.list.iter().any(is_known);
        if is_new && !self.undeleted.iter().any(|known| known == id) {
            self.undeleted.push(id.to_owned());
        }
    }

    /// A session keeps what its first successful handshake settled.
    pub fn replied(&mut self, exchange: Exchange, reply: &Value) {
        let Some(session_id) = self.handshakes.remove(&exchange) else {
            return;
        };
        let session = self.of(exchange).map(|index| &mut self.list[index]);
        if let Some((session, result)) =
            session.filter(|it| !it.has_handshake).zip(reply.get("result"))
        {
            let revision = result["protocolVersion"].as_str().and_then(Revision::parse);
            session.negotiated = Negotiated { session_id, revision };
            session.has_handshake = true;
        }
    }
}

impl std::ops::Index<usize> for Sessions {
    type Output = Session;

    fn index(&self, index: usize) -> &Session {
        &self.list[index]
    }
}

impl std::ops::IndexMut<usize> for Sessions {
    fn index_mut(&mut self, index: usize) -> &mut Session {
        &mut self.list[index]
    }
}
