//! Turns what a run sent or expected into an export's text, with a variable in place of each secret.

use super::credentials::{SECRET_HOLE, variable_for};
use super::text::{Substitute, encode, mark};
use mcp_lockstep_core::script::{Action, Frame, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::target::FIXTURE_HOLE;
use serde::de::IgnoredAny;
use std::cell::RefCell;
use std::collections::BTreeSet;

pub struct Encoder<'a> {
    secrets: &'a Secrets,
    /// The fixture's path in this run, and how a script spells it.
    fixture: Vec<Substitute>,
    variables: RefCell<BTreeSet<String>>,
}

impl<'a> Encoder<'a> {
    pub fn new(secrets: &'a Secrets, trace: &Trace) -> Self {
        let spellings = trace.fixture.iter().flat_map(|path| [path.as_str(), FIXTURE_HOLE]);
        let fixture = spellings.map(|path| (path.to_owned(), mark("$FIXTURE"))).collect();
        Self { secrets, fixture, variables: RefCell::default() }
    }

    /// The variables that stand for secrets in all that was encoded.
    pub fn into_variables(self) -> BTreeSet<String> {
        self.variables.into_inner()
    }

    /// Encodes a header's value or a URL.
    pub fn text(&self, text: &str, more: &[Substitute]) -> String {
        self.encode_masked(&self.mask(text.as_bytes()), false, more)
    }

    /// Encodes a message or a value, which need not be valid JSON.
    pub fn json(&self, bytes: &[u8], more: &[Substitute]) -> String {
        self.encode_masked(&self.mask(bytes), is_json(bytes), more)
    }

    /// Encodes a line of stdio. Returns the parts that the frame writes early, and the rest up to
    /// the line feed.
    pub fn line(&self, line: &[u8], frame: &Frame, more: &[Substitute]) -> (Vec<String>, String) {
        let masked = self.mask(line);
        let encode = |part: &[u8]| self.encode_masked(part, is_json(line), more);
        // A secret may have another length when the test runs, so the line is not split after the
        // first one.
        let unchanged = line.iter().zip(&masked).take_while(|(a, b)| a == b).count();
        let (mut early, mut start) = (Vec::new(), 0);
        for &end in &frame.split {
            if start < end && end <= unchanged {
                early.push(encode(&masked[start..end]));
                start = end;
            }
        }
        (early, encode(&[&masked[start..], if frame.crlf { b"\r" } else { b"" }].concat()))
    }

    pub fn has_secret(&self, text: &str) -> bool {
        self.mask(text.as_bytes()) != text.as_bytes()
    }

    fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        match self.secrets.mask_step(&Step::new(Action::Raw(bytes.to_vec()))).action {
            Action::Raw(masked) => masked,
            _ => unreachable!("masking keeps a raw step raw"),
        }
    }

    fn encode_masked(&self, masked: &[u8], is_json: bool, more: &[Substitute]) -> String {
        let text = String::from_utf8_lossy(masked);
        let holes = SECRET_HOLE.captures_iter(&text).map(|hole| {
            let (whole, [name, encoding]) = hole.extract();
            if name.is_empty() {
                return (whole.to_owned(), String::new());
            }
            // An export can escape a value for JSON, but has to be given any other encoding of it.
            let is_escaped = is_json || encoding == "|json";
            let variable = variable_for(&format!("{name}{}", encoding.trim_end_matches("|json")));
            let marked = mark(&format!("{}{variable}", if is_escaped { '"' } else { '$' }));
            self.variables.borrow_mut().insert(variable);
            (whole.to_owned(), marked)
        });
        let substitutes = more.iter().chain(&self.fixture).cloned().chain(holes);
        encode(masked, &Vec::from_iter(substitutes))
    }
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}
