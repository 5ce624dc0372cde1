//! An executable model of an MCP server's duties: events in, judgements out. No I/O and no clock.

pub mod event;
pub mod facts;
pub mod judgement;
pub mod lifecycle;
pub mod message;
mod monitor;

pub use event::{Credential, Ending, Event, Exchange, Headers, HttpRequest, SseFields};
pub use facts::{Facts, Offer};
pub use judgement::{Judgement, Ruling, Violation};
pub use message::Message;
pub use monitor::{Monitor, judge, rulings};
