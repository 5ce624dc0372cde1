//! The tools' names, order and schemas, as the server lists them.

use super::{parameter_names, portability};
use crate::subschemas;
use crate::tool_schema::{self, ToolSchemas};
use crate::tracker::{INEXACT, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::mirrored_headers::{self, ANNOTATION};
use crate::wire::{MOST_ITEMS, quote};
use fnv::{FnvBuildHasher, FnvHashMap, FnvHashSet};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};
use std::hash::BuildHasher;

const MAX_NAME_LENGTH: usize = 128;

const TOO_MANY_TOOLS: Excuse = Excuse {
    key: "too-many-schemas",
    reason: "The validity of tools' schemas is checked only for the first 10,000 tools.",
};
const REORDERED_AFTER_CHANGE: Excuse = Excuse {
    key: "reordered-after-change",
    reason: "The tools came in another order after the server had announced a change.",
};

frozen_keys! {
    enum Cause {
        Reordered = "reordered",
        NameLength = "is empty or too long",
        NameCharacters = "has a character outside A-Z, a-z, 0-9, _, - and .",
        NameRepeated = "is listed twice",
        HeaderRepeated = "repeats a header name",
        HeaderType = "is on a type that no header can carry",
        HeaderName = "is no valid header name",
        HeaderUnreachable = "is not reached through properties alone",
        InvalidSchema { member: &'static str } = "{member}",
    }
}

/// What one channel has listed.
#[derive(Default)]
pub struct Definitions {
    /// By the tool's name; none for a tool that was called and is not listed.
    schemas: FnvHashMap<String, Option<ToolSchemas>>,
    /// Digests of the pages that have been checked.
    pages: FnvHashSet<u64>,
    /// A digest of the order of each page's names, by a digest of their set and their number.
    orders: FnvHashMap<(u64, usize), u64>,
}

impl Definitions {
    pub fn forget_schemas(&mut self) {
        self.schemas.clear();
    }

    /// As this channel listed them, or else as the probe found them if nothing has changed since.
    pub fn schemas_of(&mut self, name: &str, reply: &Reply<'_>) -> Option<&ToolSchemas> {
        if !self.schemas.contains_key(name) {
            let offer = reply.offer.filter(|_| !reply.channel.listings.have_changed())?;
            let probed = offer.tool(name).zip(reply.call.revision);
            self.schemas.insert(
                name.to_owned(),
                probed.map(|(tool, revision)| ToolSchemas::of(tool, revision)),
            );
        }
        self.schemas[name].as_ref()
    }

    pub fn check_page(&mut self, reply: &Reply<'_>, page: &Value, out: &mut Verdicts<'_>) {
        let (Some(tools), Some(revision)) = (page.as_array(), reply.call.revision) else {
            return;
        };
        if !self.pages.insert(tool_schema::digest(page)) {
            return out.held(&rules::TOOLS_STABLE_ORDER);
        }
        let names: Vec<&str> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
        check_names(&names, out);
        self.check_order(&names, reply, out);
        parameter_names::check(tools, out);
        if !reply.is_exact {
            return out.leave_unverified(&rules::TOOLS_INPUT_SCHEMA, INEXACT);
        }
        for tool in tools {
            let Some(name) = tool["name"].as_str() else {
                continue;
            };
            portability::check(name, &tool["inputSchema"], out);
            if revision.is_modern() {
                check_annotations(name, &tool["inputSchema"], out);
            }
            if self.schemas.len() >= MOST_ITEMS && !self.schemas.contains_key(name) {
                out.leave_unverified(&rules::TOOLS_INPUT_SCHEMA, TOO_MANY_TOOLS);
                continue;
            }
            let schemas = ToolSchemas::of(tool, revision);
            check_schemas(name, &schemas, out);
            self.schemas.insert(name.to_owned(), Some(schemas));
        }
    }

    fn check_order(&mut self, names: &[&str], reply: &Reply<'_>, out: &mut Verdicts<'_>) {
        let digests = FnvBuildHasher::default();
        let (set, order) = (digests.hash_one(BTreeSet::from_iter(names)), digests.hash_one(names));
        if self.orders.insert((set, names.len()), order).is_none_or(|earlier| earlier == order) {
            return;
        }
        if reply.channel.listings.have_changed() {
            return out.excuse(REORDERED_AFTER_CHANGE);
        }
        let summary = "tools/list returned the same tools in another order";
        out.broke(&rules::TOOLS_STABLE_ORDER, Breach::new(Cause::Reordered, summary));
    }
}

fn check_names(names: &[&str], out: &mut Verdicts<'_>) {
    let mut seen = HashSet::new();
    for name in names {
        let problem = if !(1..=MAX_NAME_LENGTH).contains(&name.chars().count()) {
            Some((Cause::NameLength, "is empty or too long"))
        } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            Some((Cause::NameCharacters, "has a character outside A-Z, a-z, 0-9, _, - and ."))
        } else {
            (!seen.insert(name)).then_some((Cause::NameRepeated, "is listed twice"))
        };
        let shown = || quote(format_args!("{name:?}"));
        out.check(
            &rules::TOOLS_NAME,
            problem.map(|(cause, problem)| {
                Breach::new(cause, format!("the tool name {} {problem}", shown()))
                    .concerning("tool", name)
            }),
        );
    }
}

fn check_schemas(name: &str, schemas: &ToolSchemas, out: &mut Verdicts<'_>) {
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
                    Cause::InvalidSchema { member },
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

fn check_annotations(tool: &str, schema: &Value, out: &mut Verdicts<'_>) {
    let total = subschemas::count_keyword(schema, ANNOTATION);
    if total == 0 {
        return;
    }
    let reachable = mirrored_headers::parameters(schema);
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
            Some((Cause::HeaderRepeated, "repeats a header name"))
        }
        Some(name) if is_token(name) => is_unfit(&mirrored.schema["type"])
            .then_some((Cause::HeaderType, "is on a type that no header can carry")),
        _ => Some((Cause::HeaderName, "is no valid header name")),
    });
    let problem = problem.or((total > reachable.len())
        .then_some((Cause::HeaderUnreachable, "is not reached through properties alone")));
    out.check(
        &rules::TOOLS_HEADER_ANNOTATION,
        problem.map(|(cause, problem)| {
            Breach::new(cause, format!("an {ANNOTATION} of {} {problem}", quote(tool)))
                .concerning("tool", tool)
        }),
    );
}
