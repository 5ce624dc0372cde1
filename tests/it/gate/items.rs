//! Books on a shelf, whose optional parameters only a call with a valid id gets to use.

use super::*;
use mcp_lockstep_spec::Level;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    NeedsBlurb,
    DoublesQuotes,
    SavesBeforeRefusing,
    KeepsDeleted,
    /// It goes on serving a deleted book, but with this member.
    MarksDeleted(&'static str, &'static str),
}

const SHELF: &str = "shelf-41";

fn shelf(quirk: Quirk) -> Settings {
    let mut settings = Toolbox::settings_for_each_connection(move || {
        let books = Arc::new(Mutex::new(Vec::new()));
        let handler = |name: &'static str| {
            let books = books.clone();
            move |arguments: &Value| match serve(name, arguments, quirk, &mut books.lock().unwrap())
            {
                Ok(answer) => text(&answer.to_string()),
                Err(error) => failure(error),
            }
        };
        let string = json!({"type": "string"});
        Toolbox::default()
            .tool("list_shelves", json!({}), handler("list_shelves"))
            .tool("add_book", json!({"shelf_id": string, "title": string}), handler("add_book"))
            .optional("blurb", string.clone())
            .writer()
            .tool("get_book", json!({"book_id": string}), handler("get_book"))
            .tool(
                "update_book",
                json!({"book_id": string, "title": string}),
                handler("update_book"),
            )
            .optional("copies", json!({"type": "integer", "minimum": 1, "maximum": 50}))
            .writer()
            .tool("delete_book", json!({"book_id": string}), handler("delete_book"))
            .writer()
    });
    settings.allow_tools.push("*".into());
    settings.search.cases = Some(3);
    settings
}

fn serve(
    tool: &str,
    arguments: &Value,
    quirk: Quirk,
    books: &mut Vec<Value>,
) -> Result<Value, &'static str> {
    let title = arguments["title"].as_str().ok_or("No title");
    if tool == "list_shelves" {
        return Ok(json!([{"shelf_id": SHELF}]));
    }
    if tool == "add_book" {
        let blurb = match (arguments["blurb"].as_str(), quirk) {
            _ if arguments["shelf_id"] != SHELF => return Err("No such shelf"),
            (None, Quirk::NeedsBlurb) => return Err("Incomplete"),
            (Some(blurb), Quirk::DoublesQuotes) => blurb.replace('\'', "''"),
            (blurb, _) => blurb.unwrap_or_default().to_owned(),
        };
        let id = format!("book-{}", 70 + books.len());
        books.push(json!({"book_id": id, "title": title?, "blurb": blurb}));
        return Ok(json!({"book_id": id}));
    }
    let is_meant = |it: &&mut Value| !it.is_null() && it["book_id"] == arguments["book_id"];
    let book = books.iter_mut().find(is_meant).ok_or("No such book")?;
    match (tool, quirk) {
        ("get_book", _) => return Ok(book.clone()),
        ("update_book", _) => {
            let has_room = arguments["copies"].as_u64() <= Some(20);
            if has_room || quirk == Quirk::SavesBeforeRefusing {
                book["title"] = title?.into();
            }
            return has_room.then(|| json!("saved")).ok_or("No room");
        }
        (_, Quirk::KeepsDeleted) => {}
        (_, Quirk::MarksDeleted(member, value)) => book[member] = value.into(),
        _ => *book = Value::Null,
    }
    Ok(json!("done"))
}

fn rules_about_tools(report: &Report) -> Vec<&str> {
    let rules = report.findings.iter().filter(|it| it.level != Level::Advice).map(|it| &*it.rule);
    rules.filter(|rule| rule.starts_with("tools.")).collect()
}

#[tokio::test(start_paused = true)]
async fn bugs_behind_optional_parameters_are_found() {
    for (quirk, expected) in [
        (Quirk::None, &[][..]),
        (Quirk::NeedsBlurb, &["tools.optional-required"]),
        (Quirk::DoublesQuotes, &["tools.text-changed"]),
        (Quirk::SavesBeforeRefusing, &["tools.failed-took-effect"]),
    ] {
        assert_eq!(rules_about_tools(&run(&shelf(quirk), Job::Fuzz).await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_item_may_be_marked_in_any_words() {
    const RULE: &str = "tools.deleted-served";
    let steps = [
        call_with(1, "add_book", json!({"shelf_id": SHELF, "title": "zq1z"})),
        call_with(2, "delete_book", json!({"book_id": "book-70"})),
        call_with(3, "get_book", json!({"book_id": "book-70"})),
    ];
    for (quirk, expected) in [
        (Quirk::KeepsDeleted, &[RULE][..]),
        (Quirk::MarksDeleted("status", "withdrawn"), &[]),
        (Quirk::MarksDeleted("visible", "0"), &[]),
    ] {
        let report = replay(&shelf(quirk), &repro(RULE, steps.clone())).await;
        assert_eq!(rules_about_tools(&report), expected);
        assert_eq!(times_excused(&report, "may-be-marked-as-deleted") == 0, expected == [RULE]);
    }
}
