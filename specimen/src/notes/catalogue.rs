//! The application's tools, as they are listed.

use super::parameters::Kind::{Integer, NonEmpty, Quantity, Tags, Text};
use super::parameters::{Parameter, input_schema, optional, required};
use crate::call::Call;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    pub parameters: &'static [Parameter],
    pub effect: Effect,
    idempotent: bool,
    /// The output schema. A tool without one answers with JSON inside text.
    output: Option<fn() -> Value>,
}

#[derive(PartialEq)]
pub enum Effect {
    Reads,
    Adds,
    /// Overwrites or removes something.
    Alters,
}

const fn tool(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    parameters: &'static [Parameter],
) -> Tool {
    let idempotent = matches!(effect, Effect::Reads);
    Tool { name, description, parameters, effect, idempotent, output: None }
}

const NOTE_ID: Parameter = required("note_id", Text, "The id of the note");
const ITEM: Parameter = required("item", NonEmpty, "The name of the item");
const IN_NOTEBOOK: Parameter = optional("notebook", NonEmpty, "Only notes in this notebook");

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    tool("create_notebook", Effect::Adds, "Creates a notebook, unless one has that name already.", &[
        required("name", NonEmpty, "A name for the notebook"),
    ]).idempotent(),
    tool("list_notebooks", Effect::Reads, "Lists the notebooks.", &[]),
    tool("create_note", Effect::Adds, "Adds a new note to a notebook, and returns its id.", &[
        required("notebook", NonEmpty, "The name of an existing notebook"),
        required("title", NonEmpty, "The title, which need not be unique"),
        required("text", Text, "The body of the note"),
        optional("tags", Tags, "Labels for the note"),
    ]).returning(|| object(json!({"id": {"type": "string"}}))),
    tool("get_note", Effect::Reads, "Returns a note with its comments.", &[NOTE_ID]).returning(note),
    tool("list_notes", Effect::Reads, "Lists the ids and titles of notes.", &[IN_NOTEBOOK]),
    tool("edit_note", Effect::Alters, "Replaces the first occurrence of some text in a note.", &[
        NOTE_ID,
        required("old_text", NonEmpty, "The text to look for, which must match exactly"),
        required("new_text", Text, "The text to put in its place"),
    ]),
    tool("tag_note", Effect::Adds, "Adds a tag to a note, unless it has that tag already.", &[
        NOTE_ID,
        required("tag", NonEmpty, "The tag to add"),
    ]).idempotent(),
    tool("delete_note", Effect::Alters, "Deletes a note and its comments.", &[NOTE_ID]).idempotent(),
    tool("add_comment", Effect::Adds, "Comments on a note.", &[
        NOTE_ID,
        required("text", NonEmpty, "The comment"),
    ]),
    tool("resolve_comment", Effect::Alters, "Marks a comment as resolved.", &[
        required("comment_id", Integer, "The id of the comment"),
    ]).idempotent().returning(comment),
    tool("search_notes", Effect::Reads, "Finds the notes whose title or text contains the query.", &[
        required("query", Text, "The text to look for, in upper or lower case"),
        IN_NOTEBOOK,
        optional("tag", NonEmpty, "Only notes with this tag"),
    ]),
    tool("enqueue_job", Effect::Adds, "Adds a job to the end of the queue.", &[
        required("task", NonEmpty, "What is to be done"),
    ]),
    tool("claim_job", Effect::Alters, "Takes the oldest job off the queue. Each job is handed out once.", &[]),
    tool("add_stock", Effect::Adds, "Adds to the stock of an item, and returns the new total.", &[
        ITEM,
        required("quantity", Quantity, "How many to add"),
    ]).returning(stock),
    tool("get_stock", Effect::Reads, "Says how many of an item are in stock.", &[ITEM]).returning(stock),
    tool("get_stats", Effect::Reads, "Summarises the notebooks, the queue and the stock.", &[]),
];

impl Tool {
    const fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    const fn returning(self, schema: fn() -> Value) -> Self {
        Self { output: Some(schema), ..self }
    }

    pub fn is_structured(&self, call: &Call) -> bool {
        self.output.is_some()
            && call.revision >= Revision::V2025_06_18
            && !call.config.style("notes-prose")
    }

    pub fn definition(&self, call: &Call) -> Value {
        let description = match self.name {
            "delete_note" if call.config.style("notes-soft-delete") => {
                "Moves a note to the trash, where it can still be read by its id."
            }
            _ => self.description,
        };
        let mut definition = json!({
            "name": self.name,
            "description": description,
            "inputSchema": input_schema(self.parameters),
        });
        if let Some(schema) = self.output.filter(|_| self.is_structured(call)) {
            definition["outputSchema"] = schema();
        }
        if !call.config.style("notes-no-annotations") {
            definition["annotations"] = json!({
                "readOnlyHint": self.effect == Effect::Reads,
                "destructiveHint": self.effect == Effect::Alters,
                "idempotentHint": self.idempotent,
                "openWorldHint": false,
            });
        }
        definition
    }
}

/// The schema of an object that has all these properties.
fn object(properties: Value) -> Value {
    let names: Vec<_> = properties.as_object().into_iter().flat_map(|it| it.keys()).collect();
    json!({"type": "object", "properties": properties, "required": names})
}

fn note() -> Value {
    object(json!({
        "id": {"type": "string"},
        "notebook": {"type": "string"},
        "title": {"type": "string"},
        "text": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "comments": {"type": "array", "items": comment()},
    }))
}

fn comment() -> Value {
    object(json!({
        "id": {"type": "integer"},
        "text": {"type": "string"},
        "resolved": {"type": "boolean"},
    }))
}

fn stock() -> Value {
    object(json!({"item": {"type": "string"}, "in_stock": {"type": "integer"}}))
}
