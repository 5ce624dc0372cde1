//! A list that changes has to be announced, if the server declared that it would be.

use super::reply::Reply;
use crate::Exchange;
use crate::channel::Channel;
use crate::names;
use crate::verdicts::{Breach, Subject, Verdicts};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const FEATURES: [&str; 3] = ["tools", "prompts", "resources"];

#[derive(Default)]
pub struct Changes(BTreeMap<&'static str, State>);

enum State {
    /// The names in the first listing.
    Listed(BTreeSet<String>),
    /// A later listing differed. Servers delay the notice to batch changes, so it is waited for.
    Due(Subject),
    Judged,
}

impl Changes {
    pub fn is_awaited(&self, exchange: Exchange) -> bool {
        self.0.values().any(|state| state.due_at(exchange).is_some())
    }

    pub fn announced(&mut self, method: &str, out: &mut Verdicts) {
        let named = method.split('/').nth(1);
        if let Some(feature) = FEATURES.into_iter().find(|it| Some(*it) == named) {
            self.0.insert(feature, State::Judged);
            out.held(&rules::CAPABILITY_LIST_CHANGED);
        }
    }

    pub fn deadline(&mut self, exchange: Exchange, out: &mut Verdicts) {
        for (feature, state) in &mut self.0 {
            if let Some(subject) = state.due_at(exchange) {
                *state = State::Judged;
                out.subject = subject;
                let summary = format!(
                    "the list of {feature} changed with no notifications/{feature}/list_changed"
                );
                out.broke(
                    &rules::CAPABILITY_LIST_CHANGED,
                    Breach::new(*feature, summary).timed_out(),
                );
            }
        }
    }
}

impl State {
    fn due_at(&self, exchange: Exchange) -> Option<Subject> {
        match self {
            Self::Due(subject) if subject.exchange == Some(exchange) => Some(*subject),
            _ => None,
        }
    }
}

/// Compares lists that fit on one page, since items may move between pages.
pub fn judge(reply: &Reply<'_>, result: &Value, channel: &mut Channel, out: &Verdicts) {
    let call = reply.call;
    let member = names::list_member(call.method());
    let Some(feature) = FEATURES.into_iter().find(|it| Some(*it) == member) else {
        return;
    };
    let declared = channel.capabilities(call.revision, reply.facts);
    let is_promised = declared.is_some_and(|declared| declared[feature]["listChanged"] == true);
    let is_whole = call.params()["cursor"].is_null() && result["nextCursor"].is_null();
    let applies = out.revision_for(&rules::CAPABILITY_LIST_CHANGED).is_some();
    if !(applies && is_promised && is_whole && reply.reached_feature && channel.handshakes == 1) {
        return;
    }
    let items = result[feature].as_array().into_iter().flatten();
    let names = items.filter_map(|item| item["name"].as_str()).map(str::to_owned).collect();
    let states = &mut channel.memory.changes.0;
    match states.get(feature) {
        None => states.insert(feature, State::Listed(names)),
        Some(State::Listed(first)) if *first != names => {
            states.insert(feature, State::Due(call.subject()))
        }
        Some(_) => None,
    };
}
