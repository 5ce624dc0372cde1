//! The sections, statements and schema definitions that a rule can point to.

use crate::Fallible;
use mcp_lockstep_spec::{Citation, Level, Revision};
use std::collections::BTreeSet;

/// The sections of adopted standards that rules cite, with the strongest duty in each.
const ADOPTED: [(&str, Level); 5] = [
    ("https://www.jsonrpc.org/specification#notification", Level::Must),
    ("https://www.jsonrpc.org/specification#response_object", Level::Must),
    ("https://www.jsonrpc.org/specification#error_object", Level::Must),
    ("https://www.rfc-editor.org/rfc/rfc6750#section-3", Level::Must),
    ("https://www.rfc-editor.org/rfc/rfc8414#section-3.3", Level::Must),
];

/// The tasks extension, and those of its sections that rules cite, with the strongest duty in each.
const TASKS: &str = "https://github.com/modelcontextprotocol/ext-tasks/blob/e4345978be1f/specification/draft/tasks.md#";
const TASKS_SECTIONS: [(&str, Level); 8] = [
    ("capability-negotiation", Level::Must),
    ("task-status", Level::Must),
    ("task-creation", Level::Must),
    ("task-polling", Level::Must),
    ("task-update-requests", Level::Must),
    ("protocol-errors", Level::Must),
    ("task-execution-errors", Level::Must),
    ("security-considerations", Level::Must),
];

const SCHEMA_SOURCES: &str =
    "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/schema";

/// One place where a statement occurs.
pub struct Statement {
    pub id: String,
    pub level: Level,
    pub url: String,
}

pub struct Index {
    pub statements: Vec<Statement>,
    sections: BTreeSet<String>,
    definitions: BTreeSet<(Revision, String)>,
}

impl Index {
    pub fn parse(
        statements: &str,
        sections: &str,
        definitions: BTreeSet<(Revision, String)>,
    ) -> Fallible<Self> {
        let statements = rows(statements).map(|row| match row[..] {
            [id, level, revision, page, anchor, ..] => Ok(Statement {
                id: id.to_owned(),
                level: parse_level(level)?,
                url: url(revision, page, anchor)?,
            }),
            _ => Err(format!("statements.tsv: short row {row:?}").into()),
        });
        let sections = rows(sections).map(|row| match row[..] {
            [revision, page, anchor] => url(revision, page, anchor),
            _ => Err(format!("sections.tsv: bad row {row:?}").into()),
        });
        Ok(Self {
            statements: statements.collect::<Fallible<_>>()?,
            sections: sections.collect::<Fallible<_>>()?,
            definitions,
        })
    }

    pub fn has_section(&self, citation: &Citation) -> bool {
        self.sections.contains(citation.url)
            || adopted_level(citation).is_some()
            || self.is_in_schema(citation)
    }

    /// The index leaves out the schema's reference page, which has a section for each definition.
    /// Before 2025-06-18 there is no such page, and the schema's source is cited.
    fn is_in_schema(&self, citation: &Citation) -> bool {
        let section = |(revision, name): &(Revision, String)| {
            format!("{}#{}", revision.url("schema"), name.to_lowercase())
        };
        citation.url == format!("{SCHEMA_SOURCES}/{}/schema.ts", citation.revision)
            || self.definitions.iter().any(|definition| section(definition) == citation.url)
    }

    pub fn defines(&self, revision: Revision, name: &str) -> bool {
        self.definitions.contains(&(revision, name.to_owned()))
    }
}

pub fn adopted_level(citation: &Citation) -> Option<Level> {
    let section = match citation.url.strip_prefix(TASKS) {
        Some(anchor) => TASKS_SECTIONS.iter().find(|(known, _)| *known == anchor),
        None => ADOPTED.iter().find(|(url, _)| *url == citation.url),
    };
    section.map(|(_, level)| *level)
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

fn parse_level(text: &str) -> Fallible<Level> {
    let level = [Level::Must, Level::Should].into_iter().find(|it| it.as_str() == text);
    level.ok_or_else(|| format!("unknown level `{text}`").into())
}

fn url(revision: &str, page: &str, anchor: &str) -> Fallible<String> {
    let revision = Revision::parse(revision).ok_or(format!("unknown revision `{revision}`"))?;
    let page = revision.url(page);
    let page = page.trim_end_matches("/index");
    Ok(match anchor {
        "" => page.to_owned(),
        _ => format!("{page}#{anchor}"),
    })
}
