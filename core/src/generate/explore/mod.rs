//! Explores a server's tools in one session, choosing each call from the answers so far.
//!
//! A value that one call sent or got back is offered to the parameters of later calls. Names decide
//! which links are tried first, and successes decide which are kept. The calls are recorded as a
//! script in which each handle names the step that made it, so the script replays on any process.

mod blame;
mod candidates;
mod explorer;
mod filler;
mod goal;
mod harvest;
mod kinds;
mod planned;
mod pool;
mod variants;

pub use explorer::Explorer;
pub use goal::Goal;
