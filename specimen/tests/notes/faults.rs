//! Each fault shows in its stated number of steps, and the correct application does not show it.

use crate::client::{
    Client, ToolCall, add_stock, bare, data, failed, note, notebook, on_first_note, text,
};
use mcp_lockstep_specimen::{Config, NOTES_FAULTS};
use serde_json::{Value, json};

struct Repro {
    /// Sent one after another.
    setup: Vec<ToolCall>,
    /// Then sent at once.
    last: Vec<ToolCall>,
    /// Whether the results of the last calls show the fault.
    shows: fn(&[Value]) -> bool,
}

fn repro(setup: &[ToolCall], last: &[ToolCall], shows: fn(&[Value]) -> bool) -> Repro {
    Repro { setup: setup.into(), last: last.into(), shows }
}

fn across_buffer_edge() -> String {
    "a".repeat(1023) + "é"
}

fn repro_of(fault: &str) -> Repro {
    let (get, list) = ([on_first_note("get_note")], [bare("list_notes")]);
    let deleted = [notebook(), note("a"), on_first_note("delete_note")];
    match fault {
        "tools.read-only" => {
            repro(&[("get_stock", json!({"item": "pens"}))], &[bare("get_stats")], |r| {
                data(&r[0])["stocked_items"] != json!([])
            })
        }
        "tools.idempotent" => repro(&[notebook(), notebook()], &[bare("list_notebooks")], |r| {
            data(&r[0])["notebooks"] != json!([{"name": "work", "note_count": 0}])
        }),
        "tools.non-destructive" => {
            repro(&[notebook(), note("a"), note("b")], &get, |r| data(&r[0])["text"] != "a")
        }
        "tools.non-destructive:removes" => {
            repro(&[notebook(), note("a"), notebook()], &get, |r| failed(&r[0]))
        }
        "tools.concurrent-writes" => {
            repro(&[], &[add_stock(), add_stock()], |r| data(&r[0]) == data(&r[1]))
        }
        "tools.concurrent-writes:handed-out-twice" => repro(
            &[("enqueue_job", json!({"task": "print"}))],
            &[bare("claim_job"), bare("claim_job")],
            |r| r.iter().all(|result| data(result)["job"]["id"] == "job-1"),
        ),
        "tools.created-missing" => repro(&[notebook(), note("a")], &get, |r| failed(&r[0])),
        "tools.deleted-served" => repro(&deleted, &get, |r| !failed(&r[0])),
        "tools.deleted-served:listed" => {
            repro(&deleted, &list, |r| data(&r[0])["notes"] != json!([]))
        }
        "tools.text-changed:dollar" => {
            let edit = json!({"note_id": "note-1", "old_text": "a", "new_text": "$&"});
            let setup = [notebook(), note("a"), ("edit_note", edit)];
            repro(&setup, &get, |r| data(&r[0])["text"] != "$&")
        }
        "tools.text-changed:proto" => {
            let mut tagged = note("a");
            tagged.1["tags"] = json!(["__proto__"]);
            repro(&[notebook(), tagged], &get, |r| data(&r[0])["tags"] != json!(["__proto__"]))
        }
        "tools.text-changed:quotes" => {
            repro(&[notebook(), note("'\"")], &get, |r| data(&r[0])["text"] != "'\"")
        }
        "tools.text-changed:line-ends" => {
            repro(&[notebook(), note("a\r\nb")], &get, |r| data(&r[0])["text"] != "a\r\nb")
        }
        "tools.text-changed:multi-byte" => {
            let setup = [notebook(), note(&across_buffer_edge())];
            repro(&setup, &get, |r| data(&r[0])["text"] != across_buffer_edge())
        }
        "tools.failed-took-effect" => {
            repro(&[note("a")], &list, |r| data(&r[0])["notes"] != json!([]))
        }
        "tools.failure-as-success" => {
            repro(&[], &[on_first_note("delete_note")], |r| !failed(&r[0]))
        }
        "tools.arguments-kept" => repro(
            &[("search_notes", json!({"query": "a", "tag": "urgent"}))],
            &[("search_notes", json!({"query": "a"}))],
            |r| text(&r[0]).contains("urgent"),
        ),
        "tools.exception-leaked" => {
            repro(&[], &[bare("claim_job")], |r| text(&r[0]).starts_with("Traceback"))
        }
        "tools.exception-leaked:raw" => repro(&[], &get, |r| text(&r[0]).contains("of undefined")),
        "tools.optional-required:arguments" => {
            let calls = [("list_notebooks", Value::Null), bare("list_notebooks")];
            repro(&[], &calls, |r| failed(&r[0]) && !failed(&r[1]))
        }
        "server.crash:stale-handle" => repro(&deleted, &get, |r| r[0].is_null()),
        "tools.structured-content:deep" => repro(
            &[notebook(), note("a"), ("add_comment", json!({"note_id": "note-1", "text": "b"}))],
            &[("resolve_comment", json!({"comment_id": 1}))],
            |r| r[0]["structuredContent"]["resolved"] != true,
        ),
        other => panic!("{other} has no repro"),
    }
}

/// The further calls that a checker needs, since it does not know what the tools are meant to do.
fn control_calls(fault: &str) -> usize {
    match fault {
        // A read that shows the text before it is lost.
        "tools.non-destructive" | "tools.non-destructive:removes" => 1,
        // The same write with an ordinary word, and the call that gives both a note to write to.
        "tools.text-changed:proto" => 2,
        _ => 0,
    }
}

/// Whether the fault showed, and how many steps were sent.
async fn run(repro: &Repro, config: Config) -> (bool, usize) {
    let mut client = Client::connect(&config).await;
    for call in &repro.setup {
        client.call(call.clone()).await;
    }
    ((repro.shows)(&client.at_once(&repro.last).await), client.steps)
}

#[tokio::test(start_paused = true)]
async fn each_fault_shows_in_its_stated_steps() {
    for fault in NOTES_FAULTS {
        let outcome = run(&repro_of(fault.name), Config::new(&[fault.name], &[]).unwrap()).await;
        assert_eq!(outcome, (true, fault.steps - control_calls(fault.name)), "{}", fault.name);
    }
}

#[tokio::test(start_paused = true)]
async fn the_correct_application_shows_no_fault() {
    for fault in NOTES_FAULTS {
        let (shows, _) = run(&repro_of(fault.name), Config::new(&[], &["notes"]).unwrap()).await;
        assert!(!shows, "{}", fault.name);
    }
}

#[tokio::test(start_paused = true)]
async fn no_call_before_the_last_can_be_left_out() {
    for fault in NOTES_FAULTS {
        for index in 0..repro_of(fault.name).setup.len() {
            let mut shorter = repro_of(fault.name);
            shorter.setup.remove(index);
            let mut results = Vec::new();
            for faults in [&[fault.name][..], &[]] {
                let mut client = Client::connect(&Config::new(faults, &["notes"]).unwrap()).await;
                for call in &shorter.setup {
                    client.call(call.clone()).await;
                }
                results.push(client.at_once(&shorter.last).await);
            }
            assert_eq!(results[0], results[1], "{} without call {index}", fault.name);
        }
    }
}
