//! What the metadata of the resource and of its authorization servers has to say.

use super::audit::{Audit, UNREADABLE_METADATA};
use super::discovery::{is_loopback, issuers, path, web_url};
use super::evidence::{Found, Visit};
use crate::verdicts::{Breach, Excuse, SharedCause, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::Value;
use url::Url;

const PUBLIC_RESOURCE: Excuse = Excuse {
    key: "public-resource-address",
    reason: "A server on loopback named another address as its OAuth resource. That may be where \
             it is deployed.",
};
const LOCAL_ISSUER: Excuse = Excuse {
    key: "local-issuer",
    reason: "An authorization server on this machine, or in a container beside it, does not use \
             HTTPS.",
};

frozen_keys! {
    enum Cause {
        NoHttps = "no HTTPS",
        AnotherIssuer = "another issuer",
        NoMetadata = "no metadata",
        NoCorsHeader = "no header",
        WrongMember { name: &'static str } = "{name}",
    }
}

impl Audit<'_> {
    pub(super) fn resource_metadata(&mut self, visit: &Visit, metadata: &Value, endpoint: &Url) {
        let resource = metadata["resource"].as_str().and_then(web_url);
        // A link to this origin would show that the server takes it for its own.
        let is_deployed_elsewhere = self.evidence.link().is_none()
            && resource.as_ref().is_some_and(|it| is_public_form(it, endpoint));
        if is_deployed_elsewhere {
            let skip = "the metadata's resource: it may be the public address of this local server";
            self.verdicts.skip(skip.to_owned());
            self.verdicts.excuse(PUBLIC_RESOURCE);
        }
        let members = [
            (
                "resource",
                is_deployed_elsewhere || resource.is_some_and(|it| covers(&it, endpoint)),
                "the MCP endpoint's URL, or a parent of it",
            ),
            (
                "authorization_servers",
                lists_issuers(&metadata["authorization_servers"]),
                "an array of one or more URLs",
            ),
            (
                "bearer_methods_supported",
                metadata.get("bearer_methods_supported").is_none_or(lists_strings),
                "none, or an array of strings",
            ),
        ];
        for (name, is_right, allowed) in members {
            let breach = (!is_right).then(|| {
                let summary = format!("the metadata's {name} is {}", self.show(metadata.get(name)));
                Breach::new(Cause::WrongMember { name }, summary).allowing(allowed)
            });
            self.check(visit, &rules::AUTH_METADATA, breach);
        }
        if let Some(methods) =
            metadata.get("bearer_methods_supported").filter(|it| lists_strings(it))
        {
            let breach = (!lists_usable_methods(methods)).then(|| {
                let summary = format!(
                    "the metadata's bearer_methods_supported is {}",
                    self.show(Some(methods))
                );
                Breach::new(Cause::WrongMember { name: "bearer_methods_supported" }, summary)
            });
            self.check(visit, &rules::AUTH_BEARER_METHODS, breach);
        }
        for (issuer, url) in issuers(metadata) {
            self.issuer(visit, issuer, &url, endpoint);
        }
        self.cors(visit);
    }

    fn issuer(&mut self, listing: &Visit, issuer: &str, url: &Url, endpoint: &Url) {
        let shown = quote(self.evidence.show(issuer));
        // A name without a dot is a neighbour in a local set-up, such as another container.
        let is_neighbour =
            is_loopback(endpoint) && url.domain().is_some_and(|it| !it.contains('.'));
        if url.scheme() != "https" && (is_loopback(url) || is_neighbour) {
            self.verdicts.excuse(LOCAL_ISSUER);
        } else if url.scheme() != "https" {
            let breach =
                Breach::new(Cause::NoHttps, format!("the issuer {shown} does not use HTTPS"));
            self.check(listing, &rules::AUTH_ISSUER, Some(breach));
        }
        match self.evidence.issuer_metadata(url) {
            Found::Document(visit, metadata) => {
                let breach = (metadata["issuer"] != issuer).then(|| {
                    let named = self.show(metadata.get("issuer"));
                    Breach::new(
                        Cause::AnotherIssuer,
                        format!("the issuer in the metadata of {shown} is {named}"),
                    )
                });
                self.check(visit, &rules::AUTH_ISSUER, breach);
            }
            Found::Nothing(visit)
                if url.origin() == endpoint.origin() || !is_turned_away(visit) =>
            {
                let summary =
                    format!("the issuer {shown} has no metadata at any well-known address");
                self.check(
                    visit,
                    &rules::AUTH_ISSUER,
                    Some(Breach::new(Cause::NoMetadata, summary)),
                );
            }
            Found::NotFetched(url) => self.not_fetched(&url),
            Found::Nothing(_) | Found::Unclear => {
                let skip = format!("the OAuth metadata of {shown}: it could not be read");
                self.verdicts.skip(skip);
                self.verdicts.leave_unverified(&rules::AUTH_ISSUER, UNREADABLE_METADATA);
            }
        }
    }

    fn cors(&mut self, plain: &Visit) {
        let Some(visit) = self.evidence.repeated_from_browser(plain) else {
            return;
        };
        let Some(head) = visit.head.as_ref().filter(|head| head.status != 429) else {
            return;
        };
        let breach = match (head.status, head.allows_other_origins) {
            (200, true) => None,
            (200, false) => Some(Breach::new(
                Cause::NoCorsHeader,
                "the metadata is served without Access-Control-Allow-Origin",
            )),
            (status, _) => Some(Breach::new(
                SharedCause::Refused,
                format!("another origin gets status {status} for the metadata"),
            )),
        };
        self.check(visit, &rules::AUTH_METADATA_CORS, breach);
    }

    fn show(&self, member: Option<&Value>) -> String {
        member.map_or("missing".into(), |value| quote(self.evidence.show(&value.to_string())))
    }
}

/// Whether a token for `resource` is one for `endpoint`. Loopback has several names.
fn covers(resource: &Url, endpoint: &Url) -> bool {
    let same_port = resource.port_or_known_default() == endpoint.port_or_known_default();
    let same_origin = resource.origin() == endpoint.origin()
        || (same_port && is_loopback(resource) && is_loopback(endpoint));
    same_origin && covers_path(resource, endpoint)
}

/// Whether `resource` could be where a server that is tested on loopback is deployed.
fn is_public_form(resource: &Url, endpoint: &Url) -> bool {
    let is_public = resource.scheme() == "https" && !is_loopback(resource);
    is_public && is_loopback(endpoint) && covers_path(resource, endpoint)
}

fn covers_path(resource: &Url, endpoint: &Url) -> bool {
    let below = path(endpoint).strip_prefix(path(resource));
    resource.fragment().is_none()
        && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Somebody else's server may refuse us, or be down, and still have the document.
fn is_turned_away(visit: &Visit) -> bool {
    matches!(visit.status(), Some(401 | 403 | 500..))
}

fn lists_issuers(member: &Value) -> bool {
    let is_url = |entry: &Value| entry.as_str().and_then(web_url).is_some();
    member.as_array().is_some_and(|entries| !entries.is_empty() && entries.iter().all(is_url))
}

fn lists_strings(member: &Value) -> bool {
    member.as_array().is_some_and(|entries| entries.iter().all(Value::is_string))
}

/// RFC 9728 allows an empty list, and MCP clients send the token in the header alone.
fn lists_usable_methods(member: &Value) -> bool {
    let is_known = |entry: &Value| matches!(entry.as_str(), Some("header" | "body" | "query"));
    member.as_array().is_some_and(|entries| {
        entries.iter().all(is_known)
            && (entries.is_empty() || entries.iter().any(|it| it == "header"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_its_endpoint_and_what_is_below_it() {
        let endpoint = Url::parse("http://127.0.0.1:8000/api/mcp").unwrap();
        let covered = |resource| covers(&Url::parse(resource).unwrap(), &endpoint);
        for resource in
            ["http://127.0.0.1:8000/api/mcp/", "http://127.0.0.1:8000", "http://LOCALHOST:8000/api"]
        {
            assert!(covered(resource), "{resource}");
        }
        for resource in [
            "http://127.0.0.1:8000/ap",
            "http://127.0.0.1:8000/api/mcp/v2",
            "http://127.0.0.1:8000/api/mcp#part",
            "http://127.0.0.1:8001/api/mcp",
            "http://other.invalid:8000/api/mcp",
        ] {
            assert!(!covered(resource), "{resource}");
        }
    }
}
