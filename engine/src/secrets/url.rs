//! The parts of a URL as they were written. It need not be valid: it may hold `{port}`, or be a
//! database's address with several hosts.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;

pub(super) struct UrlParts<'a> {
    pub scheme: &'a str,
    pub login: Option<&'a str>,
    /// With any port.
    pub host: &'a str,
    /// Empty, or starting with a slash.
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub fragment: Option<&'a str>,
}

impl<'a> UrlParts<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let is_scheme = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+:".contains(c));
        if !is_scheme || rest.contains(char::is_whitespace) {
            return None;
        }
        let first_end = rest.find(['/', '?', '#']).unwrap_or(rest.len());
        // A password that was not percent-encoded may hold the very signs that end a host.
        let searched = if is_host(&rest[..first_end]) { "" } else { rest };
        let (login, rest) = match rest[..first_end].rfind('@').or_else(|| searched.rfind('@')) {
            Some(at) => (Some(&rest[..at]), &rest[at + 1..]),
            None => (None, rest),
        };
        let (rest, fragment) = split_off(rest, '#');
        let (rest, query) = split_off(rest, '?');
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        is_host(host).then_some(Self { scheme, login, host, path, query, fragment })
    }

    /// Each parameter's name, if it has one, and its value.
    pub fn parameters(&self) -> impl Iterator<Item = (Option<&'a str>, &'a str)> {
        let parameters = self.query.into_iter().flat_map(|query| query.split('&'));
        parameters.map(|text| match super::names::assignment(text) {
            Some((name, value)) => (Some(name), value),
            None => (None, text),
        })
    }
}

fn split_off(text: &str, sign: char) -> (&str, Option<&str>) {
    text.split_once(sign).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_host(text: &str) -> bool {
    text.split(',').all(|host| {
        let (name, port) = match host.rsplit_once(':') {
            Some((name, port)) if !host.ends_with(']') => (name, port),
            _ => (host, "0"),
        };
        let signs = if name.starts_with('[') { "[]:." } else { ".-_" };
        name.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
            && (port == "{port}" || port.parse::<u32>().is_ok())
    })
}

pub(super) fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A URL's user and password, as `Authorization: Basic` carries them.
pub fn basic_credentials(url: &::url::Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| BASE64_STANDARD.encode(percent_decoded(&pair)))
}
