//! The specimen as an OAuth resource server that is also its own issuer.

use super::responses::{Response, header, json, plain, with_header};
use crate::Config;
use hyper::StatusCode;
use hyper::http::request::Parts;
use serde_json::{Value, json};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const ISSUER_PATH: &str = "/issuer";
const SCOPE: &str = "specimen";

/// Checks the bearer token of every HTTP request, and serves the OAuth metadata.
pub struct Authorization {
    pub token: Option<String>,
    pub config: Config,
    pub origin: String,
    /// The MCP endpoint's path.
    pub endpoint: &'static str,
}

impl Authorization {
    /// The response, unless the request may go on to the MCP endpoint.
    pub fn intercept(&self, head: &Parts) -> Option<Response> {
        let required = self.token.as_deref()?;
        if head.uri.path().contains("/.well-known/") {
            return Some(self.publish(head.uri.path()));
        }
        let given = header(head, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let in_session = header(head, "mcp-session-id").is_some();
        let is_admitted = given == Some(required)
            || (given.is_some() && self.config.fault("auth.invalid-token"))
            || (header(head, "mcp-method") == Some("tasks/get")
                && self.config.fault("auth.task-access"))
            || (in_session && self.config.fault("auth.invalid-token:session"));
        (!is_admitted).then(|| self.refuse(given.is_some()))
    }

    fn refuse(&self, had_token: bool) -> Response {
        let refusal = match had_token && self.config.fault("auth.invalid-token:status") {
            true => plain(StatusCode::FORBIDDEN),
            false => plain(StatusCode::UNAUTHORIZED),
        };
        if self.config.fault("auth.challenge") {
            return refusal;
        }
        let mut challenge = String::from(r#"Bearer realm="specimen""#);
        if self.uses_oauth() && !self.config.style("well-known-alone") {
            let (origin, endpoint) = (&self.origin, self.endpoint);
            challenge += &format!(r#", resource_metadata="{origin}{RESOURCE_METADATA}{endpoint}""#);
        }
        if self.uses_oauth() && !self.config.fault("auth.scope") {
            challenge += &format!(r#", scope="{SCOPE}""#);
        }
        with_header(refusal, "www-authenticate", &challenge)
    }

    fn uses_oauth(&self) -> bool {
        !self.config.fault("auth.plain")
    }

    fn publish(&self, path: &str) -> Response {
        // The last of the places where a client has to look.
        let (resource_at, issuer_at) = match self.config.style("well-known-alone") {
            true => (
                RESOURCE_METADATA.to_owned(),
                format!("{ISSUER_PATH}/.well-known/openid-configuration"),
            ),
            false => (
                format!("{RESOURCE_METADATA}{}", self.endpoint),
                format!("/.well-known/oauth-authorization-server{ISSUER_PATH}"),
            ),
        };
        let document = if path == resource_at && !self.config.fault("auth.metadata:dead-link") {
            Some(self.resource_metadata())
        } else if path == issuer_at && !self.config.fault("auth.issuer:missing") {
            Some(self.issuer_metadata())
        } else {
            None
        };
        let response = match document.filter(|_| self.uses_oauth()) {
            Some(document) => json(StatusCode::OK, document.to_string()),
            None => plain(StatusCode::NOT_FOUND),
        };
        match self.config.fault("auth.metadata-cors") {
            true => response,
            false => with_header(response, "access-control-allow-origin", "*"),
        }
    }

    fn issuer(&self) -> String {
        format!("{}{ISSUER_PATH}", self.origin)
    }

    fn resource_metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": format!("{}{}", self.origin, self.endpoint),
            "authorization_servers": [self.issuer()],
            "bearer_methods_supported": ["header"],
            "scopes_supported": [SCOPE],
        });
        if self.config.fault("auth.metadata") {
            metadata["resource"] = json!(format!("{}/another", self.origin));
        }
        if self.config.fault("auth.metadata:servers") {
            metadata["authorization_servers"] = json!(self.issuer());
        }
        if self.config.fault("auth.metadata:methods") {
            metadata["bearer_methods_supported"] = json!("header");
        }
        if self.config.fault("auth.bearer-methods") {
            metadata["bearer_methods_supported"] = json!(["authorization_header"]);
        }
        metadata
    }

    fn issuer_metadata(&self) -> Value {
        let issuer = self.issuer();
        let slash = if self.config.fault("auth.issuer") { "/" } else { "" };
        json!({
            "issuer": format!("{issuer}{slash}"),
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        })
    }
}
