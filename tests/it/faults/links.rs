//! Values that pass from one tool to another: learned in a run, given by the user, or in a log.

use crate::support::{Sandbox, handshake, lines, request, specimen};
use mcp_lockstep_core::finding::ToolRow;
use serde_json::{Value, json};

const CHECK: [&str; 2] = ["check", "--revision=2025-11-25"];

fn row(sandbox: &Sandbox, tool: &str) -> ToolRow {
    sandbox.report().tools.into_iter().find(|row| row.name == tool).unwrap()
}

#[test]
fn check_follows_random_ids_through_prose_and_reports_the_links() {
    let sandbox = Sandbox::new();
    let server = specimen(&["--style=notes-random-ids", "--style=notes-prose"]);
    let flags = ["--allow-tool=create_*", "--allow-tool=*_comment", "--stdio", &server];
    sandbox.run(&[&CHECK[..], &flags].concat()).exits(0);
    assert!(row(&sandbox, "resolve_comment").succeeded > 0);
    assert_eq!(row(&sandbox, "delete_note").calls, 0);
    let links = sandbox.report().links;
    let is_linked = |to, parameter| links.iter().any(|it| it.to == to && it.parameter == parameter);
    assert!(is_linked("add_comment", "note_id"), "{links:?}");
    assert!(is_linked("resolve_comment", "comment_id"), "{links:?}");
}

fn call(id: i64, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

fn create_note() -> [Value; 2] {
    let note = json!({"notebook": "home", "title": "Tea", "text": "Buy some"});
    [call(1, "create_notebook", json!({"name": "home"})), call(2, "create_note", note)]
}

#[test]
fn a_given_value_reaches_a_tool_that_no_link_does() {
    let sandbox = Sandbox::new();
    sandbox.write("setup.jsonl", format!("{{\"lockstep\": 1}}\n{}", lines(create_note())));
    let server = specimen(&["--style=notes"]);
    let flags = ["--setup=setup.jsonl", "--deny-tool=[ls]*", "--stdio", &server];
    let check = [&CHECK[..], &flags].concat();
    sandbox.run(&check).exits(0).says("1 tool never succeeded: get_note").says("--value");
    assert!(row(&sandbox, "get_note").commonest_error.unwrap().contains("Note not found"));

    sandbox.run(&[&check[..], &["--value=get_note.note_id=note-1"]].concat()).exits(0);
    assert!(row(&sandbox, "get_note").succeeded > 0);
    sandbox.write("lockstep.toml", r#"value = ['note_id="note-1"']"#);
    sandbox.run(&check).exits(0);
    assert!(row(&sandbox, "get_note").succeeded > 0);
}

#[test]
fn an_id_in_the_prose_of_a_log_is_taken_from_the_new_reply() {
    let sandbox = Sandbox::new();
    let created = json!({"content": [{"type": "text", "text": "Created note 7f3a90c1d2e4."}]});
    let about_it = |id, tool| call(id, tool, json!({"note_id": "7f3a90c1d2e4"}));
    let log = handshake().into_iter().chain(create_note()).chain([
        json!({"jsonrpc": "2.0", "id": 2, "result": created}),
        call(3, "list_notebooks", json!({})),
        about_it(4, "delete_note"),
        about_it(5, "get_note"),
    ]);
    sandbox.write("in.log", lines(log));
    let styles = ["--style=notes-random-ids", "--style=notes-prose"];
    let faulty = specimen(&[&styles[..], &["--fault=server.crash:stale-handle"]].concat());
    sandbox.run(&["shrink", "in.log", "-o", "repro.jsonl", "--stdio", &faulty]).exits(0);
    let repro = sandbox.read("repro.jsonl");
    assert!(repro.contains(r#""$from""#) && !repro.contains("list_notebooks"), "{repro}");
    sandbox.run(&["replay", "repro.jsonl", "--stdio", &faulty]).exits(1).says("server.crash");
    sandbox.run(&["replay", "repro.jsonl", "--stdio", &specimen(&styles)]).exits(0);
}
