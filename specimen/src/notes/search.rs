//! The search tool, and its index that may lag.

use super::context::{Answer, Context};
use super::notebooks::summary;
use crate::store::{Data, Note, Transient};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::Instant;

const INDEX_LAG: Duration = Duration::from_millis(200);

pub fn search_notes(context: &Context, data: &mut Data) -> Answer {
    let mut transient = context.store.transient();
    let mut filters = transient.default_filters.clone();
    for name in ["query", "notebook", "tag"] {
        if context.argument(name).is_string() {
            filters.insert(name.into(), context.argument(name).clone());
        }
    }
    if context.fault("tools.arguments-kept") {
        // As `Object.assign(defaults, args)` does.
        transient.default_filters.clone_from(&filters);
    }
    let query = context.text("query").to_lowercase();
    let is_match = |note: &&Note| {
        !note.deleted
            && [&note.title, &note.text].iter().any(|text| text.to_lowercase().contains(&query))
            && filters.get("notebook").is_none_or(|name| *name == note.notebook)
            && filters.get("tag").is_none_or(|tag| note.tags.iter().any(|known| tag == known))
    };
    catch_up(&mut transient);
    let indexed = transient.unindexed.front().map_or(&data.notes, |(_, notes)| notes);
    let matches: Value = indexed.iter().filter(is_match).map(|it| summary(context, it)).collect();
    Ok(json!({"filters": filters, "matches": matches}))
}

/// Called just before a write, so that search goes on seeing the notes as they are now.
pub fn delay_indexing(context: &Context) -> Result<(), String> {
    if context.style("notes-lagging-search") {
        let notes = context.access(|data| data.notes.clone())?;
        let mut transient = context.store.transient();
        catch_up(&mut transient);
        transient.unindexed.push_back((Instant::now() + INDEX_LAG, notes));
    }
    Ok(())
}

fn catch_up(transient: &mut Transient) {
    transient.unindexed.retain(|(due, _)| *due > Instant::now());
}
