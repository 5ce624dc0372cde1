//! A tool that refuses what its schema allows. The evidence is its own error text.

use super::corners::{self, Corner, Place};
use super::reply::Reply;
use crate::names::INVALID_PARAMS;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::rules;
use serde_json::Value;

const OWN_RESULT: [&str; 5] = [
    "output validation",
    "invalid tools/call result",
    "invalid result",
    "output schema",
    "structured content",
];
const ABSENT: [&str; 2] = ["required", "missing"];
const INVALID: [&str; 7] =
    ["invalid", "must be", "validation", "out of range", "not allowed", "unsupported", "unknown"];
const LENGTH: [&str; 4] = ["length", "too few", "at least", "at most"];
const TOO_LONG_OR_SHORT: [&str; 2] = ["too long", "too short"];

/// How a tool turned a call down.
pub struct Refusal {
    text: String,
    lower_case: String,
    is_invalid_params: bool,
}

pub fn texts(result: &Value) -> impl Iterator<Item = &str> {
    result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str())
}

impl Refusal {
    pub fn of(reply: &Reply<'_>) -> Option<Self> {
        let text = match (reply.error, reply.result) {
            (Some(error), _) => error["message"].as_str().unwrap_or_default().to_owned(),
            (_, Some(result)) if result["isError"] == true => {
                texts(result).collect::<Vec<_>>().join(" ")
            }
            _ => return None,
        };
        let is_invalid_params = reply.code() == Some(INVALID_PARAMS);
        Some(Self { lower_case: text.to_lowercase(), text, is_invalid_params })
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.lower_case.contains(phrase))
    }

    fn names(&self, place: &Place<'_>) -> bool {
        let mut words = self.text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        words.any(|word| place.path.last() == Some(&word))
    }

    fn blames(&self, place: &Place<'_>, corner: Corner<'_>, arguments: &Value) -> bool {
        let is_named = self.names(place);
        let is_missed = is_named && self.says(&ABSENT);
        let is_invalid = self.is_invalid_params || self.says(&INVALID);
        match corner {
            // It may speak of a namesake at another depth.
            Corner::Absent => {
                is_missed && !place.path.last().is_some_and(|name| has_member(arguments, name))
            }
            _ if !is_named && !place.is_alone => false,
            Corner::Named(_) => is_missed || is_invalid,
            Corner::Length(value) => {
                let is_empty = value == "" || value.as_array().is_some_and(Vec::is_empty);
                let is_plain = self.says(&TOO_LONG_OR_SHORT) || (is_empty && self.says(&["empty"]));
                (is_plain && (is_named || is_invalid)) || (is_invalid && self.says(&LENGTH))
            }
        }
    }
}

fn has_member(value: &Value, name: &str) -> bool {
    match value {
        Value::Object(members) => {
            members.iter().any(|(key, it)| key == name || has_member(it, name))
        }
        Value::Array(items) => items.iter().any(|item| has_member(item, name)),
        _ => false,
    }
}

/// For a call whose arguments fit the schema.
pub fn judge(
    tool: &str,
    schema: &Value,
    arguments: Option<&Value>,
    refusal: Option<&Refusal>,
    out: &mut Verdicts,
) {
    let breach = |parameter: &str, what: String, refusal: &Refusal| {
        Breach::new(
            format!("{} {parameter}", quote(tool)).trim_end(),
            format!("{} {what}: {}", quote(tool), quote(&refusal.text)),
        )
    };
    let own_result = refusal.filter(|refusal| refusal.says(&OWN_RESULT));
    out.check(
        &rules::TOOLS_OWN_RESULT_REJECTED,
        own_result.map(|refusal| breach("", "rejected its own result".into(), refusal)),
    );
    let (Some(arguments), None) = (arguments, own_result) else {
        return;
    };
    corners::visit(schema, arguments, &mut |place, corner| {
        let rule = match corner {
            Corner::Absent => &rules::TOOLS_OPTIONAL_REQUIRED,
            _ => &rules::TOOLS_VALID_REFUSED,
        };
        let blaming = refusal.filter(|refusal| refusal.blames(place, corner, arguments));
        let describe = |refusal| {
            let path = place.path.join(".");
            let what = match corner {
                Corner::Absent => {
                    format!("needs {}, which its schema calls optional", quote(&path))
                }
                Corner::Named(value) | Corner::Length(value) => {
                    format!(
                        "refused {} for {}, which its schema allows",
                        quote(value),
                        quote(&path)
                    )
                }
            };
            breach(&path, what, refusal)
        };
        out.check(rule, blaming.map(describe));
    });
}
