//! Guesses from its name and description what a parameter is for, so that
//! its values are both real and harmless.

use crate::tools::names;

/// A parameter's name and the start of its description, as lower-case words.
pub struct Words {
    name: Vec<String>,
    description: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    File,
    Folder,
    Url,
    Host,
    Address,
    Email,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Seconds,
    Milliseconds,
    /// How much the tool makes or allocates.
    Size,
    /// The tool is slow, and this number may be the reason.
    Effort,
    Other,
}

const LOCATIONS: [(Location, &[&str]); 6] = [
    (Location::Email, &["email", "mail", "recipient"]),
    (Location::Url, &["url", "uri", "link", "href", "endpoint", "webhook"]),
    (Location::Host, &["host", "hostname", "domain", "server"]),
    (Location::Address, &["ip", "ipv4"]),
    (Location::Folder, &["dir", "directory", "folder", "cwd", "root", "repo"]),
    (Location::File, &["path", "file", "filename", "filepath", "source", "destination"]),
];

/// A name that ends in one of these only describes a location: `source_language`, `file_content`.
const NOT_A_LOCATION: [&str; 23] = [
    "branch", "cell", "currency", "range", "sheet", "text", "timezone", "tz", "unit", "body",
    "code", "content", "encoding", "format", "kind", "lang", "language", "owner", "query",
    "subject", "title", "type", "version",
];

const QUANTITIES: [(Quantity, &[&str]); 3] = [
    (Quantity::Milliseconds, &["ms", "milli", "millisecond"]),
    (
        Quantity::Seconds,
        &[
            "seconds", "sec", "time", "minute", "duration", "delay", "sleep", "wait", "timeout",
            "interval", "pause",
        ],
    ),
    (
        Quantity::Size,
        &[
            "n", "count", "size", "length", "byte", "repeat", "times", "step", "depth", "width",
            "height",
        ],
    ),
];

const DESCRIPTION_CHARS: usize = 80;

impl Words {
    pub fn new(name: &str, description: Option<&str>) -> Self {
        Self { name: words(name), description: words(description.unwrap_or_default()) }
    }

    /// Drops the word "time" from a tool's own name and description, where it usually means the time
    /// of day and not a duration.
    pub fn without_time(mut self) -> Self {
        for words in [&mut self.name, &mut self.description] {
            // As in "for the given time" and "an amount of time".
            let mut may_be_duration = false;
            words.retain(|word| {
                may_be_duration |= word == "for" || word == "of";
                may_be_duration || word != "time"
            });
        }
        self
    }

    pub fn location(&self) -> Option<Location> {
        if self.name.last().is_some_and(|word| NOT_A_LOCATION.contains(&word.as_str())) {
            return None;
        }
        let is_vague = self.name.iter().all(|word| word == "source" || word == "destination");
        if is_vague && names::has_any(&self.description, &["range", "cell", "cells"]) {
            return None;
        }
        // Descriptions mention files and servers in passing, so only the simplest words count there.
        const DESCRIBED: [(Location, &[&str]); 2] =
            [(Location::Url, &["url", "uri"]), (Location::File, &["path"])];
        meaning(&self.name, &LOCATIONS).or_else(|| meaning(&self.description, &DESCRIBED))
    }

    pub fn quantity(&self) -> Quantity {
        let named = meaning(&self.name, &QUANTITIES);
        match (named, meaning(&self.description, &QUANTITIES)) {
            (Some(Quantity::Seconds), Some(Quantity::Milliseconds)) => Quantity::Milliseconds,
            (named, described) => named.or(described).unwrap_or(Quantity::Other),
        }
    }
}

impl Quantity {
    pub fn is_time(self) -> bool {
        matches!(self, Self::Seconds | Self::Milliseconds)
    }
}

/// Looks the words up as they stand, and only then in the singular, so that `times` is a count.
fn meaning<T: Copy>(words: &[String], table: &[(T, &[&str])]) -> Option<T> {
    let find = |form: fn(&str) -> &str| {
        let is_said = |known: &[&str]| words.iter().any(|word| known.contains(&form(word)));
        table.iter().find(|(_, known)| is_said(known))
    };
    let row = find(|word| word).or_else(|| find(|word| word.strip_suffix('s').unwrap_or(word)));
    row.map(|(meaning, _)| *meaning)
}

fn words(text: &str) -> Vec<String> {
    names::split(&text.chars().take(DESCRIPTION_CHARS).collect::<String>())
}
