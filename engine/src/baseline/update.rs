//! Writes changes into the baseline file, which other runs and the user may be changing too.

use super::{Baseline, Entry, FORMAT};
use crate::platform;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{behind_links, write_atomically};
use std::collections::HashMap;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

const EMPTY: &str =
    "# Findings that do not fail the gate. Reasons and comments survive --update-baseline.\n";

impl Baseline {
    /// Adds and removes these entries in the file as it is now, and leaves all else as it is.
    pub fn update(&mut self, added: Vec<Entry>, removed: &[String]) -> Result<(), Failure> {
        let path = self.path.clone();
        let _lock = behind_links(&path)
            .and_then(|real| platform::lock_for_update(&real))
            .map_err(|it| Failure::unwritable(&path, &it))?;
        let present = Self::load(&path, true)?;
        let text = if present.text.trim().is_empty() { EMPTY } else { &present.text };
        let mut document = (text.parse::<DocumentMut>())
            .map_err(|cause| Failure::bad_file(&path, cause.message()))?;
        set_format(&mut document);

        let listed = document.entry("finding").or_insert(Item::None);
        let mut tables = (std::mem::take(listed).into_array_of_tables())
            .unwrap_or_else(|_| ArrayOfTables::new());
        let is_removed = |id: &str| removed.iter().any(|gone| gone == id);
        tables.retain(|table| !is_removed(id_of(table)));
        for table in tables.iter_mut() {
            let narrowed = self.entries.iter().find(|entry| entry.id == id_of(table));
            if let Some(narrowed) = narrowed.filter(|entry| !entry.is_guessed) {
                let places = table_of(narrowed).into_iter();
                for (key, item) in
                    places.filter(|(key, _)| matches!(key.as_str(), "concerns" | "site"))
                {
                    table.entry(&key).or_insert(item);
                }
            }
        }
        let is_there = |new: &Entry| {
            let mut entries = present.entries.iter().filter(|old| !is_removed(&old.id));
            entries.any(|old| old.id == new.id && old.concerns == new.concerns)
        };
        tables.extend(added.iter().filter(|new| !is_there(new)).map(table_of));
        *listed = Item::ArrayOfTables(tables);

        write_atomically(&path, with_comments_of(text, document.to_string()).as_bytes())?;
        self.entries.retain(|entry| !is_removed(&entry.id));
        self.entries.extend(added);
        Ok(())
    }
}

fn table_of(entry: &Entry) -> Table {
    let text = toml::to_string(entry).expect("an entry holds only text and flags");
    let document: DocumentMut = text.parse().expect("the text was just written as TOML");
    Table::from_iter(document.into_table())
}

fn id_of(table: &Table) -> &str {
    table.get("id").and_then(Item::as_str).unwrap_or_default()
}

/// Sets `format`, without losing a comment beside the old number or the comment at the top of a new
/// file.
fn set_format(document: &mut DocumentMut) {
    let decor = document.get("format").and_then(Item::as_value).map(|it| it.decor().clone());
    document["format"] = value(i64::from(FORMAT));
    if let Some((format, decor)) = document["format"].as_value_mut().zip(decor) {
        *format.decor_mut() = decor;
    }
    if document.len() == 1 {
        let heading = document.trailing().clone();
        document.set_trailing("");
        document.decor_mut().set_prefix(heading);
    }
}

/// A comment in or above a removed entry may be about more than that entry, so it moves to the end.
fn with_comments_of(before: &str, mut after: String) -> String {
    let mut kept: HashMap<String, usize> = HashMap::new();
    comments(&after).for_each(|comment| *kept.entry(comment.to_owned()).or_default() += 1);
    for comment in comments(before) {
        match kept.get_mut(comment) {
            Some(count @ 1..) => *count -= 1,
            _ => after = format!("{}\n{comment}\n", after.trim_end()),
        }
    }
    after
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    let comments = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    comments.map(|token| text[token.span().start()..token.span().end()].trim_end())
}
