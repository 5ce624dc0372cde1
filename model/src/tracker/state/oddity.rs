//! What is unusual about a client message. A violation's traits are the keys of these.

use crate::verdicts::{SPLIT_TRAIT, UNPARSEABLE_TRAIT, frozen_keys};
use crate::wire::Id;
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;

const DEEP_LEVELS: usize = 24;
/// The smallest body limit among common HTTP frameworks is 100 kB.
const LARGE_BYTES: usize = 60_000;
const LONG_STRING_BYTES: usize = 1000;

frozen_keys! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Oddity {
        Unparseable = "{UNPARSEABLE_TRAIT}",
        NotUtf8 = "invalid UTF-8",
        Unrepresentable = "lone surrogate or number out of range",
        RepeatedKey = "repeated key",
        WrittenInParts = "{SPLIT_TRAIT}",
        NoMessage = "JSON that is no message",
        WrongJsonRpc = "wrong jsonrpc member",
        MalformedMethod = "missing or malformed method",
        ExtraMember = "extra envelope member",
        Batch = "batch",
        UnsolicitedResponse = "unsolicited response",
        Cancellation = "cancellation",
        Disconnected = "client disconnected",

        NullId = "null id",
        IdOfWrongType = "id of a wrong type",
        IdNotInt64 = "id that is no 64-bit integer",
        IdInFlight = "id already in flight",
        IdUsedBefore = "id used before",
        RequestWithoutId = "request without an id",
        NotificationWithId = "notification with an id",
        ZeroId = "id 0",
        NegativeId = "negative id",
        IdBeyondInt32 = "id beyond 2^31",
        IdBeyondDouble = "id beyond 2^53",
        EmptyId = "empty id",
        StringId = "string id",

        UnknownMethod = "unknown method",
        UnknownName = "unknown name",
        UnknownVersion = "unknown version",
        UndeclaredCapability = "undeclared capability",
        ParamsNoObject = "params that are no object",
        MissingParams = "missing params",
        MalformedParams = "malformed params",
        MalformedMeta = "malformed _meta",

        DeepNesting = "deep nesting",
        LargeMessage = "large message",
        LongString = "long string",
        NonAscii = "non-ASCII character",
        LineSeparator = "line separator",
        AstralCharacter = "astral character",
        ControlCharacter = "control character",

        SecondInitialize = "second initialize",
        EarlyInitialized = "early initialized",
        SecondInitialized = "second initialized",
        EarlyRequest = "early request",
        RequestBeforeInitialized = "request before initialized",
        EarlyNotification = "early notification",

        MismatchedHeader = "mismatched header",
        Http { flaw: Flaw } = "{flaw}",
    }
}

frozen_keys! {
    /// What is wrong with an HTTP request before its body is read.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Flaw {
        ForeignOrigin = "foreign Origin",
        SessionMissing = "no session id",
        SessionUnknown = "unknown session id",
        SessionEnded = "ended session",
        VersionHeader = "invalid version header",
        Credential = "bad credentials",
        /// Something that the specification leaves to the server.
        Headers = "unusual headers",
    }
}

impl Flaw {
    /// The rule that has a request with this flaw refused, and the status that it prescribes.
    pub fn prescribed_refusal(self) -> Option<(&'static Rule, u16)> {
        match self {
            Self::ForeignOrigin => Some((&rules::HTTP_ORIGIN, 403)),
            Self::SessionMissing => Some((&rules::HTTP_SESSION_MISSING, 400)),
            Self::SessionUnknown => Some((&rules::HTTP_SESSION_UNKNOWN, 404)),
            Self::SessionEnded => Some((&rules::HTTP_SESSION_ENDED, 404)),
            Self::VersionHeader => Some((&rules::HTTP_VERSION_HEADER, 400)),
            Self::Credential | Self::Headers => None,
        }
    }
}

impl Oddity {
    /// The ways in which a message of this many bytes goes beyond limits that RFC 8259 lets a
    /// server set.
    pub fn extremes(bytes: usize, json: &Value, id: Option<&Id>) -> [Option<Self>; 3] {
        [
            (bytes > 2 * DEEP_LEVELS && depth(json) > DEEP_LEVELS).then_some(Self::DeepNesting),
            (bytes > LARGE_BYTES).then_some(Self::LargeMessage),
            id.is_some_and(Id::is_huge).then_some(Self::IdBeyondDouble),
        ]
    }

    /// The legal values in a message that often trip servers up. This reads every string, so it is
    /// worked out only for a violation.
    pub fn of_values(json: &Value, id: Option<&Id>, is_extreme: bool) -> Vec<Self> {
        let mut found = Vec::from_iter(match id {
            Some(Id::Integer(0)) => Some(Self::ZeroId),
            Some(Id::Integer(..0)) => Some(Self::NegativeId),
            Some(id @ Id::Integer(0x8000_0000..)) if !id.is_huge() => Some(Self::IdBeyondInt32),
            Some(Id::Text(text)) if text.is_empty() => Some(Self::EmptyId),
            Some(Id::Text(_)) => Some(Self::StringId),
            _ => None,
        });
        for_each_string(json, &mut |text| {
            let long = (text.len() > LONG_STRING_BYTES && !is_extreme).then_some(Self::LongString);
            // So that a server which fails on all such text gets one finding, not one for each kind.
            let non_ascii = (!text.is_ascii()).then_some(Self::NonAscii);
            for oddity in text.chars().filter_map(odd_character).chain(long).chain(non_ascii) {
                if !found.contains(&oddity) {
                    found.push(oddity);
                }
            }
        });
        found.sort_by_cached_key(Self::to_string);
        found
    }
}

fn odd_character(character: char) -> Option<Oddity> {
    match character {
        '\u{2028}' | '\u{2029}' | '\u{85}' => Some(Oddity::LineSeparator),
        '\u{10000}'.. => Some(Oddity::AstralCharacter),
        _ => character.is_ascii_control().then_some(Oddity::ControlCharacter),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn for_each_string(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| for_each_string(item, visit)),
        Value::Object(map) => map.values().for_each(|member| for_each_string(member, visit)),
        Value::String(text) => visit(text),
        _ => {}
    }
}
