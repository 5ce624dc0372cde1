//! Secrets in scripts. A stored script holds `{secret:NAME}` in place of one, and the hole is filled
//! when the script is loaded for a run.
//!
//! Holes are never filled in a script that was generated. Its text may come from the server, which
//! could otherwise ask for any of the user's secrets by name.

use super::{Occurrence, REDACTED, Secrets, Words};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Script, Step};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const OPENING: &str = "{secret:";
/// This hole is filled with nothing. It breaks up text that would otherwise be read as a hole or as
/// `[redacted]`.
const EMPTY_HOLE: &str = "{secret:}";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// What may follow a hole's name, and the spelling of the secret that it stands for.
type Encoding = (&'static str, fn(&str) -> String);
const ENCODINGS: [Encoding; 7] = [
    ("", str::to_owned),
    ("|json", |text| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    }),
    ("|percent", |text| utf8_percent_encode(text, RESERVED).to_string()),
    ("|path", |text| utf8_percent_encode(text, RESERVED).to_string().replace("%2F", "/")),
    ("|form", |text| ::url::form_urlencoded::byte_serialize(text.as_bytes()).collect()),
    ("|base64", |text| BASE64_STANDARD.encode(text)),
    ("|base64url", |text| BASE64_URL_SAFE_NO_PAD.encode(text)),
];

impl Secrets {
    /// The script as it may be stored, with a hole for each secret.
    pub fn mask(&self, script: &Script) -> Script {
        let mut header = script.header.clone();
        self.redact_reasoning(&mut header.why, &mut header.cites);
        Script { header, steps: script.steps.iter().map(|step| self.mask_step(step)).collect() }
    }

    pub fn mask_step(&self, step: &Step) -> Step {
        let mut step = step.clone();
        self.redact_reasoning(&mut step.why, &mut step.cites);
        // A hole is text, so a message that has a secret as a number is stored as its text.
        if let Some(message) = step.message().filter(|_| step.holes().next().is_none())
            && self.has_secret_number(&message["params"])
        {
            step.action = Action::Raw(message.to_string().into_bytes());
        }
        step.rewrite_texts(&mut |text, is_structure| {
            self.mask_text(text, if is_structure { Words::Ignored } else { Words::Included })
        });
        step
    }

    /// Puts this run's secrets into the holes of a stored script. `name` is what errors call it.
    pub fn fill(&self, name: impl std::fmt::Display, script: &mut Script) -> Result<(), Failure> {
        for (index, step) in script.steps.iter_mut().enumerate() {
            let mut missing = None;
            step.rewrite_texts(&mut |text, _| {
                self.fill_text(text).unwrap_or_else(|hole| {
                    missing.get_or_insert(hole);
                    None
                })
            });
            if let Some(hole) = missing {
                let (step, advice) = (index + 1, how_to_give(&hole));
                return Err(Failure::Usage(format!(
                    "{name}: step {step} needs {OPENING}{hole}}}, which this run does not have; {advice}"
                )));
            }
        }
        Ok(())
    }

    /// Makes `value` a secret that the variable `MCP_LOCKSTEP_SECRET_<NAME>` gives back on replay.
    pub fn add_variable_for(&mut self, name: &str, value: &str) {
        let text = value.trim();
        let is_searched = |(index, _): &(usize, _)| self.parts[*index].text == text;
        if self.patterns.iter().any(is_searched) {
            return;
        }
        let plain = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let first = format!("MCP_LOCKSTEP_SECRET_{plain}");
        let mut names = [first.clone()].into_iter().chain((2..).map(|n| format!("{first}_{n}")));
        let name = names.find(|name| self.value_of(name).is_none_or(|known| known == text));
        let (name, evidence) = (name.unwrap_or_default(), super::Evidence::Credential);
        self.add_source(super::Part { name, text: text.to_owned(), evidence });
    }

    /// Redacts a `why` and its citations. They are mostly our own sentences and links, which a
    /// password such as `error` must not change.
    fn redact_reasoning(&self, why: &mut Option<String>, cites: &mut [String]) {
        for text in why.iter_mut().chain(cites) {
            *text = self.redact_except_words(text);
        }
    }

    fn has_secret_number(&self, value: &Value) -> bool {
        match value {
            Value::Number(number) => !self.find(&number.to_string(), Words::Included).is_empty(),
            Value::Array(items) => items.iter().any(|item| self.has_secret_number(item)),
            Value::Object(members) => members.values().any(|it| self.has_secret_number(it)),
            _ => false,
        }
    }

