//! The history of a conversation: its calls, channels and HTTP requests.

mod call;
mod channel;
mod history;
mod listings;
mod oddity;
mod request;
mod task;

pub use call::{Call, Form, Wait};
pub use channel::{Channel, Era, Kind, LostReply, Manner, PendingStray, PerChannel, Unanswerable};
pub use history::{Arrival, History, MAIN, SESSIONLESS};
pub use listings::{Activity, Listing, Listings};
pub use oddity::{Flaw, Oddity};
pub use request::{ExtraGet, Outage, Request, SeenEvent, Verb};
pub use task::Task;
