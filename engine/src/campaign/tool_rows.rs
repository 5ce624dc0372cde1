//! The report's row for each tool: how often it was called, and how that went.

use crate::secrets::Secrets;
use mcp_lockstep_core::finding::ToolRow;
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
