//! `__proto__` counts as lost only if the same write kept an ordinary word.

use super::*;
use std::sync::{Arc, Mutex};

const RULE: &str = "tools.text-changed";

/// Whether to store a word, given how many are stored already.
type Filter = fn(&str, usize) -> bool;

/// Keeps titles and tags. `add_tag` stores only the words that `is_kept` accepts.
fn lists(is_kept: Filter) -> Settings {
    Toolbox::settings_for_each_connection(move || {
        let list = |toolbox: Toolbox, noun: &str, is_kept: Filter| {
            let words = Arc::new(Mutex::new(Vec::new()));
            let shown = words.clone();
            let add = move |arguments: &Value| {
                let mut words = words.lock().unwrap();
                let word = arguments["word"].as_str().filter(|it| is_kept(it, words.len()));
                words.extend(word.map(str::to_owned));
                text("done")
            };
            let show = move |_: &Value| text(&shown.lock().unwrap().join(" "));
            toolbox
                .tool(&format!("add_{noun}"), json!({"word": {"type": "string"}}), add)
                .writer()
                .tool(&format!("list_{noun}s"), json!({}), show)
        };
        list(list(Toolbox::default(), "title", |_, _| true), "tag", is_kept)
    })
}

/// Stores the title, and then adds an ordinary tag and `__proto__`, with both reads after each.
async fn findings(title: &str, is_kept: Filter) -> Vec<String> {
    let steps = [
        call_with(1, "add_title", json!({"word": title})),
        call_with(2, "add_tag", json!({"word": "zq1z"})),
        call(3, "list_tags"),
        call(4, "list_titles"),
        call_with(5, "add_tag", json!({"word": "__proto__"})),
        call(6, "list_tags"),
        call(7, "list_titles"),
    ];
    let report = replay(&lists(is_kept), &repro(RULE, steps)).await;
    assert_eq!(report.incomplete, None);
    report.findings.into_iter().map(|it| it.rule).collect()
}

#[tokio::test(start_paused = true)]
async fn a_key_that_another_tool_kept_does_not_hide_the_loss() {
    assert_eq!(findings("__proto__", |word, _| word != "__proto__").await, [RULE]);
    assert_eq!(findings("__proto__", |_, _| true).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_word_that_another_tool_stored_is_no_sign_that_this_one_stores_words() {
    assert_eq!(findings("zq1z", |_, _| false).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_takes_only_its_first_write_loses_no_key() {
    assert_eq!(findings("a", |_, stored| stored == 0).await, [""; 0]);
}
