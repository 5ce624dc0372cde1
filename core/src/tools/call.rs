//! The calls of a run, each with its answer.

use super::listing::Listing;
use super::{marker, names, reply};
use crate::trace::Trace;
use mcp_lockstep_model::{Event, Facts};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

/// A request for a tool or a resource that was answered.
pub struct Call<'a> {
    pub step: usize,
    /// The index of the event that brought the reply.
    pub event: usize,
    pub request: Value,
    /// None for a request about resources.
    pub tool: Option<Listing<'a>>,
    pub reply: Value,
    /// As [`reply::worked`] says.
    pub worked: bool,
    /// All that the reply says.
    pub text: String,
    pub markers_sent: BTreeSet<String>,
    pub markers_shown: BTreeSet<String>,
}

impl<'a> Call<'a> {
    /// In the order of their steps. A call that took several rounds has its first request and its
    /// last reply.
    pub fn all_in(trace: &Trace, facts: &'a Facts) -> Vec<Self> {
        let mut unanswered = HashMap::new();
        let (mut calls, tools): (Vec<Self>, _) = (Vec::new(), Listing::by_name(facts));
        for (index, event) in trace.events.iter().enumerate() {
            match event {
                Event::Sent { step: Some(step), message, .. } => {
                    if let Some(request) = message.borrow_from_shelf().json() {
                        unanswered.insert(request["id"].clone(), (*step, request.clone()));
                    }
                }
                Event::Received { message, .. } => {
                    let message = message.borrow_from_shelf();
                    if let Some(reply) = message.json().filter(|it| it.get("method").is_none())
                        && let Some((step, request)) = unanswered.remove(&reply["id"])
                    {
                        let earlier_round = calls.pop_if(|round| round.step == step);
                        let request = earlier_round.map_or(request, |round| round.request);
                        calls.extend(Self::new(step, index, request, reply.clone(), &tools));
                    }
                }
                _ => {}
            }
        }
        calls.sort_by_key(|call| call.step);
        calls
    }

    fn new(
        step: usize,
        event: usize,
        request: Value,
        reply: Value,
        tools: &HashMap<&str, Listing<'a>>,
    ) -> Option<Self> {
        let tool = match request["method"].as_str()? {
            "tools/call" => Some(tools.get(request["params"]["name"].as_str()?)?.clone()),
            "resources/read" | "resources/list" => None,
            _ => return None,
        };
        let text = reply::text(&reply);
        Some(Self {
            worked: reply::worked(&reply),
            markers_sent: marker::all_in(&request["params"].to_string()),
            markers_shown: marker::all_in(&text),
            step,
            event,
            request,
            tool,
            reply,
            text,
        })
    }

    /// The tool's name, or else the method.
    pub fn name(&self) -> &str {
        let method = self.request["method"].as_str().unwrap_or_default();
        self.tool.as_ref().map_or(method, |tool| tool.name)
    }

    pub fn arguments(&self) -> &Value {
        &self.request["params"]["arguments"]
    }

    pub fn is_reader(&self) -> bool {
        self.tool.as_ref().is_none_or(Listing::is_reader)
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        let uri = |call: &'_ Self| call.request["params"]["uri"].clone();
        (self.name(), self.arguments(), uri(self)) == (other.name(), other.arguments(), uri(other))
    }

    /// The markers in the reply that the call did not send itself.
    pub fn markers_recalled(&self) -> impl Iterator<Item = &String> {
        self.markers_shown.difference(&self.markers_sent)
    }

    /// Each argument as text, with the words of its parameter's name.
    pub fn argument_values(&self) -> Vec<(Vec<String>, String)> {
        let mut values = Vec::new();
        reply::visit_leaves(self.arguments(), &mut |leaf, _, keys| {
            values.push((names::stems(keys.last().unwrap_or(&"")), plain(leaf)));
        });
        values
    }

    /// The arguments that say which thing is meant, with the last word of their names.
    pub fn addresses(&self) -> Vec<(String, String)> {
        let nouns = self.tool.as_ref().map_or(&[][..], |tool| &tool.nouns);
        let values = self.argument_values().into_iter();
        let named = values.filter_map(|(mut name, value)| Some((name.pop()?, value)));
        named.filter(|(word, _)| names::is_identifier(word) || nouns.contains(word)).collect()
    }

    /// Whether it names the item that `create` made, by the id in its reply or the name that it sent.
    pub fn names_item_of(&self, create: &Call<'_>) -> bool {
        let nouns = create.tool.as_ref().map_or(&[][..], |tool| &tool.nouns);
        // `notebook_id` is not the id of a note.
        let is_own =
            |name: &[String]| name.iter().all(|it| names::is_identifier(it) || nouns.contains(it));
        let is_own_id = |found: &reply::Found| match found.name.last() {
            Some(last) => names::is_id(last) && is_own(&found.name) && is_own(&found.context),
            None => found.context.last().is_some_and(|it| names::is_id(it) || nouns.contains(it)),
        };
        let ids = reply::values(&create.reply).into_iter().filter(is_own_id);
        let ids: Vec<_> = ids.map(|found| plain(&found.value)).collect();
        let sent = create.argument_values();
        self.argument_values().into_iter().filter(|(name, _)| is_own(name)).any(|(name, value)| {
            if name.last().is_some_and(|last| names::is_id(last)) && ids.contains(&value) {
                return true;
            }
            sent.iter()
                .any(|(own, sent)| is_own(own) && own.last() == name.last() && *sent == value)
        })
    }
}

/// A string without its quotes, so that `7` and `"7"` compare equal.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Each change is a value to look for at any depth, and the one to put in its place. The first
/// change that fits a value is the one made.
pub fn replace_values(value: &mut Value, changes: &[(Value, Value)]) {
    if let Some((_, new)) = changes.iter().find(|(old, _)| old == value) {
        return value.clone_from(new);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| replace_values(it, changes)),
        Value::Object(members) => members.values_mut().for_each(|it| replace_values(it, changes)),
        _ => {}
    }
}
