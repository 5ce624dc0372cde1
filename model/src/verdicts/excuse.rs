//! Reasons for which the model does not hold something against a server.

/// Why an answer, a silence or an exit was not judged. Each is declared beside the code that grants
/// it, and the report counts them by key, so that nothing passes in silence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Excuse {
    /// Stands in reports, so it never changes.
    pub key: &'static str,
    /// One plain sentence for the user. It names the flag that would help, if there is one.
    pub reason: &'static str,
}
