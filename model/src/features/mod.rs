//! The features, each of which checks one part of the specification.
//!
//! A feature keeps its state to itself and imports no other. What several need is in the tracker.

pub mod auth;
mod cancellation;
mod coverage;
mod general_codes;
mod http;
mod jsonrpc;
mod lifecycle;
mod limits;
mod list_changes;
mod liveness;
mod logging;
mod message_shapes;
mod modern;
mod pagination;
mod progress;
mod prompts;
mod request_errors;
mod resources;
mod resumption;
mod server_requests;
mod subscriptions;
mod tasks;
mod tools;

pub use list_changes::LIST_CHANGES_BY_ITSELF;
pub use tools::{lacks_arguments, lacks_parameter};

use crate::tracker::{History, Observation};
use crate::verdicts::Verdicts;
use crate::wire::Exchange;

pub trait Feature: Send + Sync {
    /// Checks what the tracker has seen. `out` takes verdicts on the observation's subject.
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>);

    /// Whether the client should go on waiting on this exchange, though it may have had its answer.
    fn awaits(&self, _exchange: Exchange) -> bool {
        false
    }
}

/// A fresh instance of each feature, in the order in which they see an observation.
pub fn all() -> Vec<Box<dyn Feature>> {
    vec![
        Box::<coverage::Coverage>::default(),
        Box::new(jsonrpc::JsonRpc::default()),
        Box::<cancellation::Cancellation>::default(),
        Box::new(lifecycle::Lifecycle),
        Box::new(modern::Modern),
        Box::new(subscriptions::Subscriptions),
        Box::new(message_shapes::MessageShapes),
        Box::<server_requests::ServerRequests>::default(),
        Box::<pagination::Pagination>::default(),
        Box::<list_changes::ListChanges>::default(),
        Box::new(request_errors::RequestErrors),
        Box::<tools::Tools>::default(),
        Box::<tasks::Tasks>::default(),
        Box::new(prompts::Prompts),
        Box::new(resources::Resources),
        Box::<logging::Logging>::default(),
        Box::<progress::Progress>::default(),
        Box::<http::HttpTransport>::default(),
        Box::<resumption::Resumption>::default(),
        Box::<auth::Authorization>::default(),
        Box::new(liveness::Liveness),
        Box::new(limits::Limits),
        // This one is last, since it looks at what the others said of the same answer.
        Box::<general_codes::GeneralCodes>::default(),
    ]
}
