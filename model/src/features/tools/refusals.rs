//! A tool that refuses what its schema allows.
//!
//! A tool may fail for any reason, and what it says about that is no evidence against it. The
//! evidence is a later call that succeeds, and whose arguments differ from the refused ones in a
//! single place.

use super::schema_boundaries;
use super::schema_boundaries::Boundary;
use crate::tool_schema::ToolSchemas;
use crate::tracker::Reply;
use crate::verdicts::{Breach, Excuse, Subject, Verdicts, Violation, frozen_keys};
use crate::wire::names::INVALID_PARAMS;
use crate::wire::quote;
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};

const TOOL_FAILED: Excuse = Excuse {
    key: "tool-failed",
    reason: "A tool refused or failed a call that fits its schema, as it may for reasons of its own.",
};

frozen_keys! {
    enum Cause {
        OwnResultRejected { tool: String } = "{tool}",
        ParameterRefused { tool: String, path: String } = "{tool} {path}",
        ArgumentsLeftOut = "arguments left out",
    }
}

/// Whether the violation is the refusal of a call that had no `arguments` member.
pub fn lacks_arguments(violation: &Violation) -> bool {
    violation.rule.id == rules::TOOLS_OPTIONAL_REQUIRED.id
        && violation.cause == Cause::ArgumentsLeftOut.to_string()
}

/// Whether the violation says that this tool needs this parameter, which its schema calls optional.
pub fn lacks_parameter(violation: &Violation, tool: &str, parameter: &str) -> bool {
    let cause = || Cause::ParameterRefused { tool: quote(tool), path: parameter.to_owned() };
    violation.rule.id == rules::TOOLS_OPTIONAL_REQUIRED.id && violation.cause == cause().to_string()
}

/// A refusal with one of these asks for any of several parameters.
const ASKS_FOR_ANY: [&str; 8] = [
    "at least one",
    "one of",
    "either",
    "nothing to",
    "no field",
    "no valid field",
    "no change",
    "no update",
];

/// How many of each tool's latest refusals are kept to compare with.
const REFUSALS_KEPT: usize = 64;

/// The valid calls that each tool has refused on one channel.
#[derive(Default)]
pub struct Refusals(BTreeMap<String, VecDeque<Refusal>>);

struct Refusal {
    subject: Subject,
    arguments: Value,
    /// The call had no `arguments` member at all.
    is_bare: bool,
    /// The error's code says that the arguments are to blame.
    is_invalid_params: bool,
    /// What the server said. It is quoted in the summary, and its wording can only excuse.
    text: String,
}

pub fn texts(result: &Value) -> impl Iterator<Item = &str> {
    result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str())
}

fn quoted_text(result: &Value) -> String {
    quote(texts(result).collect::<Vec<_>>().join(" "))
}

/// What the server said, if the call was refused or failed.
pub fn failure(reply: &Reply<'_>) -> Option<String> {
    match (reply.error, reply.result) {
        (Some(error), _) => Some(quote(error["message"].as_str().unwrap_or_default())),
        (_, Some(result)) if result["isError"] == true => Some(quoted_text(result)),
        _ => None,
    }
}

impl Refusals {
    /// For a call that fits the schema, and failed with this text.
    pub fn check_failure(
        &mut self,
        reply: &Reply<'_>,
        (tool, schemas): (&str, &ToolSchemas),
        arguments: &Value,
        text: String,
        out: &mut Verdicts<'_>,
    ) {
        let is_invalid_params = reply.code == Some(INVALID_PARAMS);
        let is_all_declared =
            || !schema_boundaries::has_undeclared_member(&schemas.input.json, arguments);
        let is_retry = ["requestState", "inputResponses"]
            .iter()
            .any(|it| reply.call.params().get(it).is_some());
        if is_invalid_params && !is_retry && schemas.output.is_some() && is_all_declared() {
            let summary = format!(
                "{} answered valid arguments with error -32602, as SDKs do when a tool's own \
                 result fails validation: {text}",
                quote(tool)
            );
            out.broke(
                &rules::TOOLS_OWN_RESULT_REJECTED,
                Breach::new(Cause::OwnResultRejected { tool: quote(tool) }, summary),
            );
        } else {
            out.excuse(TOOL_FAILED);
        }
        // A call in a batch cannot be tried again alone, and may have run into the others.
        if reply.call.message.is_batch() {
            return;
        }
        let kept = self.0.entry(tool.to_owned()).or_default();
        if kept.len() == REFUSALS_KEPT {
            kept.pop_front();
        }
        let (subject, arguments, is_bare) = (out.subject(), arguments.clone(), is_bare(reply));
        kept.push_back(Refusal { subject, arguments, is_bare, is_invalid_params, text });
    }

    /// For a call that fits the schema, and succeeded.
    pub fn check_success(
        &mut self,
        reply: &Reply<'_>,
        (tool, schemas): (&str, &ToolSchemas),
        arguments: &Value,
        out: &mut Verdicts<'_>,
    ) {
        let schema = &schemas.input.json;
        out.held(&rules::TOOLS_OWN_RESULT_REJECTED);
        schema_boundaries::visit(schema, arguments, &mut |_, boundary| {
            out.held(rule_for(boundary))
        });
        if let Some(kept) = self.0.get_mut(tool) {
            // A reply that says just what a refusal said is that failure again, without `isError`.
            let said = reply.result.map(quoted_text);
            if kept
                .iter()
                .any(|refusal| !refusal.text.is_empty() && Some(&refusal.text) == said.as_ref())
            {
                return;
            }
            // A tool that also refused empty arguments failed for another reason.
            let mut same = kept.iter().filter(|refusal| refusal.arguments == *arguments);
            if let Some(last) = same.clone().next_back()
                && !is_bare(reply)
                && same.all(|refusal| refusal.is_bare)
            {
                last.blame_missing_arguments(tool, &mut out.about(last.subject));
            }
            kept.retain(|refusal| refusal.arguments != *arguments);
            // A call without `arguments` may have been refused for that alone.
            for refusal in kept.iter().filter(|refusal| !refusal.is_bare) {
                refusal.compare(tool, schema, arguments, &mut out.about(refusal.subject));
            }
        }
        // What the other tools refused may work now that the state is different.
        if self.0.keys().any(|other| other != tool) && reply.is_write() {
            self.0.retain(|other, _| other == tool);
        }
    }
}

