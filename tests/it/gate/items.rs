//! Books on a shelf, whose optional parameters only a call with a valid id gets to use. Each reply
//! has the number of its request.

use super::*;
use mcp_lockstep_core::finding::Status;
use mcp_lockstep_spec::Level;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    None,
    NeedsBlurb,
    DoublesQuotes,
    SavesBeforeRefusing,
    KeepsDeleted,
    /// `get_book` removes the book after it has shown it.
    ForgetsWhenRead,
    /// It goes on serving a deleted book, but with this member.
    MarksDeleted(&'static str, &'static str),
}

const SHELF: &str = "shelf-41";

fn shelf(quirk: Quirk) -> Settings {
    let mut settings = Toolbox::settings_for_each_connection(move || {
        let (books, calls) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicU64::new(0)));
        let handler = |name: &'static str| {
            let (books, calls) = (books.clone(), calls.clone());
            move |arguments: &Value| {
                let request = calls.fetch_add(1, Ordering::Relaxed);
                match serve(name, arguments, quirk, &mut books.lock().unwrap()) {
                    Ok(mut answer) => {
                        answer["request"] = request.into();
                        text(&answer.to_string())
                    }
                    Err(error) => failure(error),
                }
            }
        };
        let string = json!({"type": "string"});
        Toolbox::default()
            .tool("list_shelves", json!({}), handler("list_shelves"))
            .tool("add_book", json!({"shelf_id": string, "title": string}), handler("add_book"))
            .optional("blurb", string.clone())
            .annotated(json!({"destructiveHint": false}))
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
        return Ok(json!({"shelves": [{"shelf_id": SHELF}]}));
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
        ("get_book", Quirk::ForgetsWhenRead) => return Ok(book.take()),
        ("get_book", _) => return Ok(book.clone()),
        ("update_book", _) => {
            let has_room = arguments["copies"].as_u64() <= Some(20);
            if has_room || quirk == Quirk::SavesBeforeRefusing {
                book["title"] = title?.into();
            }
            return has_room.then(|| json!({})).ok_or("No room");
        }
        (_, Quirk::KeepsDeleted) => {}
        (_, Quirk::MarksDeleted(member, value)) => book[member] = value.into(),
        _ => *book = Value::Null,
    }
    Ok(json!({}))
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
        (Quirk::MarksDeleted("withdrawn_at", "2026-01-02T03:04:05Z"), &[]),
    ] {
        let report = replay(&shelf(quirk), &repro(RULE, steps.clone())).await;
        assert_eq!(rules_about_tools(&report), expected);
        let status = if expected.is_empty() { Status::NotVerified } else { Status::Broken };
        assert_eq!(rule(&report, RULE).status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_not_blamed_for_what_a_read_removed() {
    let add = |id, title| call_with(id, "add_book", json!({"shelf_id": SHELF, "title": title}));
    let get = |id| call_with(id, "get_book", json!({"book_id": "book-70"}));
    let script = repro("tools.non-destructive", [add(1, "zq1z"), get(2), add(3, "zq2z"), get(4)]);
    let report = replay(&shelf(Quirk::ForgetsWhenRead), &script).await;
    assert_eq!(rules_about_tools(&report), [""; 0]);
    assert_eq!(times_excused(&report, "gone-anyway"), 1);
}
