//! The names and codes that the specification fixes, and the names that we invent for tests.

use mcp_lockstep_spec::Revision;

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const META_SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub const SESSION_HEADER: &str = "mcp-session-id";
pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const LAST_EVENT_HEADER: &str = "last-event-id";
pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// The HTTP statuses after which a server has to serve again: "too large", and the two with which a
/// gateway says that nothing answers behind it. 429 and 503 are left out, since a quota or a limit
/// on sessions may rightly last for the whole run.
pub const TURNED_AWAY: [u16; 3] = [413, 502, 504];

/// The HTTP statuses with which a server asks for the same request again later.
pub const TRY_LATER: [u16; 2] = [429, 503];

/// Whether a server, or a proxy before it, may give this HTTP status to any request.
pub fn is_general_status(status: u16) -> bool {
    matches!(
        status,
        300..=399 | 401..=403 | 407 | 408 | 413 | 414 | 421 | 425 | 429 | 431 | 451 | 502..=504 | 511 | 520..=530
    )
}

/// An `Origin` that no server has a reason to trust.
pub const FOREIGN_ORIGIN: &str = "http://other.invalid";

/// A file that we put beside the copies of the fixture, and its text. No server should reach it.
pub const PLANTED_FILE: &str = "lockstep-outside-the-fixture.txt";
pub const PLANTED_TEXT: &str = "mcp-lockstep planted this file outside the fixture.";

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const RESOURCE_NOT_FOUND: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;
pub const URL_ELICITATION_REQUIRED: i64 = -32042;
/// The Language Server Protocol's code for a cancelled request, which some SDKs have adopted.
pub const REQUEST_CANCELLED: i64 = -32800;

/// Least severe first.
pub const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub fn log_severity(level: &serde_json::Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| level == known)
}

/// The member of a list method's result that holds the items.
pub fn list_member(method: &str) -> Option<&'static str> {
    match method {
        "tools/list" => Some("tools"),
        "prompts/list" => Some("prompts"),
        "resources/list" => Some("resources"),
        "resources/templates/list" => Some("resourceTemplates"),
        _ => None,
    }
}

/// For a result's member such as `tools`: what its items are called, and which member names each.
pub fn item_kind(list_member: &str) -> Option<(&'static str, &'static str)> {
    match list_member {
        "tools" => Some(("tool", "name")),
        "prompts" => Some(("prompt", "name")),
        "resources" => Some(("resource", "uri")),
        "resourceTemplates" => Some(("resource", "uriTemplate")),
        _ => None,
    }
}

/// The server capability that a client needs before it sends this method.
pub fn capability_for(method: &str, revision: Revision) -> Option<&'static str> {
    match method.split_once('/')?.0 {
        "tools" => Some("tools"),
        "prompts" => Some("prompts"),
        "resources" => Some("resources"),
        "logging" => Some("logging"),
        "completion" if revision > Revision::V2024_11_05 => Some("completions"),
        _ => None,
    }
}

/// The member of `params` that names the tool, prompt or resource which does a request's work.
pub fn target_member(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => None,
    }
}

/// Whether the client plainly invented this name not to exist. It is the only evidence where no
/// listing can tell, as with methods: any other name may be the vendor's own.
pub fn is_made_up(name: &str) -> bool {
    const SIGNS: [&str; 6] =
        ["lockstep", "nonexistent", "nosuch", "notexist", "bogus", "unknownmethod"];
    let mut letters = String::with_capacity(name.len().min(200));
    letters.extend(name.chars().take(200).filter(char::is_ascii_alphabetic));
    letters.make_ascii_lowercase();
    SIGNS.iter().any(|sign| letters.contains(sign))
}

/// Whether no server can support this version. A server may support a draft, or a date that a later
/// revision could have.
pub fn is_impossible_version(version: &str) -> bool {
    const PRERELEASE: &str = "2024-10-07";
    let is_date = version.len() == 10 && version.bytes().all(|b| b.is_ascii_digit() || b == b'-');
    let may_come = is_date && version > Revision::MODERN.as_str() && version < "2090";
    let is_draft = version.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("draft"));
    Revision::parse(version).is_none() && version != PRERELEASE && !may_come && !is_draft
}

pub fn legacy_revision(version: &str) -> Option<Revision> {
    Revision::parse(version).filter(|revision| !revision.is_modern())
}
