//! The things that a client can do in a session. An operation is a few steps with at most one
//! oddity, so that a failure has one likely cause. Each module is a family of operations.

mod batches;
pub mod calls;
mod cancels;
mod envelopes;
mod framing;
mod headers;
mod ids;
mod lifecycle;
pub mod lists;
mod logging;
mod methods;
mod operation;
mod params;
mod prompts;
mod resources;
mod sessions;
mod streams;
mod subscriptions;
mod tasks;

pub use operation::{Legality, Operation, Toured};

/// The tour plays them in this order: operations that change the state of a session come after
/// those that only read it. A new family goes last, so that a seed keeps its choice of the others.
pub const FAMILIES: [&[Operation]; 18] = [
    lists::OPERATIONS,
    calls::OPERATIONS,
    prompts::OPERATIONS,
    resources::OPERATIONS,
    methods::OPERATIONS,
    ids::OPERATIONS,
    cancels::OPERATIONS,
    logging::OPERATIONS,
    subscriptions::OPERATIONS,
    sessions::OPERATIONS,
    headers::OPERATIONS,
    framing::OPERATIONS,
    params::OPERATIONS,
    batches::OPERATIONS,
    envelopes::OPERATIONS,
    lifecycle::OPERATIONS,
    streams::OPERATIONS,
    tasks::OPERATIONS,
];

/// The families whose legal operations mean the same on every transport.
pub const PORTABLE: [&[Operation]; 8] = [
    lists::OPERATIONS,
    calls::OPERATIONS,
    prompts::OPERATIONS,
    resources::OPERATIONS,
    methods::OPERATIONS,
    ids::OPERATIONS,
    logging::OPERATIONS,
    framing::OPERATIONS,
];

/// The operations that get a listed prompt or read a listed resource. Each item is one variant.
pub const ON_LISTED_ITEMS: [&Operation; 2] = [&prompts::GET_LISTED, &resources::READ_LISTED];
