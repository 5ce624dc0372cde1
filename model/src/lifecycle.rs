//! The lifecycle as a transition table.

/// Where one stdio process or one HTTP session stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// Nothing has been served yet.
    Fresh,
    /// `initialize` succeeded, and `notifications/initialized` is still to come.
    Greeted,
    Ready,
    /// Requests with their own `_meta` were sent, and there has been no handshake.
    Stateless,
    /// The HTTP session was deleted.
    Ended,
}

/// What a client message is to the lifecycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A well-formed `initialize` that names a published handshake revision.
    Initialize,
    /// A well-formed `initialize` that names any other version.
    InitializeUnknown,
    /// An `initialize` whose params are malformed.
    InitializeMalformed,
    Initialized,
    Ping,
    /// Any other request without per-request `_meta`.
    Request,
    /// Any other notification.
    Notification,
    /// A request whose `_meta` is complete and names 2026-07-28.
    Modern,
    /// A request whose `_meta` names another version, or lacks a required member.
    ModernMalformed,
    /// HTTP DELETE of the session.
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    pub from: Phase,
    pub input: Input,
    /// The phase after the input is served. A refusal leaves `from`.
    pub to: Phase,
}

pub static TABLE: &[Transition] = &[];

/// For each row of [`TABLE`], breadth first: its index, and the inputs that lead from
/// [`Phase::Fresh`] to it, ending with its own.
pub fn walk() -> Vec<(usize, Vec<Input>)> {
    todo!()
}

/// The table as a Mermaid state diagram.
pub fn diagram() -> String {
    todo!()
}
