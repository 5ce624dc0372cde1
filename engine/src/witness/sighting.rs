//! A violation in the terms in which the SDKs' breaches are recorded, so that the two can be compared.

use mcp_lockstep_core::trace::{answer_in, parts};
use mcp_lockstep_model::judgement::{METHOD_TRAIT, PLAIN_TRAIT, family};
use mcp_lockstep_model::{Event, Violation, lacks_arguments};
use mcp_lockstep_spec::Transport;
use mcp_lockstep_spec::sdk::{Breach, Recording};
use serde_json::Value;

/// The trait of a request whose id, such as `96`, was also sent as the other type, `"96"`.
const TWIN_IDS: &str = "id sent as a number and as a string";

pub struct Sighting<'a> {
    pub(super) violation: &'a Violation,
    pub(super) transport: Transport,
    wording: Option<String>,
    has_twin_id: bool,
    /// The method of the request at fault, as a trait.
    method: Option<String>,
}

impl<'a> Sighting<'a> {
    /// `events` are those of the trace that showed the violation.
    pub fn new(violation: &'a Violation, transport: Transport, events: &[Event]) -> Self {
        let wording = match events.get(violation.event) {
            _ if lacks_arguments(violation) => refusal_by_tool(violation, events),
            Some(Event::Received { message, .. }) => message.json().and_then(wording),
            _ => None,
        };
        let method = events.iter().find_map(|event| match event {
            Event::Sent { exchange, message, .. } if Some(*exchange) == violation.exchange => {
                Some(format!("{METHOD_TRAIT}{}", message.json()?["method"].as_str()?))
            }
            _ => None,
        });
        Self { violation, transport, wording, method, has_twin_id: has_twin_id(violation, events) }
    }

    /// As a recording, or an entry of `known.toml`, would hold it.
    pub fn breach(&self) -> Breach {
        let mut traits = self.violation.marks();
        traits.remove(PLAIN_TRAIT);
        if self.has_twin_id && self.is_about_a_lost_reply() {
            traits = [TWIN_IDS.to_owned()].into();
        }
        Breach {
            cause: self.violation.cause.clone(),
            traits,
            summary: self.violation.summary.clone(),
            wording: self.wording.clone(),
            site: self.site().map(str::to_owned),
        }
    }

    /// Whether this is the breach again, to the letter of its error.
    pub(super) fn repeats(&self, rule: &str, breach: &Breach) -> bool {
        family(rule) == self.violation.family()
            && breach.wording == self.wording
            && self.resembles(breach)
    }

    /// Whether this is the same failure on such input, in whatever words.
    pub(super) fn resembles(&self, breach: &Breach) -> bool {
        let has = |it: &String| {
            // What led to a crash may have come well before it.
            let came_earlier = breach.site.is_some() && self.violation.earlier_traits.contains(it);
            self.violation.traits.contains(it)
                || self.method.as_ref() == Some(it)
                || came_earlier
                || (self.has_twin_id && it == TWIN_IDS)
        };
        breach.cause == self.violation.cause
            && breach.site.as_deref() == self.site()
            && breach.traits.iter().all(has)
    }

    /// The breach of this SDK, on this transport, that the violation repeats.
    pub(super) fn in_recording<'r>(
        &self,
        recording: &'r Recording,
        transport: Transport,
    ) -> Option<&'r Breach> {
        let rules = recording.answers.get(&transport)?.iter();
        let breaches = rules.flat_map(|(rule, it)| it.breaches.iter().map(move |it| (rule, it)));
        let repeated = breaches.filter(|(rule, breach)| self.repeats(rule, breach));
        repeated.map(|(_, breach)| breach).max_by_key(|breach| is_distinctive(breach))
    }

    /// Whether the server died or a reply went missing, which any handler can bring about.
    pub(super) fn is_about_a_lost_reply(&self) -> bool {
        let Violation { rule, .. } = self.violation;
        self.violation.shows_an_outage()
            || ["server.", "http.stream-"].iter().any(|start| family(rule.id).starts_with(start))
    }

    /// The outer frames may be the author's own.
    fn site(&self) -> Option<&str> {
        let site = self.violation.crash_site.as_deref().filter(|_| self.violation.is_located());
        site?.split(", from ").next()
    }
}

/// Whether the breach has a mark that an author's own bug would not have by chance.
pub(super) fn is_distinctive(breach: &Breach) -> bool {
    breach.site.is_some()
        || breach.wording.is_some()
        || breach.traits.iter().any(|it| !it.starts_with(METHOD_TRAIT))
}

/// The opening of the text with which the step at fault failed, if that was a tool's result.
fn refusal_by_tool(violation: &Violation, events: &[Event]) -> Option<String> {
    let is_sent = |event: &Event| matches!(event, Event::Sent { exchange, .. } if Some(*exchange) == violation.exchange);
    let reply = answer_in(&events[events.iter().position(is_sent)?..]).reply?;
    Some(reply["result"]["content"][0]["text"].as_str()?.split(':').next()?.to_owned())
}

/// The part of an error or a log message that does not depend on the request.
fn wording(message: &Value) -> Option<String> {
    const MOST_CHARS: usize = 60;
    if message["method"] == "notifications/message" {
        return Some(format!("logger {}", message["params"]["logger"]));
    }
    let error = message.get("error")?;
    let text = error["message"].as_str().unwrap_or_default();
    let opening = text.split([':', '\n', '"', '\'']).next().unwrap_or_default();
    Some(format!(
        "{} {}",
        error["code"],
        String::from_iter(opening.trim().chars().take(MOST_CHARS))
    ))
}

fn has_twin_id(violation: &Violation, events: &[Event]) -> bool {
    let sent = events.iter().filter_map(|event| match event {
        Event::Sent { exchange, message, .. } => Some((*exchange, message.json()?)),
        _ => None,
    });
    let ids =
        sent.flat_map(|(at, json)| parts(json).filter_map(move |it| Some((at, it.get("id")?))));
    let ids = Vec::from_iter(ids);
    let is_text_of = |text: &Value, number: &Value| {
        number.as_i64().is_some_and(|number| text.as_str() == Some(&number.to_string()))
    };
    let mut own = ids.iter().filter(|(at, _)| Some(*at) == violation.exchange);
    own.any(|(_, id)| ids.iter().any(|(_, other)| is_text_of(id, other) || is_text_of(other, id)))
}
