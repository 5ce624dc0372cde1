//! The values that are worth sending, each marked with what is special about it.

use serde_json::Value;

/// What is special about a value. When a list of samples is too long, the later kinds are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SampleKind {
    Plain,
    Optional,
    Enum,
    Bound,
    /// A path in the fixture, a listed URI, or the schema's own default or example.
    Real,
    /// One step outside the schema.
    NearMiss,
    Ordinary,
    Text,
    Long,
    Wide,
    Huge,
}

pub type Sample = (SampleKind, Value);

impl SampleKind {
    pub fn tag(self) -> &'static str {
        match self {
            Self::Plain => "call.plain",
            Self::Optional => "call.optional",
            Self::Enum => "call.enum",
            Self::Bound => "call.bound",
            Self::Real => "call.real",
            Self::NearMiss => "call.miss",
            Self::Ordinary => "call.ordinary",
            Self::Text => "call.text",
            Self::Long => "call.long",
            Self::Wide => "call.wide",
            Self::Huge => "call.huge",
        }
    }

    /// Valid, and unlikely to upset a server by itself.
    pub fn is_mild(self) -> bool {
        self <= Self::Ordinary && self != Self::NearMiss
    }
}

/// Real values that a server will know.
#[derive(Default)]
pub struct KnownValues<'a> {
    pub paths: Vec<&'a str>,
    pub uris: Vec<&'a str>,
}

impl KnownValues<'_> {
    /// A path in the fixture, by preference one that looks like a file's.
    pub fn file(&self) -> Option<&str> {
        let file = self.paths.iter().find(|path| path.contains('.'));
        file.or(self.paths.first()).copied()
    }
}
