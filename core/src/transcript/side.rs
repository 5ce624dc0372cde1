//! Works out who sent a message from the words beside it in a log.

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

    /// A lone "client" or "server" may be part of a server's name. So it only shows that two
    /// messages went in different directions, and not who sent them.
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
