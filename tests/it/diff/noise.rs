//! What is random in a server is no difference, and hides none.

use super::{assert_findings, assert_notes, diff, rewritten, settings, specimen};
use mcp_lockstep_engine::settings::Settings;
use serde_json::{Value, json};
use std::hash::{BuildHasher, RandomState};

const NOISY: [&str; 5] =
    ["notes", "notes-random-ids", "notes-timestamps", "notes-counters", "notes-any-order"];
const NOISY_PROSE: [&str; 4] = ["notes", "notes-random-ids", "notes-timestamps", "notes-prose"];

fn on_notes(faults: &[&str], styles: &[&str]) -> Settings {
    let mut settings = settings(specimen(faults, styles), specimen(&[], styles));
    settings.allow_tools = vec!["*".into()];
    settings
}

#[tokio::test(start_paused = true)]
async fn random_ids_and_order_are_no_difference_and_are_named() {
    let report = diff(&on_notes(&[], &NOISY)).await;
    assert_findings(&report, &[]);
    assert_notes(&report, &["tool list_notes (at "]);
    let reads = report.tools.iter().find(|it| it.name == "get_note").unwrap();
    assert!(reads.succeeded > 0, "the target never got an id of its own");
}

#[tokio::test(start_paused = true)]
async fn ids_of_another_form_are_matched_by_where_they_came_from() {
    for style in ["notes", "notes-prose"] {
        let mut settings = on_notes(&[], &[style]);
        settings.target = specimen(&[], &[style, "notes-random-ids"]);
        // Any small number is a comment's id on one side only, which is a true difference.
        settings.deny_tools = vec!["resolve_comment".into()];
        let report = diff(&settings).await;
        assert_findings(&report, &[]);
        assert!(report.notes.iter().all(|it| !it.contains("not compared")), "{:#?}", report.notes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_behind_a_random_handle_is_found() {
    let mut settings = on_notes(&["tools.failure-as-success"], &NOISY_PROSE);
    settings.allow_tools = vec!["*_note".into(), "create_notebook".into()];
    let report = diff(&settings).await;
    assert!(report.findings.iter().all(|it| it.summary.contains("delete_note")), "{report:#?}");
    assert_eq!(report.exit_code(), 1);
}

/// Puts a random word in each text, beside one that is not random.
fn greet(message: &mut Value, greeting: &str) {
    if let Some(text) = message.pointer_mut("/result/content/0/text") {
        let word = format!("r{}", RandomState::new().hash_one(()));
        *text = json!(format!("Ticket {word} says {greeting}"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_steady_words_of_random_prose_are_compared() {
    let [new, old] = [rewritten(|it| greet(it, "hi")), rewritten(|it| greet(it, "hello"))];
    let mut settings = settings(new, old);
    settings.deny_tools = vec!["[!p]*".into()];
    let report = diff(&settings).await;
    assert_findings(&report, &[("diff.result", "tool profile has the words \"hi\"")]);
}
