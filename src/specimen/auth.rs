//! The specimen as a resource server.

use super::http::responses::{Response, header, plain, with_header};
use hyper::StatusCode;
use hyper::http::request::Parts;

/// Stands before every HTTP request.
pub struct Guard {
    pub token: Option<String>,
}

impl Guard {
    /// The answer to a request that is not to reach the MCP endpoint.
    pub fn intercept(&self, head: &Parts) -> Option<Response> {
        let required = self.token.as_deref()?;
        let given = header(head, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let refusal = || {
            with_header(
                plain(StatusCode::UNAUTHORIZED),
                "www-authenticate",
                "Bearer",
            )
        };
        (given != Some(required)).then(refusal)
    }
}
