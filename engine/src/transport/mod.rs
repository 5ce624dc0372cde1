//! Bytes to and from a server. Nothing here knows what they mean.

pub mod http;
pub mod pipe;

use mcp_lockstep_model::{Event, Exchange, SseFields};

/// A message that is still incomplete at this size is announced with [`Signal::Bulk`].
const BULK_BYTES: usize = 3 << 20;

/// Something that happened on a connection.
#[derive(Debug)]
pub enum Signal {
    /// A whole message, not yet parsed.
    Data {
        exchange: Option<Exchange>,
        bytes: Vec<u8>,
        sse: Option<SseFields>,
    },
    Event(Event),
    /// A very large message is on its way.
    Bulk,
    /// A message is longer than its limit. From here on, its stream is only counted.
    TooLong(Option<Exchange>),
    /// This many more bytes came on such a stream.
    Dropped(usize),
    /// All that was queued for writing has been written, or never can be.
    Flushed,
    /// The server's output ended.
    Closed,
    /// An HTTP exchange broke off with this event. The cause may be that the server exited.
    Lost(Event),
    /// We cannot read what the server sends, for this reason, so it cannot be judged.
    Unreadable(String),
}

impl Signal {
    fn overflow(exchange: Option<Exchange>, limit: &str) -> Self {
        Self::Event(Event::Overflow { exchange, limit: limit.to_owned() })
    }
}

/// Whether a buffer became bulky by growing from `before` to `after` bytes.
fn became_bulky(before: usize, after: usize) -> bool {
    before < BULK_BYTES && after >= BULK_BYTES
}
