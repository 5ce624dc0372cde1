//! Why the specimen could not serve.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It was asked for a fault or style that it does not have, or cannot show.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Io(String),
}
