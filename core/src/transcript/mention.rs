//! Recognises text that looks like a client's message, in any quoting or notation.

use super::message::{is_known_client_method, is_server_method, method};
use fnv::FnvBuildHasher;
use regex::{Captures, Regex};
use serde_json::Value;
use std::hash::BuildHasher;
use std::sync::LazyLock;

/// Quotation marks as shells, programming languages, URLs, HTML and word processors write them.
const QUOTES: &str = r#"(?:[\\"'`^“”‘’]|&quot;|&#34;|%22)*"#;
const STATEMENT_WORDS: usize = 8;
const HTTP_METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "options", "head"];

/// A `method` key with its value, or a method's name followed by its parameters.
static METHOD: LazyLock<Regex> = LazyLock::new(|| {
    let key = format!(r"(?:(?-u:\b)|%22)[Mm]ethod{QUOTES} *(?::|=>?|%3A) *");
    let name = r"(?<name>[A-Za-z](?:[[:word:]-]|[\\^]*/|%2F)*)";
    let called = format!(r"(?<called>[a-z]+(?:/[A-Za-z]+)+){QUOTES}[ :,(]*\{{");
    Regex::new(&format!("{key}(?<quote>{QUOTES}){name}|{called}")).expect("the pattern is valid")
});

static ID: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?-u:\b)id{QUOTES} *(?::|=>?) *{QUOTES}([[:word:]-]+)");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub struct Mention {
    pub method: String,
    /// The ids on its line, one of which is the message's own if it has any.
    pub ids: Vec<String>,
    pub notation: Notation,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Notation {
    /// A message in JSON, known by a hash of its method, id and parameters.
    Json(u64),
    /// A whole message in another notation.
    Other,
    /// Such as `method=ping`, which a program may log beside the message itself. The words before
    /// it tell which of the program's log statements wrote it.
    Summary(String),
}

impl Mention {
    /// For a request or notification that could be read.
    pub fn of(message: &Value) -> Option<Self> {
        let method = method(message)?.to_owned();
        let text = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        let ids = message.get("id").map(text).into_iter().collect();
        let hash =
            FnvBuildHasher::default().hash_one((&method, &message["id"], &message["params"]));
        Some(Self { method, ids, notation: Notation::Json(hash) })
    }
}

/// The mentions in `part`, which is all or some of `line`.
pub fn all_in(part: &str, line: &str) -> Vec<Mention> {
    let mut mentions: Vec<_> =
        METHOD.captures_iter(part).filter_map(|found| mention(&found, part, line)).collect();
    // With several messages on one line, nothing says which id is whose.
    if let [only] = &mut mentions[..] {
        only.ids = ID.captures_iter(line).map(|found| found[1].to_owned()).collect();
    }
    mentions
}

pub fn count(text: &str) -> usize {
    all_in(text, text).len()
}

/// Whether `text` mentions a method that the specification gives to clients.
pub fn names_known_method(text: &str) -> bool {
    all_in(text, text).iter().any(|mention| is_known_client_method(&mention.method))
}

fn mention(found: &Captures<'_>, part: &str, line: &str) -> Option<Mention> {
    let name = found.name("name").or(found.name("called"))?.as_str();
    let method = name.replace(['\\', '^'], "").replace("%2F", "/");
    let is_quoted = found.name("quote").is_some_and(|quote| !quote.is_empty());
    let is_vendor_method = || {
        let is_http = HTTP_METHODS.iter().any(|verb| method.eq_ignore_ascii_case(verb));
        let is_rpc = method.contains('/') || line.contains("jsonrpc");
        is_quoted && is_rpc && !is_http && !is_server_method(&method)
    };
    if !is_known_client_method(&method) && method != "ping" && !is_vendor_method() {
        return None;
    }
    let before = &part[..found.get(0)?.start()];
    // A member on a line of its own belongs to a message that spans several.
    let has_more = || {
        line.contains("jsonrpc") || line.contains("params") || !before.contains(char::is_alphabetic)
    };
    let notation = if (is_quoted && has_more()) || found.name("called").is_some() {
        Notation::Other
    } else {
        // Words with digits are times and ids, which change from line to line.
        let words = before.rsplit([' ', ',']).take(STATEMENT_WORDS);
        Notation::Summary(words.filter(|word| !word.contains(char::is_numeric)).collect())
    };
    Some(Mention { method, ids: Vec::new(), notation })
}
