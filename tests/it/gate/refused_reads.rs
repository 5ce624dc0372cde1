//! A read that the server turns away says nothing of its state, and a counter counts every try.

use super::*;
use mcp_lockstep_core::finding::Status;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Shelf {
    titles: Vec<Value>,
    calls: u64,
    refusals_left: u64,
}

/// After each review, the next `refusals` reads of a book fail with `words`.
fn shelf(refusals: u64, words: &'static str) -> Settings {
    let mut settings = Toolbox::settings_for_each_connection(move || {
        let shelf = Arc::new(Mutex::new(Shelf::default()));
        let handler = |tool: &'static str| {
            let shelf = shelf.clone();
            move |arguments: &Value| {
                let mut shelf = shelf.lock().unwrap();
                shelf.calls += 1;
                let index = arguments["book_id"].as_u64().unwrap_or(u64::MAX) as usize;
                match (tool, shelf.titles.get(index).cloned()) {
                    ("add_book", _) => {
                        shelf.titles.push(arguments["title"].clone());
                        text(&json!({"book_id": shelf.titles.len() - 1}).to_string())
                    }
                    ("show_totals", _) => text(&json!({"total": shelf.calls}).to_string()),
                    (_, None) => failure("No such book"),
                    ("review_book" | "delete_book", _) => {
                        shelf.refusals_left = refusals;
                        text("saved")
                    }
                    _ if shelf.refusals_left > 0 => {
                        shelf.refusals_left -= 1;
                        failure(words)
                    }
                    (_, Some(title)) => text(&json!({"title": title}).to_string()),
                }
            }
        };
        let id = json!({"book_id": {"type": "integer"}});
        Toolbox::default()
            .tool("add_book", json!({"title": {"type": "string"}}), handler("add_book"))
            .writer()
            .tool("review_book", id.clone(), handler("review_book"))
            .annotated(json!({"destructiveHint": false}))
            .tool("delete_book", id.clone(), handler("delete_book"))
            .writer()
            .tool("get_book", id.clone(), handler("get_book"))
            .tool("show_cover", id, handler("show_cover"))
            .tool("show_totals", json!({}), handler("show_totals"))
    });
    settings.allow_tools.push("*".into());
    settings
}

fn add(id: u64) -> Value {
    json!({"send": call_with(id as _, "add_book", json!({"title": "zq1z"}))})
}

fn on_book(id: u64, tool: &str) -> Value {
    json!({"send": call_with(id as _, tool, json!({"book_id": 0}))})
}

fn observed(mut step: Value) -> Value {
    step["observe"] = true.into();
    step
}

async fn status(settings: &Settings, id: &str, steps: Vec<Value>) -> Status {
    rule(&replay(settings, &repro(id, steps)).await, id).status
}

const REFUSALS: [&str; 11] = [
    "Busy, try again",
    "No workers are available",
    "Hold on while we catch up",
    "Unknown error",
    "No connection to the book database",
    "Host not found",
    "Could not find a free worker",
    "Missing credentials",
    "Could not find a free connection to read book 0",
    "No token left in the bucket",
    "No book can be read just now. Please retry.",
];

const ABSENCES: [&str; 8] = [
    "No such book",
    "Book not found. Check the id and try again.",
    "Not found. Available books: none",
    "Error: 404 Not Found",
    "Unknown book_id: 0",
    "There is no book 0",
    "That book doesn't exist",
    "ENOENT: no such file or directory",
];

#[tokio::test(start_paused = true)]
async fn text_counts_as_removed_only_if_the_failed_read_says_that_the_item_is_missing() {
    const RULE: &str = "tools.non-destructive";
    let steps =
        || vec![add(1), on_book(2, "get_book"), on_book(3, "review_book"), on_book(4, "get_book")];
    for words in REFUSALS {
        let status = status(&shelf(u64::MAX, words), RULE, steps()).await;
        assert_eq!(status, Status::NotVerified, "{words}");
    }
    for words in ABSENCES {
        let report = replay(&shelf(u64::MAX, words), &repro(RULE, steps())).await;
        assert!(report.findings.iter().any(|it| it.rule == RULE), "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reading_tool_that_only_uses_up_the_refusals_has_changed_no_state() {
    for words in REFUSALS {
        let steps = vec![
            add(1),
            on_book(2, "review_book"),
            on_book(3, "show_cover"),
            observed(on_book(4, "get_book")),
        ];
        let status = status(&shelf(2, words), "tools.read-only", steps).await;
        assert_eq!(status, Status::NotVerified, "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_counter_may_count_both_tries_of_a_call_that_fails() {
    let steps = vec![on_book(1, "get_book"), observed(json!({"send": call(2, "show_totals")}))];
    assert_eq!(status(&shelf(0, ""), "tools.read-only", steps).await, Status::NotVerified);
}

#[tokio::test(start_paused = true)]
async fn a_new_item_is_not_missing_while_the_server_is_busy() {
    let read = json!({"send": call_with(4, "get_book", json!({"book_id": 1}))});
    let steps = vec![add(1), on_book(2, "review_book"), add(3), read];
    let status = status(&shelf(u64::MAX, REFUSALS[0]), "tools.created-missing", steps).await;
    assert_eq!(status, Status::NotVerified);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_item_is_gone_only_if_the_failed_read_says_so() {
    let steps = || vec![add(1), on_book(2, "delete_book"), on_book(3, "get_book")];
    for (words, expected) in [("No such book", Status::Held), ("Oops", Status::NotVerified)] {
        let status = status(&shelf(u64::MAX, words), "tools.deleted-served", steps()).await;
        assert_eq!(status, expected, "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_that_is_busy_in_every_run_leaves_the_state_uncompared() {
    let steps = vec![
        add(1),
        on_book(2, "review_book"),
        on_book(3, "show_cover"),
        observed(on_book(4, "get_book")),
        observed(json!({"send": call_with(5, "get_book", json!({"book_id": 7}))})),
    ];
    let status = status(&shelf(u64::MAX, REFUSALS[0]), "tools.read-only", steps).await;
    assert_eq!(status, Status::NotVerified);
}
