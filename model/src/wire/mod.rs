//! What passes between a client and a server, and how to read it. Nothing here judges.

pub mod concerns;
pub mod crash_report;
pub mod event;
pub mod facts;
mod id;
mod message;
pub mod mirrored_headers;
pub mod names;
mod quote;
pub mod tasks;
mod unmarked_failure;

pub(crate) use event::PAGE_LIMIT;
pub use event::{
    CLEAN_EXIT, Credential, Ending, Event, Exchange, Headers, HttpRequest, Limit, SseFields,
};
pub use facts::{Facts, MOST_ITEMS, Offer};
pub use id::{Id, IdDamage};
pub use message::Message;
pub use quote::quote;
pub use unmarked_failure::reads_as_failure;
