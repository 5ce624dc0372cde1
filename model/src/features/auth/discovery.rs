//! The way from a 401 to the metadata of the resource and of its authorization servers.

use super::evidence::{Evidence, Found};
use serde_json::Value;
use url::Host;
use url::Url;

const RESOURCE: &str = "oauth-protected-resource";
const AUTHORIZATION_SERVER: &str = "oauth-authorization-server";
const OPENID: &str = "openid-configuration";
/// Only this many are followed, so that a server cannot make us fetch without end.
const MAX_ISSUERS: usize = 4;

/// A GET that would take discovery further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub url: String,
    /// It is to carry a foreign `Origin`.
    pub from_browser: bool,
}

impl Evidence {
    /// Whether the server turned away an opening that had no credentials.
    pub fn is_guarded(&self) -> bool {
        self.refusal().is_some()
    }

    pub fn next_fetches(&self) -> Vec<Fetch> {
        let mut searches = Vec::new();
        let mut fetches = Vec::new();
        match self.resource_metadata() {
            Found::Document(visit, metadata) => {
                searches.extend(issuers(metadata).map(|(_, url)| self.issuer_metadata(&url)));
                fetches.extend(
                    visit
                        .fetched_url()
                        .map(|url| Fetch { url: url.to_owned(), from_browser: true }),
                );
            }
            Found::Nothing(_) if self.link().is_none() => searches.push(self.own_issuer_metadata()),
            other => searches.push(other),
        }
        for search in searches {
            if let Found::NotFetched(url) = search {
                fetches.push(Fetch { url: self.show(url.as_str()), from_browser: false });
            }
        }
        fetches
    }

    /// Where a challenge says that the resource's metadata is.
    pub(super) fn link(&self) -> Option<&str> {
        self.attempts().find_map(|(_, head)| head.challenge.as_ref()?.get("resource_metadata"))
    }

    pub(super) fn resource_metadata(&self) -> Found<'_> {
        if let Some(link) = self.link() {
            return self.search(Vec::from_iter(web_url(link)), |_| true);
        }
        // Many sites answer every address with the same page, or the same JSON error.
        let fits = |it: &Value| it.get("resource").or(it.get("authorization_servers")).is_some();
        let places = |endpoint: &Url| {
            [well_known(endpoint, RESOURCE, path(endpoint)), well_known(endpoint, RESOURCE, "")]
        };
        self.search(self.endpoint.iter().flat_map(places).collect(), fits)
    }

    /// In 2025-03-26 the MCP server's origin stands in for the authorization server.
    pub(super) fn own_issuer_metadata(&self) -> Found<'_> {
        let place = |endpoint| well_known(endpoint, AUTHORIZATION_SERVER, "");
        self.search(self.endpoint.iter().map(place).collect(), is_issuer_metadata)
    }

    pub(super) fn issuer_metadata(&self, issuer: &Url) -> Found<'_> {
        let mut appended = well_known(issuer, OPENID, "");
        appended.set_path(&format!("{}/.well-known/{OPENID}", path(issuer)));
        let inserted = |name| well_known(issuer, name, path(issuer));
        self.search(
            vec![inserted(AUTHORIZATION_SERVER), inserted(OPENID), appended],
            is_issuer_metadata,
        )
    }
}

fn is_issuer_metadata(document: &Value) -> bool {
    ["issuer", "authorization_endpoint", "token_endpoint"]
        .iter()
        .any(|name| document.get(name).is_some())
}

/// The well-formed entries of `authorization_servers`, as written and as parsed.
pub(super) fn issuers(metadata: &Value) -> impl Iterator<Item = (&str, Url)> {
    let listed = metadata["authorization_servers"].as_array().into_iter().flatten();
    listed
        .filter_map(Value::as_str)
        .filter_map(|text| Some((text, web_url(text)?)))
        .take(MAX_ISSUERS)
}

pub(super) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub(super) fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn well_known(base: &Url, name: &str, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("/.well-known/{name}{path}"));
    url.set_query(None);
    url.set_fragment(None);
    url
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}
