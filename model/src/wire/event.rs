//! What can be seen of a server from outside, in the order that the client saw it.

use super::message::Message;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// The status of an [`Event::Exit`] that reports no failure.
pub const CLEAN_EXIT: &str = "exit code 0";
/// The limit of an [`Event::Overflow`] that means [`Limit::Pages`] in traces of the first release.
pub(crate) const PAGE_LIMIT: &str = "pages";

/// Numbers the client's actions in one trace from 0: a line on stdio, a request on HTTP.
pub type Exchange = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Observed before the first byte is written. An HTTP request without a body has an empty message.
    Sent {
        exchange: Exchange,
        /// The script step behind it; none for the client's own answers and clean-up.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        step: Option<usize>,
        message: Arc<Message>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        http: Option<Box<HttpRequest>>,
    },
    /// The line that was just sent on stdio goes out in several writes.
    Split {
        exchange: Exchange,
    },
    Head {
        exchange: Exchange,
        status: u16,
        headers: Headers,
    },
    /// A line of stdout without its line ending, a whole non-empty HTTP body, or one SSE event's data.
    Received {
        /// The HTTP exchange that carried it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exchange: Option<Exchange>,
        message: Arc<Message>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sse: Option<SseFields>,
    },
    /// An HTTP exchange is over.
    StreamEnd {
        exchange: Exchange,
        ending: Ending,
    },
    /// The client stopped waiting for what the exchange was owed.
    Deadline {
        exchange: Exchange,
    },
    /// The client closed the server's stdin.
    InputClosed,
    /// The server was still running a full time-out after its stdin closed.
    Lingered,
    /// The server ended, or closed its stdout, by itself. Follows all that it wrote.
    Exit {
        status: String,
        stderr: String,
    },
    /// The client reached a limit of its own. After a limit on size, it reads no more.
    LimitReached {
        limit: Limit,
    },
    /// The server sent many times what a limit allows and had not finished, so the client stopped
    /// reading.
    Overflow {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exchange: Option<Exchange>,
        /// The limit's name, such as "message size"; never a measured value.
        limit: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Pages of one list.
    Pages,
    /// One message, or all the output between two answers.
    MessageSize,
    /// All the output of one case.
    CaseSize,
}

impl Event {
    /// See [`Message::shelve`].
    pub fn shelve(&mut self) {
        if let Self::Sent { message, .. } | Self::Received { message, .. } = self {
            message.shelve();
        }
    }

    /// See [`Message::borrow_from_shelf`].
    pub(crate) fn borrow_from_shelf(&self) -> Cow<'_, Self> {
        match self {
            Self::Sent { message, .. } | Self::Received { message, .. } if message.is_shelved() => {
                // The message is shared with the copy, so shelving gives the copy one of its own.
                let mut copy = self.clone();
                copy.shelve();
                Cow::Owned(copy)
            }
            _ => Cow::Borrowed(self),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    ClosedByClient,
    /// The connection broke after the request went out on it.
    Broken(String),
    /// No connection could be made.
    Unreachable(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SseFields {
    /// The id that this event set. One carried over from an earlier event does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// How many milliseconds the client has to wait before it reconnects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HttpRequest {
    pub method: String,
    /// None for the MCP endpoint. The target's own origin is written `{origin}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Without the user's credentials, `host` and `content-length`.
    pub headers: Headers,
    #[serde(default)]
    pub credential: Credential,
    /// On HTTP+SSE, the GET whose stream carries the replies to this POST.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Exchange>,
    /// The MCP endpoint's URL without its query, which OAuth metadata has to name. Given only
    /// with other credentials than the user's, and with a `url` that is not a channel's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

/// Which credentials a request carried; never their value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Credential {
    /// Whatever the user configured, which may be nothing.
    #[default]
    Configured,
    None,
    Wrong,
    Expired,
    /// Issued for another audience.
    Foreign,
}

/// Names are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    /// Whether `content-type` names this media type, whatever its case and parameters.
    pub fn is_type(&self, media_type: &str) -> bool {
        let named = self.get("content-type").and_then(|v| v.split(';').next());
        named.is_some_and(|named| named.trim().eq_ignore_ascii_case(media_type))
    }
}
