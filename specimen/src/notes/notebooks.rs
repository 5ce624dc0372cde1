//! The tools for notebooks, their notes, and comments on those.

use super::context::{Answer, Context, now};
use super::text;
use crate::store::{Comment, Data, Note};
use serde_json::{Value, json};

pub fn create_notebook(context: &Context, data: &mut Data) -> Answer {
    let name = context.text("name");
    if context.fault("tools.non-destructive:removes") {
        // As `notebooks[name] = []` does.
        data.notes.retain(|note| note.notebook != name);
    }
    if check_notebook(name, data).is_err() || context.fault("tools.idempotent") {
        data.notebooks.push(name.into());
    }
    Ok(json!({"name": name}))
}

pub fn list_notebooks(_: &Context, data: &mut Data) -> Answer {
    let row = |name: &String| {
        let notes = data.live_notes().filter(|note| note.notebook == *name);
        json!({"name": name, "note_count": notes.count()})
    };
    Ok(json!({"notebooks": data.notebooks.iter().map(row).collect::<Value>()}))
}

pub fn create_note(context: &Context, data: &mut Data) -> Answer {
    let (notebook, title) = (context.text("notebook"), context.text("title"));
    let checked = check_notebook(notebook, data);
    if !context.fault("tools.failed-took-effect") {
        checked.clone()?;
    }
    let text = text::stored(context, context.text("text"));
    // As when each note is a file that is named after its title.
    let same_file =
        |note: &&mut Note| !note.deleted && note.notebook == notebook && note.title == title;
    if context.fault("tools.non-destructive")
        && let Some(note) = data.notes.iter_mut().find(same_file)
    {
        note.text = text;
        return Ok(json!({"id": note.id}));
    }
    let (id, created_at) = (context.new_id("note", data), now());
    let mut note = Note {
        id: id.clone(),
        notebook: notebook.into(),
        title: title.into(),
        text,
        tags: Vec::new(),
        comments: Vec::new(),
        updated_at: created_at.clone(),
        created_at,
        deleted: false,
    };
    let tags = context.argument("tags").as_array();
    for tag in tags.into_iter().flatten().filter_map(Value::as_str) {
        add_tag(context, &mut note, tag);
    }
    // The fault is a save that is indented under `if tags is not None`.
    if tags.is_some() || !context.fault("tools.created-missing") {
        data.notes.push(note);
    }
    checked.map(|()| json!({"id": id}))
}

pub fn get_note(context: &Context, data: &mut Data) -> Answer {
    let forgets_filter = context.fault("tools.deleted-served");
    let shows_trash = context.style("notes-soft-delete");
    let note = data.notes.iter().find(|note| note.id == context.text("note_id"));
    let Some(note) = note.filter(|note| !note.deleted || shows_trash || forgets_filter) else {
        return Err(match context.fault("tools.exception-leaked:raw") {
            true => "Cannot read properties of undefined (reading 'title')".into(),
            false => note_not_found(context),
        });
    };
    let mut shown = summary(context, note);
    shown["text"] = json!(note.text);
    shown["tags"] = json!(note.tags);
    shown["comments"] = json!(note.comments);
    if context.style("notes-last-comment") {
        shown["comments"] = json!(Vec::from_iter(note.comments.last()));
        shown["comment_count"] = json!(note.comments.len());
    }
    if shows_trash && !forgets_filter {
        shown["deleted"] = json!(note.deleted);
    }
    Ok(shown)
}

pub fn list_notes(context: &Context, data: &mut Data) -> Answer {
    let notebook = context.argument("notebook").as_str();
    if let Some(name) = notebook {
        check_notebook(name, data)?;
    }
    let notes = data
        .notes
        .iter()
        .filter(|note| !note.deleted || context.fault("tools.deleted-served:listed"))
        .filter(|note| notebook.is_none_or(|name| note.notebook == name));
    Ok(json!({"notes": notes.map(|note| summary(context, note)).collect::<Value>()}))
}

pub fn edit_note(context: &Context, data: &mut Data) -> Answer {
    let note = live_note(context, data)?;
    let (old, new) = (context.text("old_text"), context.text("new_text"));
    let edited = text::replace_first(context, &note.text, old, new);
    note.text = text::stored(context, &edited.ok_or("The note does not contain old_text.")?);
    note.updated_at = now();
    Ok(json!({"id": note.id, "status": "edited"}))
}

pub fn tag_note(context: &Context, data: &mut Data) -> Answer {
    let note = live_note(context, data)?;
    add_tag(context, note, context.text("tag"));
    note.updated_at = now();
    Ok(json!({"id": note.id, "status": "tagged"}))
}

pub fn delete_note(context: &Context, data: &mut Data) -> Answer {
    let note = live_note(context, data)?;
    note.deleted = true;
    Ok(json!({"id": note.id, "status": "deleted"}))
}

pub fn add_comment(context: &Context, data: &mut Data) -> Answer {
    // A call that fails must not use up an id.
    live_note(context, data)?;
    let id = context.new_number("comment", data);
    let note = live_note(context, data)?;
    note.comments.push(Comment { id, text: context.text("text").into(), resolved: false });
    Ok(json!({"comment_id": id, "note_id": note.id}))
}

pub fn resolve_comment(context: &Context, data: &mut Data) -> Answer {
    let id = context.argument("comment_id");
    let notes = data.notes.iter_mut().filter(|note| !note.deleted);
    let comment = notes
        .flat_map(|note| &mut note.comments)
        .find(|comment| id.as_f64() == Some(comment.id as f64))
        .ok_or_else(|| format!("Comment not found: {id}"))?;
    comment.resolved = true;
    let mut shown = json!(comment);
    if context.fault("tools.structured-content:deep") {
        // SQLite has no booleans.
        shown["resolved"] = json!(1);
    }
    Ok(shown)
}

/// Whether the call names a note that has been deleted.
pub fn is_stale(context: &Context) -> bool {
    let is_named = |note: &Note| note.deleted && note.id == context.text("note_id");
    context.access(|data| data.notes.iter().any(is_named)) == Ok(true)
}

/// A note as lists show it.
pub fn summary(context: &Context, note: &Note) -> Value {
    let mut shown = json!({"id": note.id, "notebook": note.notebook, "title": note.title});
    if context.style("notes-timestamps") {
        shown["created_at"] = json!(note.created_at);
        shown["updated_at"] = json!(note.updated_at);
    }
    shown
}

fn add_tag(context: &Context, note: &mut Note, tag: &str) {
    // As when the tags are the keys of a plain JavaScript object.
    let is_lost = tag == "__proto__" && context.fault("tools.text-changed:proto");
    if !is_lost && !note.tags.iter().any(|known| known == tag) {
        note.tags.push(tag.into());
    }
}

fn check_notebook(name: &str, data: &Data) -> Result<(), String> {
    match data.notebooks.iter().any(|known| known == name) {
        true => Ok(()),
        false => Err(format!("Notebook not found: {name}")),
    }
}

fn live_note<'a>(context: &Context, data: &'a mut Data) -> Result<&'a mut Note, String> {
    let id = context.text("note_id");
    let note = data.notes.iter_mut().find(|note| note.id == id && !note.deleted);
    note.ok_or_else(|| note_not_found(context))
}

fn note_not_found(context: &Context) -> String {
    format!("Note not found: {}", context.text("note_id"))
}
