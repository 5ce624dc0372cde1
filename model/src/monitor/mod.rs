//! Hands each event to the tracker, and each of its observations to every feature.

mod dispatch;
mod learn;
mod live;
mod nearest_rule;
mod ruling;

pub use live::{Monitor, judge};
pub use ruling::rulings;
