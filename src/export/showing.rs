//! Turns a violation into checks that fail for as long as it recurs.

use super::checks::{Check, count};
use super::notes::{self, Note, Pattern, notes, spelling, walk};
use super::symptom::{self, Symptom};
use super::turns::{ACKNOWLEDGED, Turn, Turns};
use crate::trace::Trace;
use mcp_lockstep_model::{Event, Facts, Message, Violation, judge};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::sync::Arc;

/// Beyond this many list items in a message, none is singled out.
const MOST_ITEMS: usize = 300;

/// A run that shows the violation.
pub struct Showing<'a> {
    pub trace: &'a Trace,
    pub turns: Turns<'a>,
    pub violation: &'a Violation,
    pub notes: Vec<Note>,
}

impl<'a> Showing<'a> {
    pub fn new(turns: Turns<'a>, trace: &'a Trace, violation: &'a Violation) -> Self {
        let notes = notes(&trace.events, &turns);
        Self { trace, turns, violation, notes }
    }

    pub fn symptom(&self) -> Symptom {
        let listed =
            symptom::of(self.violation, self.note().is_some_and(|note| note.has("/error")));
        match (self.event(), listed) {
            (Some(Event::Exit { .. }), _) | (_, Symptom::Death) => Symptom::Death,
            // On HTTP any reply on a request's stream counts as its answer, whatever its id.
            (Some(Event::Received { exchange: Some(_), .. }), _)
                if self.violation.rule.id == rules::JSONRPC_REPLY_ID.id =>
            {
                Symptom::Values(&["/jsonrpc", "/method", "/id"])
            }
            (_, Symptom::Lacks(_) | Symptom::Joint(_)) => listed,
            (Some(Event::Deadline { .. }), _) => Symptom::Lacks("answered"),
            (Some(Event::Lingered), _) => Symptom::Lacks("exited"),
            (Some(Event::StreamEnd { .. }), _)
                if !self.note().is_some_and(|note| note.has("answered"))
                    && listed == Symptom::Whole =>
            {
                Symptom::Lacks("answered")
            }
            // The rule does not take this one for a refusal.
            (Some(Event::Received { .. }), Symptom::Pattern(["/result", ..]))
                if self.note().is_some_and(|note| note.has("/result/isError=true")) =>
            {
                Symptom::Pattern(&["/result"])
            }
            (Some(Event::Received { .. }), _) => listed,
            (_, Symptom::Pattern(["/result", ..])) => Symptom::Whole,
            _ => listed,
        }
    }

    /// `again` is another run, which tells the values that vary from those that do not.
    pub fn checks(&self, again: &Self, facts: &Arc<Facts>) -> Result<Vec<Check>, String> {
        let claim = self.violation.rule.text.replace('`', "");
        let mut pattern = match self.symptom() {
            Symptom::Death => return Ok(Vec::new()),
            Symptom::Joint(joint) => return self.joint_checks(joint, again, claim),
            Symptom::Lacks(fact @ ("exited" | ACKNOWLEDGED)) => {
                return Ok(vec![Check::Expect { claim, pattern: vec![fact.into()] }]);
            }
            Symptom::Lacks(fact) => {
                let step = self.turn_at_fault().map(|turn| notes::step(turn.number));
                return Ok(Vec::from_iter(
                    step.map(|step| Check::Expect { claim, pattern: vec![step, fact.into()] }),
                ));
            }
            Symptom::Pattern(pattern) => pattern.iter().map(ToString::to_string).collect(),
            Symptom::Values(keys) => self.values(keys, again)?,
            Symptom::Member(at) => self.member(at, again)?,
            Symptom::Whole => self.whole(again, facts),
        };
        let note = self
            .note()
            .filter(|_| !pattern.is_empty())
            .ok_or("the fault shows in nothing that the server sent")?;
        if !pattern.iter().any(|fact| fact.starts_with("event-id=")) {
            pattern.splice(..0, note.fact_of("step").cloned());
        }
        let earlier = self.notes.partition_point(|earlier| earlier.event < note.event);
        // Every note of one HTTP response repeats its head.
        let tolerated = if pattern.iter().all(|fact| is_of_head(fact)) {
            0
        } else {
            count(&self.notes[..earlier], &pattern)
        };
        let provided =
            symptom::promise(self.violation.rule.id).map(|at| self.promise(at)).transpose()?;
        Ok(provided.into_iter().chain([Check::Forbid { claim, tolerated, pattern }]).collect())
    }

