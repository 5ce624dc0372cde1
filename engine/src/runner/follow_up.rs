//! Builds follow-up requests: for the next page of a list, or with the input that a server asked for.

use super::answers::Answers;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::trace::parts;
use serde_json::{Map, Value};
use std::collections::HashSet;

/// A server may ask for input again and again, so we stop without blaming it.
const MAX_ROUNDS: usize = 8;
const FIRST_FRESH_ID: u64 = 1_000_001;

pub enum Next {
    Request(Value),
    Done,
    TooManyPages,
}

/// The pages and rounds of input that one step has been through.
#[derive(Default)]
pub struct FollowUp {
    cursors: HashSet<String>,
    has_looped: bool,
    rounds: usize,
}

impl FollowUp {
    pub fn next(
        &mut self,
        request: &Value,
        reply: &Value,
        answers: &Answers,
        max_pages: usize,
    ) -> Next {
        let result = &reply["result"];
        let mut params = request["params"].as_object().cloned().unwrap_or_default();
        if result["resultType"] == "input_required" {
            self.rounds += 1;
            if self.rounds > MAX_ROUNDS {
                return Next::Done;
            }
            supply_input(&mut params, result, answers);
        } else {
            let is_list = request["method"].as_str().is_some_and(|method| method.ends_with("list"));
            let Some(cursor) = result["nextCursor"].as_str().filter(|_| is_list) else {
                return Next::Done;
            };
            // A cursor that comes again is followed once, since only a repeated page proves a loop.
            let is_repeat = !self.cursors.insert(cursor.to_owned());
            if is_repeat && std::mem::replace(&mut self.has_looped, true) {
                return Next::Done;
            }
            params.insert("cursor".to_owned(), cursor.into());
            if self.cursors.len() >= max_pages {
                return Next::TooManyPages;
            }
        }
        let mut next = request.as_object().cloned().unwrap_or_default();
        next.insert("params".to_owned(), params.into());
        Next::Request(next.into())
    }
}

fn supply_input(params: &mut Map<String, Value>, result: &Value, answers: &Answers) {
    let responses = result["inputRequests"].as_object().map(|requests| {
        let answer = |(key, request): (&String, _)| Some((key.clone(), answers.result(request)?));
        Value::Object(requests.iter().filter_map(answer).collect())
    });
    let state = result.get("requestState").cloned();
    for (name, value) in [("inputResponses", responses), ("requestState", state)] {
        match value {
            Some(value) => params.insert(name.to_owned(), value),
            None => params.shift_remove(name),
        };
    }
}

/// Request ids that the script does not use.
pub struct FreshIds {
    taken: HashSet<u64>,
    next: u64,
}

impl FreshIds {
    pub fn beside(steps: &[&Step]) -> Self {
        let messages = steps.iter().filter_map(|step| step.message());
        let ids = messages.flat_map(parts).filter_map(|part| part["id"].as_u64());
        Self { taken: ids.filter(|id| *id >= FIRST_FRESH_ID).collect(), next: FIRST_FRESH_ID }
    }

    /// Gives the request a new id, if it has one.
    pub fn renumber(&mut self, request: &mut Value) {
        while self.taken.contains(&self.next) {
            self.next += 1;
        }
        if let Some(id) = request.get_mut("id") {
            *id = self.next.into();
            self.next += 1;
        }
    }
}
