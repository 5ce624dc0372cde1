//! What the report says of the tools: how the calls of each went, and which needed another's values.

use crate::secrets::Secrets;
use mcp_lockstep_core::finding::{LinkRow, ToolRow};
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::report::text::clip;
use mcp_lockstep_model::{Facts, ToolUse};
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_ERROR: usize = 160;

pub fn rows(facts: &Facts, used: &BTreeMap<String, ToolUse>, secrets: &Secrets) -> Vec<ToolRow> {
    let listed = facts.offers.values().flat_map(|offer| offer.tools.iter());
    let names: BTreeSet<_> = listed.filter_map(|tool| tool["name"].as_str()).collect();
    let row = |name: &str| {
        let (none, used) = (ToolUse::default(), used.get(name));
        let used = used.unwrap_or(&none);
        ToolRow {
            name: secrets.redact(name),
            calls: used.calls,
            succeeded: used.succeeded,
            commonest_error: used
                .commonest_error()
                .map(|it| clip(&secrets.redact(it), LONGEST_ERROR).into_owned()),
        }
    };
    names.into_iter().map(row).collect()
}

pub fn links(links: &Links, secrets: &Secrets) -> Vec<LinkRow> {
    let mut rows = links.rows();
    for row in &mut rows {
        for text in [&mut row.from, &mut row.value, &mut row.to, &mut row.parameter] {
            *text = secrets.redact(text);
        }
    }
    rows
}