    fn event(&self) -> Option<&'a Event> {
        self.trace.events.get(self.violation.event)
    }

    /// The offending note. Of a batch's, the last.
    fn note(&self) -> Option<&Note> {
        self.notes.iter().rfind(|note| note.event == self.violation.event)
    }

    pub fn turn_at_fault(&self) -> Option<&Turn<'a>> {
        let exchange = match self.event() {
            Some(Event::Deadline { exchange } | Event::StreamEnd { exchange, .. }) => *exchange,
            _ => self.violation.exchange?,
        };
        self.turns.of(exchange)
    }

    fn recurs(&self, fact: &str) -> bool {
        self.note().is_some_and(|note| note.has(fact))
    }

    fn values(&self, keys: &[&str], again: &Self) -> Result<Pattern, String> {
        let note = self.note().cloned().unwrap_or_default();
        let mut pattern = Pattern::new();
        for &key in keys {
            match note.fact_of(key) {
                Some(fact) if again.recurs(fact) => pattern.push(fact.clone()),
                Some(_) => return Err(varies(key)),
                None if key == "status" => {}
                None => pattern.push(format!("!{key}")),
            }
        }
        // What a result lacks, an error or a bare head lacks too.
        pattern.extend(
            keys.iter().any(|key| key.starts_with("/result/")).then(|| "/result".to_owned()),
        );
        Ok(pattern)
    }

    fn member(&self, at: &str, again: &Self) -> Result<Pattern, String> {
        let [pattern, again] = [self, again].map(|showing| {
            let document = showing.document()?;
            let absent = || vec!["status=200".to_owned(), "body".to_owned(), format!("!{at}")];
            Some(document.pointer(at).map_or_else(absent, |member| showing.describe(member, at)))
        });
        pattern.filter(|it| Some(it) == again.as_ref()).ok_or_else(|| varies(at))
    }

    /// The body of the response whose head broke the rule.
    fn document(&self) -> Option<&'a Value> {
        self.trace.events.iter().find_map(|event| match event {
            Event::Received { exchange, message, .. } if *exchange == self.violation.exchange => {
                message.json()
            }
            _ => None,
        })
    }

    fn whole(&self, again: &Self, facts: &Arc<Facts>) -> Pattern {
        let Some(note) = self.note() else {
            return Pattern::new();
        };
        let mut pattern = Pattern::from_iter(note.fact_of("status").cloned());
        match self.message().map(Message::json) {
            Some(Some(Value::Array(batch))) => {
                pattern.extend(batch.last().map(|last| self.describe(last, "")).unwrap_or_default())
            }
            Some(Some(message)) => {
                let (at, part) =
                    self.offending_item(message, facts).unwrap_or((String::new(), message));
                pattern.extend(self.describe(part, &at));
            }
            Some(None) => pattern.extend([
                if note.has("body") { "body" } else { "output" }.into(),
                "!/jsonrpc".into(),
            ]),
            None => {}
        }
        pattern.retain(|fact| fact.starts_with('!') || again.recurs(fact));
        pattern
    }

    /// Every value in `value`, and every size. Fractions are left out, since they have many spellings.
    pub fn describe(&self, value: &Value, at: &str) -> Pattern {
        let mut said = Vec::new();
        walk(value, at, &mut |at, value| {
            let text = spelling(value);
            let is_fraction = value.is_f64() && text.contains(['.', 'e']);
            said.push(if is_fraction { at.to_owned() } else { format!("{at}={text}") });
        });
        said.iter().map(|said| self.turns.fact(said)).collect()
    }

    fn message(&self) -> Option<&'a Message> {
        match self.event()? {
            Event::Received { message, .. } => Some(message),
            _ => None,
        }
    }

    /// The one list item, such as a tool or a content block, without which the rule would hold.
    fn offending_item<'m>(
        &self,
        message: &'m Value,
        facts: &Arc<Facts>,
    ) -> Option<(String, &'m Value)> {
        let lists = message["result"].as_object()?.iter();
        let lists = lists.filter_map(|(key, list)| Some((key, list.as_array()?)));
        let items = lists.flat_map(|(key, list)| {
            list.iter().enumerate().map(move |(index, item)| (key, index, item))
        });
        let mut culprits = items.take(MOST_ITEMS).filter(|&(key, index, _)| {
            let mut without = message.clone();
            without["result"][key].as_array_mut().map(|list| list.remove(index));
            self.holds_with(without, facts)
        });
        let (key, index, item) = culprits.next().filter(|_| culprits.next().is_none())?;
        Some((format!("{}/{index}", notes::pointer_to("/result", key)), item))
    }

    fn holds_with(&self, replacement: Value, facts: &Arc<Facts>) -> bool {
        let mut events = self.trace.events.clone();
        if let Some(Event::Received { message, .. }) = events.get_mut(self.violation.event) {
            *message = Message::from_json(replacement).into();
        }
        let violations = judge(self.trace.transport, facts.clone(), &events).violations;
        violations.iter().all(|violation| violation.rule.id != self.violation.rule.id)
    }

    fn promise(&self, at: &str) -> Result<Check, String> {
        let note = self.notes.iter().find(|note| note.has(at));
        let note =
            note.ok_or_else(|| format!("it rests on {at}, which the server did not repeat"))?;
        let gives_value = |fact: &&String| fact.starts_with(at) && fact.contains('=');
        Ok(Check::Provided(note.facts.iter().filter(gives_value).cloned().collect()))
    }
}

pub fn varies(key: &str) -> String {
    format!("the offending {key} differs from run to run")
}

fn is_of_head(fact: &str) -> bool {
    ["step=", "status", "header:"]
        .iter()
        .any(|start| fact.trim_start_matches('!').starts_with(start))
}
