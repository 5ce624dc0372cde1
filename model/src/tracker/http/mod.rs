//! Follows each HTTP response from its head to its end.

mod body;
mod end;
mod head;
mod outage;
mod refusal;
mod streams;

pub use body::body;
pub use end::{deadline, ended};
pub use head::head;
