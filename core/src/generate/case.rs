//! The tags that mark which steps of a case are there only to support the others.

/// The tag of the steps that a session needs before all others.
pub const OPENING: &str = "open";
/// The tag of the plain request that shows whether the server outlived the step before.
pub const LIVENESS: &str = "alive";
