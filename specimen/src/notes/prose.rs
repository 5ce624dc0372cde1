//! The replies of the style `notes-prose`: the same facts, in sentences and lists.

use serde_json::Value;

pub fn describe(tool: &str, data: &Value) -> String {
    let field = |name: &str| plain(&data[name]);
    match tool {
        "create_notebook" => format!("Notebook \"{}\" is ready.", field("name")),
        "list_notebooks" => list("notebook", &data["notebooks"], |notebook| {
            format!("{} ({} notes)", plain(&notebook["name"]), notebook["note_count"])
        }),
        "create_note" => format!("Created note {}.", field("id")),
        "get_note" => note(data),
        "list_notes" => list("note", &data["notes"], heading),
        "edit_note" | "tag_note" | "delete_note" => {
            format!("Note {} was {}.", field("id"), field("status"))
        }
        "add_comment" => {
            format!("Added comment {} to note {}.", field("comment_id"), field("note_id"))
        }
        "resolve_comment" => format!("Resolved comment {}: {}", field("id"), field("text")),
        "search_notes" => {
            let matches = list("note", &data["matches"], heading);
            format!("Searched for {}.\n{matches}", field("filters"))
        }
        "enqueue_job" => format!("Queued job {}.", field("job_id")),
        "claim_job" => match &data["job"] {
            Value::Null => "No job is waiting.".into(),
            job => format!("You have claimed job {}: {}", plain(&job["id"]), plain(&job["task"])),
        },
        "add_stock" | "get_stock" => {
            format!("There are {} of \"{}\" in stock.", field("in_stock"), field("item"))
        }
        _ => {
            let line = |(name, value): (&String, &Value)| {
                format!("{}: {}", name.replace('_', " "), plain(value))
            };
            data.as_object().into_iter().flatten().map(line).collect::<Vec<_>>().join("\n")
        }
    }
}

fn note(note: &Value) -> String {
    let place = if note["deleted"] == true { "\nThis note is in the trash." } else { "" };
    let comments = list("comment", &note["comments"], |comment| {
        let state = if comment["resolved"] == true { "resolved" } else { "open" };
        format!("Comment {} ({state}): {}", comment["id"], plain(&comment["text"]))
    });
    let (tags, text) = (plain(&note["tags"]), plain(&note["text"]));
    format!("{}{place}\nTags: {tags}\n\n{text}\n\n{comments}", heading(note))
}

fn heading(note: &Value) -> String {
    let [id, title, notebook] = ["id", "title", "notebook"].map(|name| plain(&note[name]));
    let updated = note["updated_at"].as_str().map(|time| format!(", updated {time}"));
    format!("Note {id}: {title} (in {notebook}{})", updated.unwrap_or_default())
}

fn list(noun: &str, items: &Value, describe: impl Fn(&Value) -> String) -> String {
    let items = items.as_array().into_iter().flatten();
    let lines: Vec<_> = items.map(|item| format!("\n- {}", describe(item))).collect();
    match lines.len() {
        0 => format!("No {noun}s."),
        1 => format!("1 {noun}:{}", lines.concat()),
        count => format!("{count} {noun}s:{}", lines.concat()),
    }
}

/// The value without JSON's quotes and brackets.
fn plain(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, value)| format!("{name} {}", plain(value))).collect()
        }
        other => return other.to_string(),
    };
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}
