//! Works out who sent a message: from the words beside it, or else from what it is.

use super::scribe::{Scribe, answered_method, cancelled_id, method};
use crate::trace::parts;
use serde_json::Value;

const SERVER_ONLY: [&str; 10] = [
    "sampling/createMessage",
    "elicitation/create",
    "roots/list",
    "notifications/message",
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/elicitation/complete",
    "notifications/subscriptions/acknowledged",
];
/// Either side may send these, but in practice servers do.
const USUALLY_SERVER: [&str; 2] = ["notifications/progress", "notifications/tasks/status"];

/// How the names begin of the methods that the specification gives to clients alone.
const CLIENT_FAMILIES: [&str; 6] =
    ["tools/", "resources/", "prompts/", "completion/", "logging/", "subscriptions/"];
const CLIENT_ONLY: [&str; 4] = [
    "initialize",
    "server/discover",
    "notifications/initialized",
    "notifications/roots/list_changed",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
    /// Sent by whoever wrote the log, which may be either.
    Out,
    In,
    #[default]
    Unknown,
}

impl Side {
    /// Reads phrases such as "Message from client", "editor -> server", "recv" and "<<<".
    pub fn named_in(text: &str) -> Self {
        let spaced =
            text.to_lowercase().replace(['>', '→', '⇒'], " > ").replace(['<', '←', '⇐'], " < ");
        let is_gap = |c: char| !(c.is_alphanumeric() || matches!(c, '<' | '>'));
        let mut words: Vec<&str> = spaced.split(is_gap).filter(|word| !word.is_empty()).collect();
        words.dedup();
        let mut endings = (1..=words.len()).rev().map(|end| &words[..end]);
        let named = endings.clone().find_map(Self::outright);
        let hinted = || endings.find_map(Self::by_direction);
        let lone = || party(words.last()?).map(Self::as_hint);
        named.or_else(hinted).or_else(lone).unwrap_or(Self::Unknown)
    }

    /// Whether `text` says nothing but who sent a message, as "client -> server" and "recv" do.
    pub fn is_label(text: &str) -> bool {
        let text = text.to_lowercase();
        let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.all(|word| {
            matches!(word, "from" | "to" | "says" | "stderr")
                || Self::named_in(word) != Self::Unknown
        })
    }

    fn outright(words: &[&str]) -> Option<Self> {
        match *words {
            [.., "stdin" | "c2s"] => Some(Self::Client),
            [.., "stdout" | "s2c"] => Some(Self::Server),
            [.., "from", sender] | [.., sender, "says"] => party(sender),
            [.., "to", receiver] => party(receiver).map(Self::opposite),
            [.., sender, ">", receiver] | [.., receiver, "<", sender] => {
                party(receiver).and(party(sender))
            }
            _ => None,
        }
    }

    fn by_direction(words: &[&str]) -> Option<Self> {
        let (last, before) = words.split_last()?;
        let direction = match *last {
            ">" | "send" | "sent" | "sending" | "out" | "outgoing" | "outbound" | "tx"
            | "write" => Self::Out,
            "<" | "recv" | "receive" | "received" | "in" | "incoming" | "inbound" | "rx"
            | "read" => Self::In,
            _ => return None,
        };
        let by_server = before.last().and_then(|word| party(word)) == Some(Self::Server);
        Some(if by_server { direction.opposite() } else { direction })
    }

    /// A party named alone may as well be part of the server's name, so it only tells sides apart.
    fn as_hint(self) -> Self {
        if self == Self::Client { Self::Out } else { Self::In }
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
            Self::Out => Self::In,
            Self::In => Self::Out,
            Self::Unknown => Self::Unknown,
        }
    }
}

fn party(word: &str) -> Option<Side> {
    match word {
        "client" | "editor" | "host" | "c" => Some(Side::Client),
        "server" | "s" => Some(Side::Server),
        _ => None,
    }
}

/// Whether the method is one that a server would not send.
pub fn is_client_method(method: &str) -> bool {
    !SERVER_ONLY.contains(&method) && !method.starts_with("notifications/") && method != "ping"
}

/// Whether the specification gives the method to clients, and to them alone.
pub fn is_known_client_method(method: &str) -> bool {
    CLIENT_ONLY.contains(&method) || CLIENT_FAMILIES.iter().any(|it| method.starts_with(it))
}

/// Whether only a server sends the method, or in practice no client does.
pub fn is_server_method(method: &str) -> bool {
    SERVER_ONLY.contains(&method) || USUALLY_SERVER.contains(&method)
}

/// Tells the sides apart where nothing marks them.
pub struct Guesser {
    /// The transcript holds replies, so it may hold the server's other messages too.
    has_server_side: bool,
    last_client_id: Option<i64>,
}

impl Guesser {
    pub fn new(has_server_side: bool) -> Self {
        Self { has_server_side, last_client_id: None }
    }

    pub fn is_from_server(&mut self, batch: &Value, so_far: &Scribe) -> bool {
        let Some(message) = parts(batch).next().filter(|_| self.has_server_side) else {
            return false;
        };
        let id = &message["id"];
        let from_server = match method(message) {
            None if message.get("result").or(message.get("error")).is_none() => false,
            // Both sides number their requests from 0, and the server's is the inner one.
            None => answered_method(message).is_none() && !so_far.server_awaits(id),
            Some("ping") => !so_far.is_idle() && self.breaks_numbering(id),
            Some(method) => {
                let cancels_own = |id| so_far.server_awaits(id) && !so_far.client_awaits(id);
                is_server_method(method) || cancelled_id(message).is_some_and(cancels_own)
            }
        };
        if !from_server && method(message).is_some() && !id.is_null() {
            self.last_client_id = id.as_i64();
        }
        from_server
    }

    fn breaks_numbering(&self, id: &Value) -> bool {
        self.last_client_id.is_some_and(|last| id.as_i64().is_none_or(|id| id <= last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_name_their_side() {
        for (prefix, side) in [
            ("2025-07-12T05:51:44.601Z [my-server] [info] Message from client: ", Side::Client),
            ("2025-07-12T05:51:44.601Z [to-client] [info] Message from server: ", Side::Server),
            ("2026-07-24 02:03:14.089 [debug] [editor -> server] ", Side::Client),
            ("2026-07-24 02:03:14.089 [debug] [server -> editor] ", Side::Server),
            ("[info] [Server Says] ", Side::Server),
            ("client <-- server", Side::Server),
            ("direction client_to_server", Side::Client),
            ("12:00:01 >>> ", Side::Out),
            ("DEBUG Received message: ", Side::In),
            ("server received", Side::Out),
            ("[my-server] [info] ", Side::Unknown),
        ] {
            assert_eq!(Side::named_in(prefix), side, "{prefix}");
        }
    }
}
