//! The user's credentials, and the bad ones that a step may ask for in their place.

use crate::secrets::{basic_credentials, is_secret_name};
use crate::settings::Credentials;
use crate::transport::http::encode_header;
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue, USER_AGENT};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::Credential;
use url::Url;

const WRONG: &str = "lockstep-wrong-token";
const OWN_USER_AGENT: &str = concat!("mcp-lockstep/", env!("CARGO_PKG_VERSION"));

/// The headers that go with each kind of credential.
pub struct CredentialHeaders {
    /// For a URL other than the endpoint, which is told only the user agent.
    pub(super) elsewhere: HeaderMap,
    configured: HeaderMap,
    none: HeaderMap,
    wrong: HeaderMap,
    expired: Option<HeaderMap>,
    foreign: Option<HeaderMap>,
}

impl CredentialHeaders {
    pub fn new(given: &Credentials, url: &Url) -> Result<Self, Failure> {
        let basic = basic_credentials(url).map(|basic| format!("Basic {basic}"));
        let authorization = given.token.as_deref().map(bearer).or(basic);
        let authorization = authorization.map(|value| (AUTHORIZATION.to_string(), value));
        let mut all: Vec<_> = given.headers.iter().cloned().chain(authorization).collect();
        let is_agent = |name: &str| name.eq_ignore_ascii_case(USER_AGENT.as_str());
        if !all.iter().any(|(name, _)| is_agent(name)) {
            all.push((USER_AGENT.to_string(), OWN_USER_AGENT.to_owned()));
        }
        // A header such as a tenant's name stays, unless nothing else could be the credential.
        let any_is_named = all.iter().any(|(name, _)| is_secret_name(name));
        let is_secret = |(name, _): &(String, String)| {
            (!any_is_named && !is_agent(name)) || is_secret_name(name)
        };
        let (secret, plain): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_secret);
        let with_token = |token: &str| {
            let header = (AUTHORIZATION.to_string(), bearer(token));
            header_map(plain.iter().chain([&header]))
        };
        let mut wrong = with_token(WRONG)?;
        for name in header_map(&secret)?.keys() {
            wrong.entry(name).or_insert(HeaderValue::from_static(WRONG));
        }
        Ok(Self {
            elsewhere: header_map(all.iter().filter(|(name, _)| is_agent(name)))?,
            configured: header_map(&all)?,
            none: header_map(&plain)?,
            wrong,
            expired: given.expired_token.as_deref().map(with_token).transpose()?,
            foreign: given.foreign_token.as_deref().map(with_token).transpose()?,
        })
    }

    /// None for a kind of token that the user did not supply.
    pub fn headers(&self, credential: Credential) -> Option<&HeaderMap> {
        match credential {
            Credential::Configured => Some(&self.configured),
            Credential::None => Some(&self.none),
            Credential::Wrong => Some(&self.wrong),
            Credential::Expired => self.expired.as_ref(),
            Credential::Foreign => self.foreign.as_ref(),
        }
    }
}

/// The URL without the query parameters that are named like secrets.
pub fn without_secrets(url: &Url) -> Url {
    let is_plain = |pair: &&str| !is_secret_name(pair.split('=').next().unwrap_or_default());
    let pairs: Vec<_> = url.query().unwrap_or_default().split('&').filter(is_plain).collect();
    let (mut url, query) = (url.clone(), pairs.join("&"));
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    url
}

fn bearer(token: &str) -> String {
    format!("Bearer {}", token.trim())
}

fn header_map<'a>(
    headers: impl IntoIterator<Item = &'a (String, String)>,
) -> Result<HeaderMap, Failure> {
    let encode = |(name, value): &(String, String)| {
        encode_header(name, value).ok_or_else(|| {
            Failure::Usage(format!("the {name} header holds a character that HTTP cannot carry"))
        })
    };
    headers.into_iter().map(encode).collect()
}
