//! The correct application, and each of its legal variants.

use crate::client::{Client, add_stock, bare, data, failed, note, notebook, on_first_note, text};
use mcp_lockstep_specimen::{Config, NOTES_STYLES};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;

async fn with_one_note(style: &str) -> Client {
    let mut client = Client::with_styles(&[style]).await;
    client.call(notebook()).await;
    assert!(!failed(&client.call(note("milk")).await));
    client
}

async fn tools(client: &mut Client) -> Vec<Value> {
    let (mut tools, mut params) = (Vec::new(), json!({}));
    loop {
        let page = client.request("tools/list", params).await;
        tools.extend_from_slice(page["tools"].as_array().unwrap());
        let Some(cursor) = page.get("nextCursor") else { return tools };
        params = json!({"cursor": cursor});
    }
}

#[tokio::test(start_paused = true)]
async fn every_tool_succeeds_in_every_style_with_serial_ids() {
    let calls = [
        notebook(),
        bare("list_notebooks"),
        note("milk"),
        ("edit_note", json!({"note_id": "note-1", "old_text": "milk", "new_text": "tea"})),
        ("tag_note", json!({"note_id": "note-1", "tag": "food"})),
        ("add_comment", json!({"note_id": "note-1", "text": "green"})),
        ("resolve_comment", json!({"comment_id": 1})),
        on_first_note("get_note"),
        bare("list_notes"),
        ("search_notes", json!({"query": "TEA"})),
        on_first_note("delete_note"),
        ("enqueue_job", json!({"task": "print"})),
        bare("claim_job"),
        add_stock(),
        ("get_stock", json!({"item": "pens"})),
        bare("get_stats"),
    ];
    let names = NOTES_STYLES.iter().map(|style| style.name);
    let all: Vec<_> = names.filter(|name| *name != "notes-random-ids").collect();
    for styles in all.chunks(1).chain([&all[..]]) {
        let mut client = Client::with_styles(styles).await;
        let tools = tools(&mut client).await;
        assert_eq!(tools.len(), calls.len());
        for call in &calls {
            let tool = tools.iter().find(|tool| tool["name"] == call.0).unwrap();
            let mut result = client.call(call.clone()).await;
            if failed(&result) && styles.contains(&"notes-throttled") {
                result = client.call(call.clone()).await;
            }
            assert!(!failed(&result), "{styles:?}: {result}");
            assert_eq!(tool["outputSchema"].is_object(), result["structuredContent"].is_object());
            assert_eq!(tool["annotations"].is_null(), styles.contains(&"notes-no-annotations"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn random_ids_differ_between_servers_and_name_their_notes() {
    let mut ids = Vec::new();
    for _ in 0..2 {
        let mut client = with_one_note("notes-random-ids").await;
        let id = data(&client.call(note("tea")).await)["id"].take();
        assert_eq!(data(&client.call(("get_note", json!({"note_id": id}))).await)["text"], "tea");
        ids.push(id);
    }
    assert_ne!(ids[0], ids[1]);
}

#[tokio::test(start_paused = true)]
async fn timestamps_are_times() {
    let mut client = with_one_note("notes-timestamps").await;
    let note = data(&client.call(on_first_note("get_note")).await);
    humantime::parse_rfc3339(note["updated_at"].as_str().unwrap()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn counters_count_every_call() {
    let stats = data(&with_one_note("notes-counters").await.call(bare("get_stats")).await);
    assert_eq!(stats["total_calls"], 3);
    let by_tool = json!({"create_note": 1, "create_notebook": 1, "get_stats": 1});
    assert_eq!(stats["calls_by_tool"], by_tool);
}

#[tokio::test(start_paused = true)]
async fn lists_come_in_any_order() {
    let mut client = with_one_note("notes-any-order").await;
    client.call(note("tea")).await;
    let lists = client.at_once(&vec![bare("list_notes"); 64]).await;
    assert_eq!(lists.iter().map(text).collect::<BTreeSet<_>>().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn prose_holds_the_id_and_the_text() {
    let mut client = with_one_note("notes-prose").await;
    assert_eq!(text(&client.call(note("tea")).await), "Created note note-2.");
    let expected = "Note note-1: plan (in work)\nTags: none\n\nmilk\n\nNo comments.";
    assert_eq!(text(&client.call(on_first_note("get_note")).await), expected);
}

#[tokio::test(start_paused = true)]
async fn a_note_in_the_trash_is_marked_and_unlisted() {
    let mut client = with_one_note("notes-soft-delete").await;
    client.call(on_first_note("delete_note")).await;
    assert_eq!(data(&client.call(on_first_note("get_note")).await)["deleted"], true);
    assert_eq!(data(&client.call(bare("list_notes")).await)["notes"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_lagging_search_catches_up() {
    let mut client = with_one_note("notes-lagging-search").await;
    let search = ("search_notes", json!({"query": "milk"}));
    tokio::time::sleep(Duration::from_millis(190)).await;
    assert_eq!(data(&client.call(search.clone()).await)["matches"], json!([]));
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(data(&client.call(search).await)["matches"][0]["id"], "note-1");
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_refused_as_busy_is_not_made() {
    let mut client = Client::with_styles(&["notes-busy"]).await;
    let results = client.at_once(&[add_stock(), add_stock()]).await;
    assert!(failed(&results[1]) && text(&results[1]).contains("try again"));
    assert_eq!(data(&client.call(add_stock()).await)["in_stock"], 2);
}

/// The totals that two connections are told when each adds one item at the same time.
async fn totals(one: &Config, other: &Config) -> [i64; 2] {
    let (mut one, mut other) = (Client::connect(one).await, Client::connect(other).await);
    let results = tokio::join!(one.call(add_stock()), other.call(add_stock()));
    let mut totals = [results.0, results.1].map(|it| data(&it)["in_stock"].as_i64().unwrap());
    totals.sort_unstable();
    totals
}

#[tokio::test(start_paused = true)]
async fn connections_share_a_store_only_in_that_style() {
    let [own, shared] = ["notes", "notes-shared-store"].map(|it| Config::new(&[], &[it]).unwrap());
    assert_eq!(totals(&own, &own).await, [1, 1]);
    assert_eq!(totals(&shared, &shared).await, [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn servers_that_share_a_file_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Config::default().with_store_file(&folder.path().join("notes.json")).unwrap();
    assert_eq!(totals(&open(), &open()).await, [1, 2]);
}

#[test]
fn a_file_that_is_no_store_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("letter.txt");
    std::fs::write(&path, "Dear all").unwrap();
    let refusal = Config::default().with_store_file(&path).unwrap_err();
    assert!(refusal.to_string().contains("letter.txt as the store"));
    assert_eq!(std::fs::read_to_string(path).unwrap(), "Dear all");
}