fn is_bare(reply: &Reply<'_>) -> bool {
    reply.call.params().get("arguments").is_none()
}

fn rule_for(boundary: Boundary<'_>) -> &'static Rule {
    match boundary {
        Boundary::Absent => &rules::TOOLS_OPTIONAL_REQUIRED,
        _ => &rules::TOOLS_VALID_REFUSED,
    }
}

impl Refusal {
    /// The arguments were to blame after all.
    fn clear_own_result(&self, out: &mut Verdicts<'_>) {
        let own_result = rules::TOOLS_OWN_RESULT_REJECTED.id;
        out.retract(|it| it.rule.id == own_result && it.exchange == self.subject.exchange);
    }

    fn blame_missing_arguments(&self, tool: &str, out: &mut Verdicts<'_>) {
        self.clear_own_result(out);
        let summary = format!(
            "{} failed without `arguments`, which a call may leave out, and succeeded with \
             empty ones: {}",
            quote(tool),
            self.text
        );
        out.broke(&rules::TOOLS_OPTIONAL_REQUIRED, Breach::new(Cause::ArgumentsLeftOut, summary));
    }

    fn compare(&self, tool: &str, schema: &Value, accepted: &Value, out: &mut Verdicts<'_>) {
        // An empty pointer says that several arguments differ, so no one of them can be blamed.
        let difference = sole_difference(&self.arguments, accepted);
        let Some(pointer) = difference.filter(|pointer| !pointer.is_empty()) else {
            return;
        };
        let instead = accepted.pointer(&pointer);
        schema_boundaries::visit(schema, &self.arguments, &mut |place, boundary| {
            if place.pointer != pointer || !self.is_explained_by(boundary, instead) {
                return;
            }
            self.clear_own_result(out);
            if matches!(boundary, Boundary::Absent) && self.offers_an_alternative(schema, &pointer)
            {
                return;
            }
            let path = place.names.join(".");
            let what = match (boundary.value(), instead) {
                (None, _) => format!("needs {}, which its schema calls optional", quote(&path)),
                (Some(value), instead) => format!(
                    "refused {} for {}, which its schema allows, and accepted {}",
                    quote(value),
                    quote(&path),
                    instead.map_or("the call without it".to_owned(), quote)
                ),
            };
            let summary = format!("{} {what}: {}", quote(tool), self.text);
            out.broke(
                rule_for(boundary),
                Breach::new(Cause::ParameterRefused { tool: quote(tool), path }, summary),
            );
        });
    }

    /// Whether the refusal would settle for another parameter, as "ip or cidr is required" and "no
    /// fields to update" do. Each of them is then rightly optional.
    fn offers_an_alternative(&self, schema: &Value, pointer: &str) -> bool {
        let text = self.text.to_lowercase();
        let words = Vec::from_iter(text.split(|it: char| !it.is_alphanumeric() && it != '_'));
        let takes_any = ASKS_FOR_ANY.iter().any(|it| text.contains(it));
        let is_named = |name: &str| words.contains(&name.to_lowercase().as_str());
        let mut has_alternative = false;
        schema_boundaries::visit(schema, &self.arguments, &mut |place, boundary| {
            has_alternative |= matches!(boundary, Boundary::Absent)
                && place.pointer != pointer
                && (takes_any || place.names.last().is_some_and(|name| is_named(name)));
        });
        has_alternative
    }

    /// Whether this boundary is why the call was refused, given that it succeeds with `instead` there.
    /// Another name, id or mode may fail on its merits, so without -32602 the two must be very alike.
    fn is_explained_by(&self, boundary: Boundary<'_>, instead: Option<&Value>) -> bool {
        let size = |value: &Value| value.as_f64().or(value.as_array().map(|it| it.len() as f64));
        match boundary {
            Boundary::Absent => true,
            _ if self.is_invalid_params => true,
            Boundary::Default(_) => instead.is_none(),
            Boundary::Limit(value) => size(value)
                .zip(instead.and_then(size))
                .is_some_and(|(refused, accepted)| (refused - accepted).abs() <= 1.0),
            Boundary::Choice(_) => false,
        }
    }
}

/// The JSON pointer of the smallest value that holds every difference. None if the two are equal.
fn sole_difference(one: &Value, other: &Value) -> Option<String> {
    let keys: Vec<String> = match (one, other) {
        _ if one == other => return None,
        (Value::Object(ones), Value::Object(others)) => {
            let added = others.keys().filter(|key| !ones.contains_key(*key));
            let differing = ones.keys().filter(|key| ones.get(*key) != others.get(*key));
            differing.chain(added).take(2).map(|key| schema_boundaries::pointer_step(key)).collect()
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => (0..ones.len())
            .filter(|at| ones[*at] != others[*at])
            .take(2)
            .map(|at| format!("/{at}"))
            .collect(),
        _ => Vec::new(),
    };
    let [step] = keys.as_slice() else {
        return Some(String::new());
    };
    let below = one.pointer(step).zip(other.pointer(step));
    Some(format!("{step}{}", below.and_then(|(a, b)| sole_difference(a, b)).unwrap_or_default()))
}
