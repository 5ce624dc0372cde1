//! The ways in which an HTTP exchange can fail.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    /// No connection could be made.
    #[error("{0}")]
    Unreachable(String),
    /// The connection broke after the request went out on it.
    #[error("{0}")]
    Broken(String),
    #[error("the response's headers are too large")]
    HeadTooLarge,
    /// The body has a content coding that we cannot decode.
    #[error("the server compresses its response with {0}, and only gzip and deflate can be read")]
    UnknownCoding(String),
}

impl From<hyper::Error> for HttpError {
    fn from(error: hyper::Error) -> Self {
        if error.is_parse_too_large() {
            return Self::HeadTooLarge;
        }
        Self::Broken(match std::error::Error::source(&error) {
            Some(cause) => format!("{error}: {cause}"),
            None => error.to_string(),
        })
    }
}
