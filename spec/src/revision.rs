use serde::{Deserialize, Serialize};
use std::fmt;

/// A published revision of the specification, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Revision {
    #[serde(rename = "2024-11-05")]
    V2024_11_05,
    #[serde(rename = "2025-03-26")]
    V2025_03_26,
    #[serde(rename = "2025-06-18")]
    V2025_06_18,
    #[serde(rename = "2025-11-25")]
    V2025_11_25,
    #[serde(rename = "2026-07-28")]
    V2026_07_28,
}

impl Revision {
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    /// The last revision that opens with `initialize`.
    pub const LATEST_LEGACY: Self = Self::V2025_11_25;
    /// The revision in which each request carries its own `_meta`.
    pub const MODERN: Self = Self::V2026_07_28;

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.as_str() == text)
    }

    pub fn is_modern(self) -> bool {
        self >= Self::MODERN
    }

    /// The revisions that `A`, `A..B`, `A..`, `..B` or `..` names. Both ends count.
    pub fn span(text: &str) -> Option<Vec<Self>> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let end = |text: &str, open| match text {
            "" => Some(open),
            _ => Self::parse(text),
        };
        let span = end(first, Self::ALL[0])?..=end(last, Self::MODERN)?;
        let known = Self::ALL.into_iter();
        (!span.is_empty()).then(|| known.filter(|it| span.contains(it)).collect())
    }

    /// The address of this revision's `PAGE#ANCHOR`. A full URL stands for itself.
    pub fn url(self, section: &str) -> String {
        if section.starts_with("https://") {
            section.to_owned()
        } else {
            format!("https://modelcontextprotocol.io/specification/{self}/{section}")
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}
