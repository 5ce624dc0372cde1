//! Picks the most relevant rule for a step whose outcome no rule has decided.

use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::{Call, Flaw, Form, Oddity, Request};
use crate::wire::HttpRequest;
use crate::wire::names::METHOD_NOT_FOUND;
use mcp_lockstep_spec::{Revision, Rule, rules};
use url::Url;

const METADATA_PATHS: [&str; 2] = ["/.well-known/oauth-", "/.well-known/openid-configuration"];

pub struct Nearest {
    /// `script.expect` if the specification says nothing of the step.
    pub rule: &'static Rule,
    /// The answer that came is the kind that the rule asks for.
    pub fits: bool,
}

pub fn to_call(call: &Call, request: Option<&Request>) -> Nearest {
    let is_refused = call.reply().is_some_and(|reply| reply.get("error").is_some())
        || request.is_some_and(|request| request.status >= Some(400));
    let is_served = !is_refused && call.reply().is_some();
    let (rule, fits) = match call.input {
        // The error for it may have no id, and then it is not recorded as this call's reply.
        _ if call.form >= Form::Invalid => (&rules::JSONRPC_INVALID_REQUEST, !is_served),
        _ if call.message.is_batch() && call.revision > Some(Revision::V2025_03_26) => {
            (&rules::JSONRPC_BATCH_REMOVED, !is_served)
        }
        _ if call.id.is_none() => (&rules::JSONRPC_NOTIFICATION_SILENCE, !is_refused),
        _ if call.oddities.contains(&Oddity::SecondInitialize) => {
            (&rules::LIFECYCLE_INIT_ONCE, is_refused)
        }
        input if input.is_initialize() => (&rules::LIFECYCLE_VERSION_NEGOTIATION, is_served),
        Input::Request if !call.phases.is(Phase::Ready) => {
            (&rules::LIFECYCLE_PRE_HANDSHAKE_REFUSAL, is_refused)
        }
        _ if call.reply().is_some_and(|reply| reply["error"]["code"] == METHOD_NOT_FOUND) => {
            (&rules::JSONRPC_METHOD_NOT_FOUND, true)
        }
        _ => (&rules::JSONRPC_REPLY, !call.illegal && is_served),
    };
    Nearest { rule, fits }
}

/// For a request with no body.
pub fn to_request(request: &Request, http: &HttpRequest) -> Nearest {
    let status = request.status.unwrap_or_default();
    let explains = |flaw: &Flaw| flaw.prescribed_refusal().filter(|(_, due)| *due == status);
    let (rule, fits) = match request.flaws.iter().find_map(explains) {
        _ if is_for_metadata(http) => (&rules::AUTH_METADATA, false),
        _ if is_vendors_url(http) => (&rules::SCRIPT_EXPECT, false),
        Some((rule, _)) => (rule, true),
        _ if http.method == "GET" => {
            (&rules::HTTP_GET_STREAM, status == 405 || (request.is_success() && request.is_stream))
        }
        _ if http.method == "DELETE" => (&rules::HTTP_SESSION_ENDED, false),
        _ => (&rules::SCRIPT_EXPECT, false),
    };
    Nearest { rule, fits }
}

/// Whether it goes to a URL that the specification does not know.
pub fn is_vendors_url(http: &HttpRequest) -> bool {
    http.channel.is_none() && !is_for_metadata(http) && !is_for_endpoint(http)
}

fn is_for_metadata(http: &HttpRequest) -> bool {
    http.url.as_ref().is_some_and(|url| METADATA_PATHS.iter().any(|path| url.contains(path)))
}

/// A `url` may spell the MCP endpoint out, and many servers redirect to it with a slash.
fn is_for_endpoint(http: &HttpRequest) -> bool {
    let Some(url) = &http.url else { return true };
    let place = |url: &Url| (url.origin(), url.path().trim_end_matches('/').to_owned());
    let endpoint = http.endpoint.as_deref().and_then(|endpoint| Url::parse(endpoint).ok());
    endpoint.is_some_and(|endpoint| {
        let url = endpoint.join(url.trim_start_matches("{origin}"));
        url.is_ok_and(|url| place(&url) == place(&endpoint))
    })
}
