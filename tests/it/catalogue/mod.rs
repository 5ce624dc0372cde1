//! Writes docs/rules.md and docs/coverage.md from the catalogue, and checks that they are current.

use crate::support::repository;
use mcp_lockstep_spec::coverage::{self, Group};
use mcp_lockstep_spec::errata::{self, Erratum};
use mcp_lockstep_spec::{Citation, Rule, Transport, rules};
use std::{env, fs};

const UPDATE: &str = "UPDATE_DOCS=1 cargo test --test it catalogue";

#[test]
fn the_page_of_rules_is_current() {
    let topics = rules::ALL.chunk_by(|a, b| topic(a) == topic(b));
    let tables = topics.map(|rules| {
        let heads = ["Rule", "Level", "What the server owes", "Revisions", "Transports"];
        let rows = table(heads, rules.iter().copied().map(rule_row));
        format!("## {}\n\n{rows}", topic(rules[0]))
    });
    keep_current("docs/rules.md", &Vec::from_iter(tables).join("\n"));
}

#[test]
fn the_page_of_coverage_is_current() {
    let text = format!(
        "## Statements\n\n{}\n\n### Set aside\n\n{}\n## Errata\n\n{}",
        coverage::summary(),
        table(["Statements", "Reason", "Detail"], coverage::SET_ASIDE.iter().map(group_row)),
        table(["Rule", "Allowed", "Why", "Revisions"], errata::ALL.iter().map(erratum_row)),
    );
    keep_current("docs/coverage.md", &text);
}

/// What stands above the marker is written by hand.
fn keep_current(page: &str, generated: &str) {
    let marker = format!("<!-- Below this line: {UPDATE} -->\n\n");
    let text = fs::read_to_string(repository(page)).unwrap();
    let (written, present) = text.split_once(&marker).expect("the page has the marker");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(repository(page), format!("{written}{marker}{generated}")).unwrap();
    } else {
        assert!(present == generated, "{page} is out of date: run {UPDATE}");
    }
}

fn topic(rule: &Rule) -> &'static str {
    rule.id.split('.').next().unwrap()
}

fn rule_row(rule: &Rule) -> [String; 5] {
    let transports = match rule.transports {
        [_, _, _] => "all".to_owned(),
        some => Vec::from_iter(some.iter().copied().map(Transport::label)).join(", "),
    };
    [
        format!("`{}`", rule.id),
        rule.level.as_str().into(),
        rule.text.into(),
        span(rule.citations),
        transports,
    ]
}

fn group_row(group: &Group) -> [String; 3] {
    [group.statements.len().to_string(), group.reason.describe().into(), group.note.into()]
}

fn erratum_row(erratum: &Erratum) -> [String; 4] {
    [
        format!("`{}`", erratum.rule.id),
        erratum.cause.into(),
        erratum.reason.into(),
        span(erratum.citations),
    ]
}

fn span(citations: &[Citation]) -> String {
    let link = |cited: &Citation| format!("[{}]({})", cited.revision, cited.url);
    match citations {
        [first, .., last] => format!("{} to {}", first.revision, link(last)),
        _ => citations.iter().map(link).collect(),
    }
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let top = [heads, ["---"; N]].map(|row| row.map(String::from));
    let lines = top.into_iter().chain(rows);
    lines.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}
