//! One thing that the client said, and what has become of it.

use crate::id::Id;
use crate::judgement::{METHOD_TRAIT, PLAIN_TRAIT};
use crate::lifecycle::{Input, Phases};
use crate::verdicts::{Subject, quote};
use crate::{Exchange, Message, names};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

// The oddities on which later decisions turn. The others only describe a call.
pub const ID_IN_FLIGHT: &str = "id already in flight";
pub const SECOND_INITIALIZE: &str = "second initialize";

/// How well formed a client message is, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Legal,
    /// A valid message whose params do not fit its method.
    BadParams,
    /// Implementations may fairly read it, or refuse to.
    Doubtful,
    /// JSON, but no JSON-RPC message that MCP allows.
    Invalid,
    Unreadable,
}

/// What silence would mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A violation.
    Owed,
    /// Nothing, but an answer is likely and worth waiting for.
    Hoped,
    /// Nothing, though on HTTP a status should still come.
    No,
    /// Nothing, and not even a status need come: it was cancelled, or its id or session is in doubt.
    Abandoned,
}

#[derive(Clone)]
pub struct Call {
    pub exchange: Exchange,
    pub step: Option<usize>,
    pub channel: usize,
    pub message: Arc<Message>,
    /// Its place in a batch.
    pub part: usize,
    /// None for a notification or a response.
    pub id: Option<Id>,
    /// Kept apart from the message, since every call is asked this and most are shelved.
    pub is_subscription: bool,
    pub form: Form,
    pub input: Input,
    /// Each phase that the server may have been in between this call and its answer.
    pub phases: Phases,
    /// The revision that governs it; none before a handshake, or where the era is in doubt.
    pub revision: Option<Revision>,
    pub wait: Wait,
    /// What was unusual about its place in the conversation.
    pub oddities: Vec<&'static str>,
    /// With it the client broke a rule.
    pub illegal: bool,
    /// So large or deep, or with so large an id, that a server may refuse it.
    pub extreme: bool,
    /// No particular outcome can be asked for.
    pub ambiguous: bool,
    /// An HTTP header that should mirror the body, and does not.
    pub mismatch: Option<&'static str>,
    pub cancelled: bool,
    pub acknowledged: bool,
    pub progress: Option<f64>,
    /// The message and part that answered it.
    pub answer: Option<(Arc<Message>, usize)>,
}

impl Call {
    pub fn json(&self) -> &Value {
        self.message.parts().get(self.part).unwrap_or(&Value::Null)
    }

    pub fn method(&self) -> &str {
        self.json()["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.json()["params"]
    }

    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.params()["_meta"].get(key)
    }

    /// The tool, prompt or resource that it names.
    pub fn target(&self) -> Option<&str> {
        self.params()[names::target_member(self.method())?].as_str()
    }

    /// The published handshake revision that an `initialize` asks for.
    pub fn asked_revision(&self) -> Option<Revision> {
        self.params()["protocolVersion"].as_str().and_then(names::legacy_revision)
    }

    pub fn reply(&self) -> Option<&Value> {
        let (message, part) = self.answer.as_ref()?;
        message.parts().get(*part)
    }

    pub fn is_notification(&self) -> bool {
        self.id.is_none() && !self.method().is_empty()
    }

    pub fn is_modern(&self) -> bool {
        self.revision.is_some_and(Revision::is_modern)
    }

    /// Whether the server can read it in only one way, though its params may be wrong.
    pub fn is_clear(&self) -> bool {
        self.form <= Form::BadParams && !self.ambiguous
    }

    pub fn is_clear_and_well_formed(&self) -> bool {
        self.form == Form::Legal && !self.ambiguous
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self.wait, Wait::Owed | Wait::Hoped)
    }

    /// Notes something that the client should not have done.
    pub fn fault(&mut self, oddity: &'static str) {
        self.oddities.push(oddity);
        self.illegal = true;
    }

    pub fn subject(&self) -> Subject {
        Subject { exchange: Some(self.exchange), step: self.step, revision: self.revision }
    }

    /// How a summary refers to it.
    pub fn name(&self) -> String {
        let name = match (self.method(), self.target()) {
            ("", _) => return self.oddities.first().unwrap_or(&"a response").to_string(),
            (method, None) => quote(method),
            (method, Some(target)) => format!("{method} {}", quote(target)),
        };
        match self.all_oddities().as_slice() {
            [] => name,
            oddities => format!("{name} ({})", oddities.join(", ")),
        }
    }

    pub fn traits(&self) -> BTreeSet<String> {
        if let Cow::Owned(parsed) = self.message.borrow_from_shelf() {
            return Self { message: Arc::new(parsed), ..self.clone() }.traits();
        }
        let method = match (self.method(), self.target()) {
            ("", _) => None,
            ("initialize" | "notifications/initialized" | "ping" | "server/discover", _) => {
                Some(PLAIN_TRAIT.to_owned())
            }
            (method @ "tools/call", Some(tool)) => {
                Some(format!("{METHOD_TRAIT}{method} {}", quote(tool)))
            }
            (method, _) => Some(format!("{METHOD_TRAIT}{}", quote(method))),
        };
        self.all_oddities().into_iter().map(str::to_owned).chain(method).collect()
    }

    fn all_oddities(&self) -> Vec<&'static str> {
        let mut oddities = self.oddities.clone();
        if self.form < Form::Invalid {
            oddities.extend(crate::client::values::oddities(self));
        }
        oddities
    }
}
