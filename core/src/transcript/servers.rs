//! Tells apart the servers in a transcript, so that one server is never sent another's calls.

use super::message::is_known_client_method;
use super::side::Side;
use crate::files::ParseError;
use crate::script::read::Members;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use url::{Position, Url};

const MOST_NAMES_SHOWN: usize = 10;
/// The members of a structured log that name the server.
const FIELDS: [&str; 7] =
    ["server", "serverName", "server_name", "serverId", "server_id", "mcpServer", "mcp_server"];

/// The ways in which a line's prefix names a server.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\[([^\[\]]+)\](?: ([[:word:].-]+): [A-Za-z])?", // [NAME], and [info] NAME: Sending
        r#"[Ss]erver(?:_?[Nn]ame)?="?([^ ",]+)"#,         // server=NAME
        r#"[Ss]erver "([^"]+)""#,                         // server "NAME"
        r"^([[:word:].-]+) +\| ",                         // Docker Compose's NAME |
        r"([[:word:].-]+)\[[0-9]+\]:",                    // syslog's NAME[PID]:
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// Tags that are never a server's name: a log level, a time or a number.
static NEVER_A_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let levels = "trace|debug|verbose|info|notice|log|warn|warning|error|fatal|dbg|inf|wrn|err";
    let pattern =
        format!(r"^(?:(?i-u:{levels})|[[:^alpha:]&&[:ascii:]]*(?:m?s)?)$|[0-9]:[0-9][0-9]");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Tags that are rarely a server's name: a kind of message, a place in the source code, or the id
/// of a request, thread or session.
static RARELY_A_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = "req|request|res|response|notification|ping|main|mainthread";
    let counted = "req|request|msg|seq|id|pid|tid|thread|worker|task|pool|exec|conn|connection|\
                   session|trace|span|client";
    let pattern = format!(
        r"(?i-u)^(?:{kinds}|[0-9a-f-]{{6,}})$|\b(?:{counted})(?:_?id)?(?:[-_ #]?[0-9]|[=:])|\.\w+:[0-9]+$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    /// What identifies the server. It may hold a secret, so it is never shown.
    key: String,
    name: String,
}

impl Server {
    fn named(name: String) -> Self {
        Self { key: name.clone(), name }
    }

    pub fn at_url(text: &str) -> Self {
        let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let Ok(url) = Url::parse(&whole) else {
            let key = text.split('?').next().unwrap_or_default().trim_end_matches('/');
            return Self { key: key.to_owned(), name: "url".to_owned() };
        };
        let name = url[Position::BeforeHost..Position::AfterPort].to_owned();
        let host = name.replace("localhost", "127.0.0.1");
        Self { key: format!("{host}{}", url.path().trim_end_matches('/')), name }
    }

    pub fn started_by(words: &[&str]) -> Self {
        let program = words.iter().find(|word| !word.contains('=')).unwrap_or(&"command");
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_owned();
        Self { key: words.join(" "), name }
    }

    pub fn named_by(members: &Members) -> Option<Self> {
        FIELDS.iter().find_map(|key| members.text(key)).map(Self::named)
    }

    /// The server that a line of a log names, in a member or before its message.
    pub fn named_on(line: &str) -> Option<Self> {
        if let Some(members) = Members::of(line) {
            return Self::named_by(&members);
        }
        let prefix = line.split('{').next().unwrap_or_default();
        // Claude Desktop brackets only the level and the server's name, whatever that looks like.
        let ends = ["] Message from ", "] Initializing server"];
        let desktop = ends.iter().find_map(|end| Some(&prefix[..=prefix.find(end)?]));
        let is_name = |tag: &&str| {
            let is_other = || {
                RARELY_A_NAME.is_match(tag) || is_known_client_method(tag) || Side::is_label(tag)
            };
            !NEVER_A_NAME.is_match(tag) && (desktop.is_some() || !is_other())
        };
        let tags = TAG.captures_iter(desktop.unwrap_or(prefix));
        let tags = tags.flat_map(|found| Vec::from_iter(found.iter().skip(1).flatten()));
        let tags: Vec<_> = tags.map(|tag| tag.as_str().trim()).filter(is_name).collect();
        (!tags.is_empty()).then(|| Self::named(tags.join("/")))
    }
}

/// The servers that the client spoke to, and which of them to replay.
pub struct Selection {
    is_picked: HashMap<String, bool>,
}

/// A server as the user sees it.
struct Listed<'a> {
    line: usize,
    key: &'a str,
    name: String,
}

impl Selection {
    /// `spoken_to` has the line and the server of each client message that names one.
    pub fn among<'a>(
        spoken_to: impl Iterator<Item = (usize, &'a Server)>,
        picks: &[String],
    ) -> Result<Self, ParseError> {
        let listed = list(spoken_to);
        let takes_all = picks.is_empty();
        if let [_, second, ..] = &listed[..]
            && takes_all
        {
            let cause = format!(
                "the file mixes the servers {}; pick the one under test with --log-server NAME",
                names(&listed)
            );
            return Err(ParseError::at(second.line, cause));
        }
        let mut is_picked: HashMap<_, _> =
            listed.iter().map(|server| (server.key.to_owned(), takes_all)).collect();
        for pick in picks.iter().filter(|_| !listed.is_empty()) {
            let server = find(&listed, pick).ok_or_else(|| {
                let cause = format!("--log-server {pick} is not one of {}", names(&listed));
                ParseError::at(listed[0].line, cause)
            })?;
            is_picked.insert(server.key.to_owned(), true);
        }
        Ok(Self { is_picked })
    }

    /// None for a server that the client sent nothing to.
    pub fn picks(&self, server: &Server) -> Option<bool> {
        self.is_picked.get(&server.key).copied()
    }

    pub fn leaves_some_out(&self) -> bool {
        self.is_picked.values().any(|is_picked| !is_picked)
    }
}

/// Each server once, with a number after any name that an earlier one has too.
fn list<'a>(spoken_to: impl Iterator<Item = (usize, &'a Server)>) -> Vec<Listed<'a>> {
    let (mut keys, mut uses) = (HashSet::new(), HashMap::new());
    let distinct = spoken_to.filter(|(_, server)| keys.insert(&server.key));
    let listed = distinct.map(|(line, server)| {
        let name = match *uses.entry(&server.name).and_modify(|count| *count += 1).or_insert(1) {
            1 => server.name.clone(),
            number => format!("{}-{number}", server.name),
        };
        Listed { line, key: &server.key, name }
    });
    listed.collect()
}

/// The server with this name, or else the only one that has it as a part of its name.
fn find<'a>(listed: &'a [Listed<'a>], pick: &str) -> Option<&'a Listed<'a>> {
    let mut partly = listed.iter().filter(|server| server.name.split('/').any(|tag| tag == pick));
    let only = partly.next().filter(|_| partly.next().is_none());
    listed.iter().find(|server| server.name == pick).or(only)
}

fn names(listed: &[Listed]) -> String {
    let shown = listed.iter().take(MOST_NAMES_SHOWN);
    let mut names: Vec<_> =
        shown.map(|server| format!("`{}` (line {})", server.name, server.line)).collect();
    if let more @ 1.. = listed.len().saturating_sub(MOST_NAMES_SHOWN) {
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
