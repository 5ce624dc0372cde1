//! An executable model of an MCP server's duties: events in, judgements out. No I/O and no clock.

pub mod auth;
mod call;
mod channel;
mod client;
pub mod concerns;
pub mod event;
mod excuse;
pub mod facts;
mod id;
mod judge;
pub mod judgement;
mod ledger;
mod lenient;
pub mod lifecycle;
pub mod message;
mod monitor;
pub mod names;
mod ruling;
mod shapes;
mod subschemas;
mod tool_schema;
mod verdicts;

pub use event::{Credential, Ending, Event, Exchange, Headers, HttpRequest, Limit, SseFields};
pub use excuse::Excuse;
pub use facts::{Facts, Offer};
pub use judge::crash_stderr::crash_site;
pub use judge::declined::DECLINED;
pub use judge::listings::LIST_CHANGES_BY_ITSELF;
pub use judgement::{Judgement, Ruling, Service, Violation};
pub use message::Message;
pub use monitor::{Monitor, judge, rulings};
