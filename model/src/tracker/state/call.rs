//! One request, notification or response that the client sent, and what has become of it.

use super::oddity::{Flaw, Oddity};
use crate::tracker::lifecycle::{Input, Phases};
use crate::verdicts::{METHOD_TRAIT, PLAIN_TRAIT, Subject};
use crate::wire::{Exchange, Id, Message, names, quote, tasks};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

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

/// Whether the client should wait for an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// An answer is owed, so silence is a violation.
    Owed,
    /// No answer is owed, but one is likely and worth waiting for.
    Hoped,
    /// No answer is expected, though on HTTP a status should still come.
    No,
    /// Not even a status need come: it was cancelled, or its id or session is in doubt.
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
    /// Empty if it has none. It is copied, since it is read often and the message may be shelved.
    pub method: String,
    pub form: Form,
    pub input: Input,
    /// Each phase that the server may have been in between this call and its answer.
    pub phases: Phases,
    /// The revision that governs it; none before a handshake, or where the era is in doubt.
    pub revision: Option<Revision>,
    pub wait: Wait,
    /// What was unusual about its form or its place in the conversation.
    pub oddities: Vec<Oddity>,
    /// With it the client broke a rule.
    pub illegal: bool,
    /// It is so large or deep, or has so large an id, that a server may refuse it.
    pub extreme: bool,
    /// A server may read it in several ways, so no particular outcome can be asked for.
    pub ambiguous: bool,
    /// An HTTP header that should mirror the body, and does not.
    pub mismatch: Option<&'static str>,
    pub cancelled: bool,
    /// While it was open, the client cancelled another id that spells the same number, as `"07"`
    /// does for `7`.
    pub look_alike_cancelled: bool,
    /// It is a subscription, and the server has sent a first notification for it.
    pub acknowledged: bool,
    /// The message and part that answered it.
    pub answer: Option<(Arc<Message>, usize)>,
}

impl Call {
    pub fn json(&self) -> &Value {
        self.message.parts().get(self.part).unwrap_or(&Value::Null)
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    pub fn params(&self) -> &Value {
        &self.json()["params"]
    }

    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.params()["_meta"].get(key)
    }

    /// The tool, prompt or resource that it names.
    pub fn target(&self) -> Option<&str> {
        let member = names::target_member(&self.method)?;
        self.params()[member].as_str()
    }

    /// The id of the task that it is about.
    pub fn task_id(&self) -> Option<&str> {
        tasks::named_by(&self.method, self.params())
    }

    /// Whether it asks to be run as a task, as 2025-11-25 has a client do.
    pub fn asks_for_task(&self) -> bool {
        self.revision == Some(Revision::V2025_11_25) && self.params().get("task").is_some()
    }

    /// The task that this result of the call hands to the client.
    pub fn task_created_by<'a>(&self, result: &'a Value) -> Option<&'a Value> {
        if self.is_modern() {
            (result["resultType"] == "task" && !self.method.starts_with("tasks/")).then_some(result)
        } else {
            result.get("task").filter(|task| task.is_object() && self.asks_for_task())
        }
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

    pub fn is_subscription(&self) -> bool {
        self.method == "subscriptions/listen"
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

    /// Whether it is no more than a sign of life, such as a `ping` with nothing odd about it.
    pub fn is_plain(&self) -> bool {
        self.traits().iter().all(|name| name == PLAIN_TRAIT)
    }

    pub fn has_flaw(&self, flaw: Flaw) -> bool {
        self.oddities.contains(&Oddity::Http { flaw })
    }

    /// Notes something that the client should not have done.
    pub fn fault(&mut self, oddity: Oddity) {
        self.oddities.push(oddity);
        self.illegal = true;
    }

    pub fn subject(&self) -> Subject {
        Subject { exchange: Some(self.exchange), step: self.step, revision: self.revision }
    }

    /// How a summary refers to it.
    pub fn name(&self) -> String {
        let name = match (self.method(), self.target()) {
            ("", _) => {
                return self.oddities.first().map_or("a response".to_owned(), Oddity::to_string);
            }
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
        self.all_oddities().into_iter().chain(method).collect()
    }

    /// The keys of its oddities, followed by those of the odd values in it.
    fn all_oddities(&self) -> Vec<String> {
        let mut oddities = self.oddities.clone();
        if self.form < Form::Invalid {
            oddities.extend(Oddity::of_values(self.json(), self.id.as_ref(), self.extreme));
        }
        oddities.iter().map(Oddity::to_string).collect()
    }
}
