//! Keeps credentials out of everything that is written or shown.
//!
//! There are two lines of defence. A target is only ever shown as a [`SafeTarget`], which is built
//! from parts that are known to be safe. And since a server may echo what it was given, [`Secrets`]
//! searches text for the parts that were withheld. Text gets `[redacted]` in their place. A script
//! gets holes, so that it still replays: see [`Secrets::mask`] and [`Secrets::fill`].

mod allow_list;
mod description;
mod holes;
mod json;
mod names;
mod parts;
mod pattern;
mod sources;
mod url;

pub use description::{SafeCommand, SafeTarget, safe_argument, safe_url};
pub use holes::sends_redacted;
pub use names::{TOKEN_VARIABLES, is_identifier, is_secret_name};
pub use url::basic_credentials;

use crate::settings::Settings;
use mcp_lockstep_model::Facts;
use parts::{Evidence, Part};
use pattern::Pattern;
use std::collections::HashSet;
use std::ops::Range;

pub const REDACTED: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Secrets {
    /// Every value that a hole can name, whether or not it is searched for.
    parts: Vec<Part>,
    /// Each pattern with the index of its part.
    patterns: Vec<(usize, Pattern)>,
}

/// Whether a search includes the secrets that are ordinary short words or numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Words {
    Included,
    Ignored,
}

/// One place where a text holds a secret.
struct Occurrence<'a> {
    span: Range<usize>,
    part: &'a Part,
    pattern: &'a Pattern,
}

impl Secrets {
    /// The credentials, all that the target's description withholds, and the secrets in our own
    /// environment.
    pub fn of(settings: &Settings) -> Self {
        let mut secrets = Self::default();
        sources::of(settings).into_iter().for_each(|source| secrets.add_source(source));
        secrets
    }

    /// Adds a value that is known to be secret.
    pub fn add(&mut self, secret: &str) {
        let text = secret.trim().to_owned();
        self.add_source(Part { name: String::new(), text, evidence: Evidence::Credential });
    }

    /// Adds a header's value, and the part of it that a server would pick out.
    pub fn add_header(&mut self, name: &str, value: &str) {
        let header = sources::header(name, value);
        if !self.parts.iter().any(|part| (&part.name, &part.text) == (&header.name, &header.text)) {
            self.add_source(header);
        }
    }

    fn add_source(&mut self, source: Part) {
        let mut parts = Vec::new();
        source.add_with_pieces(&mut parts);
        for part in parts {
            let is_known = |(index, _): &(usize, _)| self.parts[*index].text == part.text;
            if part.can_be_secret() && !self.patterns.iter().any(is_known) {
                let patterns = Pattern::all_for(&part.text).into_iter();
                self.patterns.extend(patterns.map(|pattern| (self.parts.len(), pattern)));
            }
            self.parts.push(part);
        }
    }

    /// Stops searching for the names of the server's tools and prompts, which it tells every client.
    /// They are withheld from a command such as `--enable-tools read_note`, but a finding needs them.
    /// A value that is named or given as a secret stays one.
    pub fn except_listed(mut self, facts: &Facts) -> Self {
        let items = facts.offers.values().flat_map(|it| it.tools.iter().chain(it.prompts.iter()));
        let mut listed: HashSet<_> = items.filter_map(|item| item["name"].as_str()).collect();
        for part in self.parts.iter().filter(|part| part.evidence >= Evidence::Named) {
            listed.remove(part.text.as_str());
        }
        self.patterns.retain(|(index, _)| !listed.contains(self.parts[*index].text.as_str()));
        self
    }

    /// Replaces each secret by `[redacted]`. For JSON use [`Self::redact_json`], and for a script
    /// [`Self::mask`].
    pub fn redact(&self, text: &str) -> String {
        self.redact_from(0, text, Words::Included)
    }

    /// For text that is yet to be judged or hashed into an id, which a password such as `error`
    /// must not change. Such words stay until [`Self::redact`] prepares the text for output.
    pub fn redact_except_words(&self, text: &str) -> String {
        self.redact_from(0, text, Words::Ignored)
    }

    /// The same for text whose beginning was cut off, perhaps in the middle of a secret.
    pub fn redact_tail(&self, text: &str) -> String {
        let endings = self.patterns.iter().flat_map(|(_, pattern)| {
            pattern.text.char_indices().map(|(start, _)| &pattern.text[start..])
        });
        let cut = endings.filter(|ending| text.starts_with(ending));
        self.redact_from(cut.map(str::len).max().unwrap_or(0), text, Words::Ignored)
    }

    /// Secrets may overlap, so all are found before any is removed.
    fn redact_from(&self, mut done: usize, text: &str, words: Words) -> String {
        let found = self.find(text, words).into_iter();
        let mut spans = Vec::from_iter(found.map(|it| it.pattern.widen(text, it.span)));
        spans.sort_by_key(|span| span.start);
        let mut clean = String::with_capacity(text.len());
        for span in spans {
            if span.start >= done {
                clean.extend([&text[done..span.start], REDACTED]);
            }
            done = done.max(span.end);
        }
        clean + &text[done..]
    }

    /// In order of position, and the longest first.
    fn find(&self, text: &str, words: Words) -> Vec<Occurrence<'_>> {
        let mut found = Vec::new();
        for (index, pattern) in &self.patterns {
            if words == Words::Included || !pattern.is_word() {
                let (part, spans) = (&self.parts[*index], pattern.find(text));
                found.extend(spans.into_iter().map(|span| Occurrence { span, part, pattern }));
            }
        }
        found.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end)));
        found
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests;
