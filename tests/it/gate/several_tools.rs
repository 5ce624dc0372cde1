//! A mistake in one tool says nothing about another, so each is confirmed by itself.

use super::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
enum Deletion {
    Forgotten,
    /// The item is still served, as withdrawn. Only a run without the deletion can show that.
    Marked,
}

/// Adds tools that add, get and delete items of one kind.
fn with_items(toolbox: Toolbox, noun: &str, deletion: Deletion) -> Toolbox {
    let items = Arc::new(Mutex::new(Vec::<Value>::new()));
    let (stored, key) = (items.clone(), format!("{noun}_id"));
    let (prefix, own_key) = (noun.to_owned(), key.clone());
    let add = move |arguments: &Value| {
        let mut items = stored.lock().unwrap();
        let id = format!("{prefix}-{}", 70 + items.len());
        items.push(json!({&own_key: id, "title": arguments["title"], "status": "held"}));
        text(&json!({&own_key: id}).to_string())
    };
    let with_item = |act: fn(&mut Value, Deletion) -> Act| {
        let (items, key) = (items.clone(), key.clone());
        move |arguments: &Value| {
            let mut items = items.lock().unwrap();
            let item = items.iter_mut().find(|it| it[&key] == arguments[&key]);
            item.map_or(failure("No such item"), |item| act(item, deletion))
        }
    };
    let delete = with_item(|item, deletion| {
        if matches!(deletion, Deletion::Marked) {
            item["status"] = "withdrawn".into();
        }
        text("done")
    });
    let id = json!({&key: {"type": "string"}});
    toolbox
        .tool(&format!("add_{noun}"), json!({"title": {"type": "string"}}), add)
        .writer()
        .tool(&format!("get_{noun}"), id.clone(), with_item(|item, _| text(&item.to_string())))
        .tool(&format!("delete_{noun}"), id, delete)
        .writer()
}

/// What each finding of `tools.deleted-served` concerns.
async fn accused(of_books: Deletion, of_films: Deletion) -> Vec<String> {
    let mut settings = Toolbox::settings_for_each_connection(move || {
        with_items(with_items(Toolbox::default(), "book", of_books), "film", of_films)
    });
    settings.allow_tools.push("*".into());
    settings.search.cases = Some(3);
    let report = run(&settings, Job::Fuzz).await;
    let findings = report.findings.iter().filter(|it| it.rule == "tools.deleted-served");
    let mut accused = Vec::from_iter(findings.map(|it| it.concerns.join(", ")));
    accused.sort();
    accused
}

#[tokio::test(start_paused = true)]
async fn a_correct_tool_is_not_named_in_the_finding_of_a_faulty_one() {
    assert_eq!(accused(Deletion::Forgotten, Deletion::Marked).await, ["tool delete_book"]);
    assert_eq!(accused(Deletion::Marked, Deletion::Forgotten).await, ["tool delete_film"]);
}

#[tokio::test(start_paused = true)]
async fn each_faulty_tool_gets_a_finding_of_its_own() {
    let accused = accused(Deletion::Forgotten, Deletion::Forgotten).await;
    assert_eq!(accused, ["tool delete_book", "tool delete_film"]);
}

/// The `faulty` tools fail whenever a call has no `arguments`. The tool `warming` turns away its
/// first such call on a connection, and serves the next.
async fn accused_of_needing_arguments(faulty: &[String]) -> Vec<Vec<String>> {
    let names = [faulty, &["warming".to_owned()]].concat();
    let settings = Toolbox::settings_for_each_connection(move || {
        let is_warm = AtomicBool::new(false);
        let tools = names
            .iter()
            .fold(Toolbox::default(), |tools, name| tools.tool(name, json!({}), |_| text("done")));
        tools.filter(move |request| {
            let params = &request["params"];
            let is_bare = request["method"] == "tools/call" && params.get("arguments").is_none();
            let name = params["name"].as_str().filter(|_| is_bare)?;
            let fails = name.starts_with("faulty")
                || (name == "warming" && !is_warm.swap(true, Ordering::Relaxed));
            fails.then(|| failure("That did not work"))
        })
    });
    let findings = check(&settings).await.findings.into_iter();
    findings.filter(|it| it.rule == "tools.optional-required").map(|it| it.concerns).collect()
}

#[tokio::test(start_paused = true)]
async fn a_finding_names_every_tool_with_the_mistake_and_none_that_was_only_busy() {
    for count in [1, 14] {
        let faulty = Vec::from_iter((0..count).map(|at| format!("faulty{at:02}")));
        let expected = Vec::from_iter(faulty.iter().map(|name| format!("tool {name}")));
        assert_eq!(accused_of_needing_arguments(&faulty).await, [expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_may_need_either_of_two_optional_parameters() {
    const RULE: &str = "tools.optional-required";
    for (refusal, is_accused) in [
        ("ip or cidr is required", false),
        ("No fields to update", false),
        ("ip is required", true),
    ] {
        let string = json!({"type": "string"});
        let serve =
            move |it: &Value| if it["ip"].is_null() { failure(refusal) } else { text("ok") };
        let tool = Toolbox::default().tool("locate", json!({}), serve);
        let settings = tool.optional("ip", string.clone()).optional("cidr", string).settings();
        let steps = [call_with(1, "locate", json!({})), call_with(2, "locate", json!({"ip": "a"}))];
        let report = replay(&settings, &repro(RULE, steps)).await;
        assert_eq!(report.findings.iter().any(|it| it.rule == RULE), is_accused, "{refusal}");
    }
}
