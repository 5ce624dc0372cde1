//! Every statement is accounted for, and every rule has a source.

use crate::index::{Index, Statement, adopted_level};
use mcp_lockstep_spec::coverage::Group;
use mcp_lockstep_spec::errata::Erratum;
use mcp_lockstep_spec::{Binds, Citation, Level, Rule};
use std::collections::BTreeSet;

pub fn problems(
    index: &Index,
    rules: &[&Rule],
    set_aside: &[Group],
    errata: &[Erratum],
) -> Vec<String> {
    let mut problems = statement_problems(index, rules, set_aside);
    for rule in rules {
        let found = rule_problems(index, rule).into_iter();
        problems.extend(found.map(|problem| format!("{}: {problem}", rule.id)));
    }
    for erratum in errata {
        let found = missing_sections(index, erratum.citations);
        problems.extend(found.map(|problem| format!("erratum of {}: {problem}", erratum.rule.id)));
    }
    problems
}

fn statement_problems(index: &Index, rules: &[&Rule], set_aside: &[Group]) -> Vec<String> {
    let mut problems = Vec::new();
    let mut accounted: BTreeSet<&str> =
        rules.iter().flat_map(|rule| rule.claims).copied().collect();
    for id in set_aside.iter().flat_map(|group| group.statements) {
        if !accounted.insert(id) {
            problems.push(format!("statement {id} is set aside, but already accounted for"));
        }
    }
    let mut known = BTreeSet::new();
    for Statement { id, url, .. } in &index.statements {
        if known.insert(id.as_str()) && !accounted.contains(id.as_str()) {
            problems.push(format!("statement {id} is unaccounted for: {url}"));
        }
    }
    let unknown = accounted.difference(&known);
    problems.extend(unknown.map(|id| format!("statement {id} does not exist")));
    problems
}

fn rule_problems(index: &Index, rule: &Rule) -> Vec<String> {
    let mut problems: Vec<_> = missing_sections(index, rule.citations).collect();
    if rule.citations.is_empty() {
        problems.push("cites nothing".into());
    }
    if matches!(rule.level, Level::Must | Level::Should) {
        if !matches!(rule.binds, Binds::Server | Binds::Both) {
            problems.push("its source does not bind the server".into());
        }
        let level = rule.level.as_str();
        let unbacked = rule.citations.iter().filter(|it| !is_backed(index, rule, it));
        problems.extend(unbacked.map(|it| format!("no `{level}` source at {}", it.url)));
    }
    problems
}

fn missing_sections(index: &Index, citations: &[Citation]) -> impl Iterator<Item = String> {
    let missing = citations.iter().filter(|it| !index.has_section(it));
    missing.map(|it| format!("no such section: {}", it.url))
}

/// Whether the cited section itself, or the revision's schema, is as strong as the rule.
fn is_backed(index: &Index, rule: &Rule, citation: &Citation) -> bool {
    let claimed = index.statements.iter().filter(|statement| {
        statement.url == citation.url && rule.claims.contains(&statement.id.as_str())
    });
    let mut levels = claimed.map(|it| it.level).chain(adopted_level(citation));
    levels.any(|level| level <= rule.level)
        || rule.schema.is_some_and(|name| index.defines(citation.revision, name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcp_lockstep_spec::Revision;
    use mcp_lockstep_spec::coverage::Reason;

    const STATEMENTS: &str = "id\tlevel\trevision\tpage\tanchor\n\
        strong\tmust\t2025-06-18\tbasic/index\tone\n\
        weak\tshould\t2025-06-18\tbasic/index\tone\n";
    const SECTIONS: &str = "revision\tpage\tanchor\n\
        2025-06-18\tbasic/index\tone\n\
        2025-06-18\tbasic/index\ttwo\n";
    const BASE: &str = "https://modelcontextprotocol.io/specification/2025-06-18/basic";

    fn rule(anchor: &str, claims: &'static [&'static str]) -> Rule {
        let citation =
            Citation { revision: Revision::V2025_06_18, url: format!("{BASE}#{anchor}").leak() };
        Rule {
            id: "a.rule",
            level: Level::Must,
            text: "",
            why: "",
            binds: Binds::Server,
            transports: &[],
            citations: vec![citation].leak(),
            claims,
            schema: None,
            sdks: &[],
        }
    }

    fn audit(rule: Rule, reason: Reason, statements: &'static [&'static str]) -> Vec<String> {
        let definitions = [(Revision::V2025_06_18, "Result".to_owned())].into();
        let index = Index::parse(STATEMENTS, SECTIONS, definitions).unwrap();
        problems(&index, &[&rule], &[Group { reason, note: "", statements }], &[])
    }

    #[test]
    fn sound_data_passes() {
        assert_eq!(audit(rule("one", &["strong"]), Reason::OtherParty, &["weak"]), [""; 0]);
    }

    #[test]
    fn an_unaccounted_statement_fails() {
        let found = audit(rule("one", &["strong"]), Reason::OtherParty, &[]);
        assert_eq!(found, [format!("statement weak is unaccounted for: {BASE}#one")]);
    }

    #[test]
    fn unknown_and_doubly_accounted_statements_are_both_reported() {
        let found = audit(rule("one", &["strong", "weak"]), Reason::Unobservable, &["weak", "odd"]);
        let expected = [
            "statement weak is set aside, but already accounted for",
            "statement odd does not exist",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_missing_section_fails() {
        let advice = Rule { level: Level::Advice, ..rule("three", &["strong"]) };
        let found = audit(advice, Reason::OtherParty, &["weak"]);
        assert_eq!(found, [format!("a.rule: no such section: {BASE}#three")]);
    }

    #[test]
    fn a_must_needs_a_must_in_the_section_that_it_cites() {
        let too_weak = audit(rule("one", &["weak"]), Reason::OtherParty, &["strong"]);
        assert_eq!(too_weak, [format!("a.rule: no `must` source at {BASE}#one")]);
        let elsewhere = audit(rule("two", &["strong"]), Reason::OtherParty, &["weak"]);
        assert_eq!(elsewhere, [format!("a.rule: no `must` source at {BASE}#two")]);
    }

    #[test]
    fn a_schema_definition_is_a_source_only_if_it_exists() {
        let with = |name| {
            let rule = Rule { schema: Some(name), ..rule("two", &[]) };
            audit(rule, Reason::OtherParty, &["strong", "weak"]).len()
        };
        assert_eq!((with("Result"), with("Nothing")), (0, 1));
    }
}
