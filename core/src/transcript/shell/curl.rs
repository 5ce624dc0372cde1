//! The request that a `curl` command makes.

use super::words::Word;
use crate::script::Step;
use mcp_lockstep_model::Headers;
use mcp_lockstep_model::names::{EVENT_STREAM, JSON, SESSION_HEADER, VERSION_HEADER};
use std::collections::BTreeSet;

const BODY_OPTIONS: [&str; 8] =
    ["d", "data", "data-raw", "data-binary", "data-ascii", "json", "T", "upload-file"];
/// The other long options whose value could be taken for the URL, or matters here.
const VALUE_OPTIONS: [&str; 9] =
    ["header", "request", "url", "user", "cookie", "oauth2-bearer", "proxy", "referer", "output"];
const SHORT_VALUE_OPTIONS: &str = "AbcDdEeHKmoTuwXx";

/// Headers that the script builder handles itself, and those that mean nothing to an MCP server.
const HANDLED: [&str; 12] = [
    SESSION_HEADER,
    VERSION_HEADER,
    "mcp-method",
    "content-type",
    "content-length",
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "pragma",
    "priority",
];

#[derive(Default)]
pub struct Request {
    pub method: Option<String>,
    pub url: String,
    pub headers: Headers,
    pub body: Option<Word>,
    /// The body is in a file, which the transcript does not show.
    pub is_from_file: bool,
}

impl Request {
    /// `input` is what the command gets on its standard input.
    pub fn of(arguments: &[Word], mut input: Option<Word>) -> Self {
        let mut request = Self::default();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let Some((option, attached)) = option_with_value(&argument.text) else {
                let text = &argument.text;
                let is_url = text.contains(['/', ':']) || text.starts_with(['$', '%']);
                if text.contains("://") || (is_url && request.url.is_empty()) {
                    request.url = text.clone();
                }
                continue;
            };
            let value = match attached {
                "" => arguments.next().cloned().unwrap_or_default(),
                text => Word { text: text.to_owned(), ..*argument },
            };
            request.set(option, value, &mut input);
        }
        request
    }

    fn set(&mut self, option: &str, value: Word, input: &mut Option<Word>) {
        let mut add_header = |name: &str, value: &str| {
            self.headers.0.push((name.trim().to_lowercase(), value.trim().to_owned()));
        };
        match option {
            "H" | "header" => {
                let (name, value) = value.text.split_once(':').unwrap_or(("header", ""));
                add_header(name, value);
            }
            "u" | "user" | "oauth2-bearer" => add_header("authorization", ""),
            "b" | "cookie" => add_header("cookie", ""),
            "X" | "request" => self.method = Some(value.text.to_uppercase()),
            "url" => self.url = value.text,
            _ if !BODY_OPTIONS.contains(&option) => {}
            _ if value.text == "@-" && input.is_some() => self.body = input.take(),
            _ => {
                let is_named = value.text.starts_with('@') && option != "data-raw";
                self.is_from_file |= is_named || matches!(option, "T" | "upload-file");
                self.body = Some(value);
            }
        }
    }
}

/// The option that takes a value, if `word` is or ends with one, and any value attached to it.
fn option_with_value(word: &str) -> Option<(&str, &str)> {
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) = long.split_once('=').unwrap_or((long, ""));
        return (BODY_OPTIONS.contains(&name) || VALUE_OPTIONS.contains(&name))
            .then_some((name, value));
    }
    let letters = word.strip_prefix('-')?;
    let at = letters.find(|c| SHORT_VALUE_OPTIONS.contains(c))?;
    Some(letters[at..].split_at(1))
}

/// What is remembered from one `curl` command to the next.
#[derive(Default)]
pub struct CurlHistory {
    count: usize,
    first_status: Option<u16>,
    latest_id: Option<String>,
    left_out: BTreeSet<String>,
}

impl CurlHistory {
    /// Gives `step` the headers that bear on the protocol. Others may be credentials, so they are
    /// left out. Returns the headers as the server got them.
    pub fn take(&mut self, typed: &Headers, step: &mut Step) -> Headers {
        self.count += 1;
        let mut sent = Headers::default();
        for (name, value) in &typed.0 {
            let is_placeholder = value.starts_with(['$', '%', '<']);
            let is_kept = match name.as_str() {
                "accept" => {
                    let takes_json = value.contains(JSON) || step.message().is_none();
                    !(takes_json && value.contains(EVENT_STREAM))
                }
                name if HANDLED.contains(&name) => false,
                "origin" | "host" | "last-event-id" => true,
                name => name.starts_with("mcp-"),
            };
            if is_kept && !is_placeholder {
                let value = Some(value.as_str()).filter(|value| !value.is_empty());
                step.headers.insert(name.clone(), value.into());
            } else if !HANDLED.contains(&name.as_str()) && !name.starts_with("sec-") {
                self.left_out.insert(name.clone());
            }
            if name == SESSION_HEADER && is_placeholder {
                sent.0.push((name.clone(), self.latest_id.as_ref().unwrap_or(value).clone()));
            } else if !is_placeholder {
                sent.0.push((name.clone(), value.clone()));
            }
        }
        sent
    }

    pub fn note_status(&mut self, status: u16) {
        if self.count == 1 {
            self.first_status = Some(status);
        }
    }

    /// Notes the session id of the latest response, and returns it as that response's headers.
    pub fn note_id(&mut self, id: &str) -> Headers {
        self.latest_id = Some(id.to_owned());
        Headers(vec![(SESSION_HEADER.to_owned(), id.to_owned())])
    }

    pub fn first_status(&self) -> Option<u16> {
        self.first_status
    }

    pub fn note(&self) -> Option<String> {
        let names = Vec::from_iter(self.left_out.iter().map(String::as_str)).join(", ");
        (!names.is_empty()).then(|| {
            format!("these headers are not taken from it: {names}; to send them, use --header")
        })
    }
}
