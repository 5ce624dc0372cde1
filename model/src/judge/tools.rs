//! Tool definitions.

use super::naming;
use super::reply::{INEXACT, Reply};
use crate::channel::Channel;
use crate::client::mirror::{self, ANNOTATION};
use crate::facts::MOST_ITEMS;
use crate::tool_schema::{ToolSchemas, digest};
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Excuse, subschemas};
use mcp_lockstep_spec::rules;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

const MAX_NAME_LENGTH: usize = 128;

const TOO_MANY_TOOLS: Excuse = Excuse {
    key: "too-many-schemas",
    reason: "The validity of tools' schemas is checked only for the first 10,000 tools.",
};
const REORDERED_AFTER_CHANGE: Excuse = Excuse {
    key: "reordered-after-change",
    reason: "The tools came in another order after the server had announced a change.",
};

pub fn judge_page(reply: &Reply<'_>, page: &Value, channel: &mut Channel, out: &mut Verdicts) {
    let (Some(tools), Some(revision)) = (page.as_array(), reply.call.revision) else {
        return;
    };
    let memory = &mut channel.memory;
    let page_digest = digest(page);
    if !memory.tool_pages.insert(page_digest) {
        return out.held(&rules::TOOLS_STABLE_ORDER);
    }
    let names: Vec<String> =
        tools.iter().filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect();
    judge_names(&names, out);
    let members = digest(&json!(BTreeSet::from_iter(&names)));
    let order = digest(&json!(names));
    let earlier_order = memory.tool_orders.insert((members, names.len()), order);
    match earlier_order {
        Some(earlier) if earlier != order && memory.lists_changed => {
            out.excuse(REORDERED_AFTER_CHANGE)
        }
        Some(earlier) if earlier != order => out.broke(
            &rules::TOOLS_STABLE_ORDER,
            Breach::new("reordered", "tools/list returned the same tools in another order"),
        ),
        _ => {}
    }
    naming::judge(tools, out);
    if !reply.is_exact {
        return out.leave_unverified(&rules::TOOLS_INPUT_SCHEMA, INEXACT);
    }
    for tool in tools {
        let Some(name) = tool["name"].as_str() else {
            continue;
        };
        if revision.is_modern() {
            judge_annotations(name, &tool["inputSchema"], out);
        }
        if memory.tools.len() >= MOST_ITEMS && !memory.tools.contains_key(name) {
            out.leave_unverified(&rules::TOOLS_INPUT_SCHEMA, TOO_MANY_TOOLS);
            continue;
        }
        let schemas = ToolSchemas::of(tool, revision);
        judge_schemas(name, &schemas, out);
        memory.tools.insert(name.to_owned(), Some(Arc::new(schemas)));
    }
}

fn judge_names(names: &[String], out: &mut Verdicts) {
    let mut seen = HashSet::new();
    for name in names {
        let problem = if !(1..=MAX_NAME_LENGTH).contains(&name.chars().count()) {
            Some("is empty or too long")
        } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            Some("has a character outside A-Z, a-z, 0-9, _, - and .")
        } else {
            (!seen.insert(name)).then_some("is listed twice")
        };
        let shown = || quote(format_args!("{name:?}"));
        out.check(
            &rules::TOOLS_NAME,
            problem.map(|problem| {
                Breach::new(problem, format!("the tool name {} {problem}", shown()))
                    .concerning("tool", name)
            }),
        );
    }
}

fn judge_schemas(name: &str, schemas: &ToolSchemas, out: &mut Verdicts) {
    let both = [("inputSchema", Some(&schemas.input)), ("outputSchema", schemas.output.as_ref())];
    for (member, schema) in both {
        let Some(schema) = schema.filter(|schema| schema.json.is_object()) else {
            continue;
        };
        let defect = schema.defect();
        out.check(
            &rules::TOOLS_INPUT_SCHEMA,
            defect.map(|defect| {
                Breach::new(
                    member,
                    format!("the {member} of {} is no valid JSON Schema: {defect}", quote(name)),
                )
                .concerning("tool", name)
            }),
        );
        let is_reported =
            defect.is_some() && out.revision_for(&rules::TOOLS_INPUT_SCHEMA).is_some();
        if let (false, Err(why)) = (is_reported, schema.validator()) {
            out.skip(format!(
                "Values are not checked against the {member} of {}: {why}.",
                quote(name)
            ));
        }
    }
}

fn judge_annotations(tool: &str, schema: &Value, out: &mut Verdicts) {
    let reachable = mirror::parameters(schema);
    let total = subschemas::count_keyword(schema, ANNOTATION);
    if total == 0 {
        return;
    }
    let is_token = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&b))
    };
    let is_unfit = |types: &Value| {
        let types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
        types.iter().any(|kind| matches!(kind.as_str(), Some("number" | "array" | "object")))
    };
    let mut seen = HashSet::new();
    let problem = reachable.iter().find_map(|mirrored| match mirrored.name.as_str() {
        Some(name) if is_token(name) && !seen.insert(name.to_ascii_lowercase()) => {
            Some("repeats a header name")
        }
        Some(name) if is_token(name) => {
            is_unfit(&mirrored.schema["type"]).then_some("is on a type that no header can carry")
        }
        _ => Some("is no valid header name"),
    });
    let problem =
        problem.or((total > reachable.len()).then_some("is not reached through properties alone"));
    out.check(
        &rules::TOOLS_HEADER_ANNOTATION,
        problem.map(|problem| {
            Breach::new(problem, format!("an {ANNOTATION} of {} {problem}", quote(tool)))
                .concerning("tool", tool)
        }),
    );
}