    /// None if the text needs no change.
    fn mask_text(&self, text: &str, words: Words) -> Option<String> {
        let found = self.find(text, words);
        if found.is_empty() && !text.contains(OPENING) && !text.contains(REDACTED) {
            return None;
        }
        let literal = |text: &str| {
            let text = text.replace(OPENING, &format!("{{{EMPTY_HOLE}{}", &OPENING[1..]));
            text.replace(REDACTED, &format!("[{EMPTY_HOLE}{}", &REDACTED[1..]))
        };
        let (mut masked, mut done) = (String::new(), 0);
        for occurrence in found {
            if occurrence.span.end <= done {
                continue;
            }
            // A spelling that no hole can give back is still removed, and then the script cannot pass.
            let hole = self.hole_for(text, &occurrence).filter(|_| occurrence.span.start >= done);
            let (span, stand_in) = match hole {
                Some((hole, end)) => (occurrence.span.start..end, hole),
                None => (occurrence.pattern.widen(text, occurrence.span), REDACTED.to_owned()),
            };
            masked += &literal(&text[done..span.start.max(done)]);
            masked += &stand_in;
            done = span.end;
        }
        Some(masked + &literal(&text[done..]))
    }

    /// The hole that gives back exactly the text at this occurrence, and where that text ends.
    fn hole_for(&self, text: &str, found: &Occurrence) -> Option<(String, usize)> {
        let Occurrence { span, part, .. } = found;
        self.value_of(&part.name).filter(|value| *value == part.text)?;
        ENCODINGS.iter().find_map(|(suffix, encode)| {
            let spelled = encode(&part.text);
            let fits = spelled.len() >= span.len() && text[span.start..].starts_with(&spelled);
            fits.then(|| (format!("{OPENING}{}{suffix}}}", part.name), span.start + spelled.len()))
        })
    }

    /// None if the text has no hole. An error is the content of a hole that has no value.
    fn fill_text(&self, text: &str) -> Result<Option<String>, String> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, opened)) = rest.split_once(OPENING)
            && let Some((hole, after)) = opened.split_once('}')
        {
            let (name, suffix) = hole.split_at(hole.find('|').unwrap_or(hole.len()));
            filled += before;
            if !name.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
                // Ordinary text, such as the JavaScript `{secret: 1}`.
                filled += OPENING;
                rest = opened;
                continue;
            }
            if !hole.is_empty() {
                let encoding = ENCODINGS.iter().find(|(known, _)| *known == suffix);
                let (value, (_, encode)) = self.value_of(name).zip(encoding).ok_or(hole)?;
                filled += &encode(value);
            }
            rest = after;
        }
        Ok((rest.len() < text.len()).then(|| filled + rest))
    }

    /// The value for a hole. An empty one counts as missing, because that is how CI passes a secret
    /// that is not set.
    fn value_of(&self, name: &str) -> Option<&str> {
        let part = self.parts.iter().find(|part| part.name == name)?;
        Some(part.text.as_str()).filter(|text| !text.is_empty() && !name.is_empty())
    }
}

/// Why a stored script cannot show that a server is right, if it sends `[redacted]`: that is not
/// what was sent when the script was made.
pub fn sends_redacted(name: impl std::fmt::Display, script: &Script) -> Option<String> {
    let is_redacted = |step: &Step| {
        let (mut sent, mut found) = (Step { expect: None, ..step.clone() }, false);
        sent.rewrite_texts(&mut |text, _| {
            found |= text.contains(REDACTED);
            None
        });
        found
    };
    let step = script.steps.iter().position(is_redacted)? + 1;
    Some(format!(
        "{name}: step {step} sends {REDACTED} where a secret was removed, so a pass would prove \
         nothing; write the value there, or {OPENING}NAME}} to take it from the variable NAME"
    ))
}

fn how_to_give(hole: &str) -> String {
    let (source, _) = hole.split_once(['/', '|']).unwrap_or((hole, ""));
    match source.split_once('.') {
        Some(("header", name)) => format!("give it with --header '{name}: ...'"),
        Some(("argument", name)) => {
            format!("it comes from the argument `{name}` of the server's command")
        }
        Some(("witness", _)) => "it comes from the command of --witness".to_owned(),
        _ if source == "url" => "it comes from the URL of --http".to_owned(),
        _ if super::is_secret_name(source) => format!("set the variable {source}"),
        _ => format!("give it with --env {source}=..."),
    }
}
