//! Which session an HTTP request belongs to, and which revision governs it.

use crate::tracker::lifecycle::Phase;
use crate::tracker::state::{Flaw, History, Kind, MAIN, SESSIONLESS};
use crate::wire::names::{self, META_VERSION, SESSION_HEADER, VERSION_HEADER};
use crate::wire::{HttpRequest, Message};
use mcp_lockstep_spec::Revision;
use serde_json::Value;

/// The index of the request's channel. Adds what is wrong with its session id to `flaws`.
pub fn route(
    history: &mut History,
    message: &Message,
    http: &HttpRequest,
    flaws: &mut Vec<Flaw>,
) -> usize {
    let first = message.parts().first().unwrap_or(&Value::Null);
    let has_sessions = history.facts.sessions || !history.http.sessions.is_empty();
    let is_modern = first["params"]["_meta"].get(META_VERSION).is_some()
        || http.headers.get(VERSION_HEADER) == Some(Revision::MODERN.as_str());
    if history.facts.is_modern_only() {
        return MAIN;
    }
    match http.headers.get(SESSION_HEADER).map(|id| history.http.sessions.get(id)) {
        Some(Some(&session)) => {
            flaws.extend(
                history.channels[session].settled.is(Phase::Ended).then_some(Flaw::SessionEnded),
            );
            session
        }
        // An empty id may be taken for a missing one.
        Some(None)
            if has_sessions
                && !is_modern
                && first["method"] != "initialize"
                && http.headers.get(SESSION_HEADER) != Some("") =>
        {
            flaws.push(Flaw::SessionUnknown);
            history.add_channel(Kind::Session)
        }
        Some(None) => {
            flaws.push(Flaw::Headers);
            history.add_channel(Kind::Session)
        }
        None if first["method"] == "initialize" => history.add_channel(Kind::Session),
        None if is_modern => MAIN,
        None if has_sessions && history.channels[SESSIONLESS].handshakes == 0 => {
            flaws.push(Flaw::SessionMissing);
            history.add_channel(Kind::Session)
        }
        None => SESSIONLESS,
    }
}

/// Adds what is wrong with the request's version header to `flaws`.
pub fn revision(
    history: &History,
    channel: usize,
    message: &Message,
    http: &HttpRequest,
    flaws: &mut Vec<Flaw>,
) -> Option<Revision> {
    let (channel, facts) = (&history.channels[channel], &history.facts);
    if channel.kind == Kind::Stateless {
        return facts.is_modern().then_some(Revision::MODERN);
    }
    let opening = message.parts().first().filter(|first| first["method"] == "initialize");
    let asked = opening.and_then(|first| first["params"]["protocolVersion"].as_str());
    let agreed = channel
        .revision
        .or(asked.and_then(names::legacy_revision).filter(|asked| facts.serves(*asked)));
    let Some(header) = http.headers.get(VERSION_HEADER) else {
        if channel.kind == Kind::Sessionless && channel.handshakes > 0 {
            // With no session, nothing tells the server what was agreed, so it may assume this.
            return Some(Revision::V2025_03_26).filter(|assumed| facts.serves(*assumed));
        }
        flaws.extend((channel.revision >= Some(Revision::V2025_06_18)).then_some(Flaw::Headers));
        return agreed;
    };
    let named = names::legacy_revision(header)
        .filter(|named| facts.serves(*named) || agreed == Some(*named));
    if channel.kind == Kind::Sessionless && named.is_some() && channel.handshakes > 0 {
        return named;
    }
    if facts.rules_out(header) && !header.is_empty() && opening.is_none() && agreed.is_some() {
        flaws.push(Flaw::VersionHeader);
    } else if named.is_none() || agreed.is_some_and(|agreed| named != Some(agreed)) {
        flaws.push(Flaw::Headers);
    }
    agreed
}
