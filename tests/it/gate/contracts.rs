//! Annotations, on a small store of values whose tools each test changes in one way.

use super::*;
use mcp_lockstep_core::finding::Status;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

#[derive(Default)]
struct Store {
    values: BTreeMap<String, String>,
    calls: u64,
}

#[derive(Clone, Copy, Default)]
struct Quirks {
    /// What every reply ends in, given the number of the call.
    stamp: Option<fn(u64) -> String>,
    appends: bool,
    /// It turns away every third call.
    is_busy: bool,
    /// The name of the read-only tool that empties the store.
    wipes: &'static str,
}

fn store(quirks: Quirks) -> Settings {
    let mut settings = Toolbox::settings_for_each_connection(move || {
        let store = Arc::new(Mutex::new(Store::default()));
        let handler = |name: &'static str| {
            let store = store.clone();
            move |arguments: &Value| serve(name, arguments, quirks, &mut store.lock().unwrap())
        };
        let string = json!({"type": "string"});
        Toolbox::default()
            .tool("set_value", json!({"key": string, "value": string}), handler("set_value"))
            .annotated(json!({"idempotentHint": true}))
            .tool("check_health", json!({}), handler("check_health"))
            .tool("list_values", json!({}), handler("list_values"))
            .tool("show_version", json!({}), handler("show_version"))
    });
    settings.allow_tools.push("*".into());
    settings
}

fn serve(tool: &str, arguments: &Value, quirks: Quirks, store: &mut Store) -> Act {
    store.calls += 1;
    if quirks.is_busy && store.calls.is_multiple_of(3) {
        return failure("Busy, try again");
    }
    if tool == quirks.wipes {
        store.values.clear();
    }
    let answer = match (tool, arguments["key"].as_str(), arguments["value"].as_str()) {
        ("set_value", Some(key), Some(value)) => {
            let stored = store.values.entry(key.to_owned()).or_default();
            if !quirks.appends {
                stored.clear();
            }
            stored.push_str(value);
            json!("saved")
        }
        ("set_value", ..) => return Act::Error(-32602),
        ("list_values", ..) => json!(Vec::from_iter(&store.values)),
        _ => json!("fine"),
    };
    let stamp = quirks.stamp.map(|stamp| stamp(store.calls));
    text(&json!({"answer": answer, "stamp": stamp}).to_string())
}

const STAMPS: [fn(u64) -> String; 4] = [
    |calls| format!("{:x}", 0x5f3a_0000 + calls),
    |calls| format!("req-2026-{calls}"),
    |calls| format!("{} credits", 1000 - calls),
    |calls| format!("This was your {calls}th try."),
];

#[tokio::test(start_paused = true)]
async fn a_correct_store_keeps_its_annotations() {
    for is_busy in [false, true] {
        let report = check(&store(Quirks { is_busy, ..Quirks::default() })).await;
        assert_passes(&report);
        for id in ["tools.read-only", "tools.idempotent"] {
            assert_eq!(rule(&report, id).status, Status::Held, "{id}");
            assert!(report.findings.iter().all(|it| it.rule != id), "{id}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_counter_of_calls_is_no_state_however_it_is_spelled() {
    for stamp in STAMPS {
        assert_passes(&check(&store(Quirks { stamp: Some(stamp), ..Quirks::default() })).await);
    }
}

#[tokio::test(start_paused = true)]
async fn text_that_is_appended_twice_is_found_beside_a_counter() {
    for stamp in [None, Some(STAMPS[0])] {
        let report = check(&store(Quirks { appends: true, stamp, ..Quirks::default() })).await;
        assert_eq!(only_failure(&report).rule, "tools.idempotent");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reading_tool_without_arguments_cannot_hide_that_it_wipes_the_store() {
    for wipes in ["check_health", "show_version"] {
        let report = check(&store(Quirks { wipes, ..Quirks::default() })).await;
        let finding = only_failure(&report);
        assert_eq!(finding.rule, "tools.read-only");
        assert_eq!(finding.concerns, [format!("tool {wipes}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_whose_annotation_no_tool_has_is_not_verified_for_that_reason() {
    let report = check(&store(Quirks::default())).await;
    let outcome = serde_json::to_string(rule(&report, "tools.non-destructive")).unwrap();
    assert!(outcome.contains("no tool declares destructiveHint: false"), "{outcome}");
}

/// One seat, which the first claim gets after a second. Every later claim is refused. With
/// `is_overwritten`, one that comes within that second takes the seat all the same.
fn seat(is_overwritten: bool) -> Settings {
    const DELAY: Duration = Duration::from_secs(1);
    Toolbox::settings_for_each_connection(move || {
        let seat = Arc::new(Mutex::new(None::<(Value, Instant)>));
        let shown = seat.clone();
        let claim = move |arguments: &Value| {
            let mut seat = seat.lock().unwrap();
            let Some((holder, since)) = seat.as_mut() else {
                *seat = Some((arguments["name"].clone(), Instant::now()));
                return Act::After(DELAY, Box::new(text("claimed")));
            };
            if is_overwritten && since.elapsed() < DELAY {
                *holder = arguments["name"].clone();
            }
            Act::Error(-32602)
        };
        let show = move |_: &Value| {
            text(&json!({"holder": shown.lock().unwrap().as_ref().map(|it| &it.0)}).to_string())
        };
        Toolbox::default()
            .tool("set_holder", json!({"name": {"type": "string"}}), claim)
            .writer()
            .tool("get_holder", json!({}), show)
    })
}

#[tokio::test(start_paused = true)]
async fn writes_of_which_one_is_refused_hold_only_if_an_order_gives_their_state_too() {
    const RULE: &str = "tools.concurrent-writes";
    let claim = |id, name: &str| {
        let send = call_with(id, "set_holder", json!({"name": name}));
        json!({"send": send, "wait": false, "label": name})
    };
    let steps = [
        claim(1, "zq1z"),
        claim(2, "zq2z"),
        json!({"await": "zq1z"}),
        json!({"await": "zq2z"}),
        json!({"send": call(3, "get_holder"), "observe": true}),
    ];
    for (is_overwritten, status) in [(false, Status::Held), (true, Status::NotVerified)] {
        let report = replay(&seat(is_overwritten), &repro(RULE, steps.clone())).await;
        assert_eq!(rule(&report, RULE).status, status, "{:#?}", report.findings);
    }
}

#[tokio::test(start_paused = true)]
async fn a_label_that_is_added_twice_is_found_among_random_ids() {
    let connections = AtomicU64::new(0);
    let mut settings = Toolbox::settings_for_each_connection(move || {
        let number = connections.fetch_add(1, Ordering::Relaxed);
        let id = format!("book_{:016x}", (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let labels = Arc::new(Mutex::new(Vec::new()));
        let (shown, own_id) = (labels.clone(), id.clone());
        let label = move |arguments: &Value| {
            if arguments["book_id"] != own_id {
                return failure("No such book");
            }
            labels.lock().unwrap().push(arguments["label"].clone());
            text("saved")
        };
        let list = move |_: &Value| {
            text(&json!([{"book_id": id, "labels": *shown.lock().unwrap()}]).to_string())
        };
        let string = json!({"type": "string"});
        Toolbox::default()
            .tool("list_books", json!({}), list)
            .tool("label_book", json!({"book_id": string, "label": string}), label)
            .annotated(json!({"idempotentHint": true}))
    });
    settings.allow_tools.push("*".into());
    assert_eq!(only_failure(&check(&settings).await).rule, "tools.idempotent");
}
