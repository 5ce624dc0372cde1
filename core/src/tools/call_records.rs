//! Recognises where a server reports on the calls that it has had, as an audit log does.
//!
//! Such a report changes with each call, however harmless. In its replies it looks just like a store
//! that a tool adds to, so only its name or its description can tell the two apart.

use super::call::Call;
use super::names;

/// In the name of a tool, a resource, a file or a member.
const IN_A_NAME: [&str; 21] = [
    "audit",
    "log",
    "trail",
    "trace",
    "history",
    "activity",
    "timeline",
    "usage",
    "metric",
    "analytic",
    "telemetry",
    "diagnostic",
    "access",
    "accessed",
    "viewed",
    "visited",
    "last",
    "recent",
    "recently",
    "popular",
    "trending",
];
/// In the first sentence of a description. Later ones often mention such things in passing.
const IN_A_DESCRIPTION: [&str; 12] = [
    "audit",
    "log",
    "activity",
    "usage",
    "metric",
    "telemetry",
    "accessed",
    "viewed",
    "call",
    "called",
    "served",
    "often",
];

pub fn is_named_for_one(name: &str) -> bool {
    names::has_any(&names::stems(name), &IN_A_NAME)
}

/// Whether the tool or the resource that this call reads is named or described as such a report.
pub fn is_read_by(read: &Call<'_>) -> bool {
    let Some(tool) = &read.tool else {
        return read.request["params"]["uri"].as_str().is_some_and(is_named_for_one);
    };
    let description = tool.json["description"].as_str().unwrap_or_default();
    let first_sentence = description.trim_start().split(['.', '\n']).next().unwrap_or_default();
    is_named_for_one(tool.name) || names::has_any(&names::stems(first_sentence), &IN_A_DESCRIPTION)
}
