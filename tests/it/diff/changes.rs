//! Each kind of change is one finding, and an addition is a note.

use super::{assert_findings, assert_notes, diff, rewritten, settings, specimen};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

fn change_the_lists(message: &mut Value) {
    if let Some(capabilities) = message.pointer_mut("/result/capabilities") {
        capabilities.as_object_mut().unwrap().remove("prompts");
    }
    let Some(tools) = message.pointer_mut("/result/tools").and_then(Value::as_array_mut) else {
        return;
    };
    for tool in tools {
        match tool["name"].as_str().unwrap() {
            "media" => tool["name"] = json!("show"),
            "wait" => tool["inputSchema"]["properties"]["ms"]["maximum"] = json!(10),
            "add" => tool["outputSchema"]["required"] = json!([]),
            "log" => tool["annotations"]["readOnlyHint"] = json!(false),
            "erase" => tool["annotations"] = json!({"readOnlyHint": true, "openWorldHint": false}),
            "echo" => tool["description"] = json!("Says it again."),
            _ => {}
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_smaller_surface_fails_and_only_what_both_call_safe_is_called() {
    let report = diff(&settings(rewritten(change_the_lists), specimen(&[], &[]))).await;
    assert_findings(
        &report,
        &[
            ("diff.removed", "capability prompts"),
            ("diff.removed", "tool media"),
            ("diff.input-schema", "tool wait now has maximum 10 at /ms"),
            ("diff.output-schema", "tool add no longer promises a member at /sum"),
            ("diff.annotations", "tool log no longer declares readOnlyHint"),
        ],
    );
    assert_notes(&report, &["(new): tool show", "(another description): tool echo"]);
    let calls = |name| report.tools.iter().find(|it| it.name == name).unwrap().calls;
    assert_eq!(["log", "erase", "show"].map(calls), [0; 3]);
    assert!(calls("echo") > 0);
}

fn change_the_answers(message: &mut Value) {
    let text = message.pointer("/result/content/0/text").and_then(Value::as_str);
    if message["method"] == "notifications/progress" || message["params"]["level"] == "debug" {
        *message = Value::Null;
    } else if let Some(text) = text.filter(|text| text.len() > 8192 && !text.is_ascii()) {
        let chunks = text.as_bytes().chunks(4096).map(String::from_utf8_lossy);
        message["result"]["content"][0]["text"] = chunks.collect::<String>().into();
    } else if let Some(sum) = message.pointer_mut("/result/structuredContent/sum") {
        *sum = json!(sum.as_i64().unwrap().abs());
        message["result"]["structuredContent"]["exact"] = json!(true);
    } else if message["error"].is_object() {
        message["error"]["message"] = json!("Das geht nicht.");
    } else if let Some(server) = message.pointer_mut("/result/serverInfo") {
        server["version"] = json!("99");
    }
}

#[tokio::test(start_paused = true)]
async fn other_answers_fail_but_other_wording_does_not() {
    let report = diff(&settings(rewritten(change_the_answers), specimen(&[], &[]))).await;
    assert_findings(
        &report,
        &[
            ("diff.progress", "tool wait sends 0 progress notifications"),
            ("diff.notifications", "notifications/message"),
            ("diff.result", "tool echo has a text of"),
            ("diff.result", "at /structuredContent/sum"),
        ],
    );
    assert_notes(&report, &["(new member exact): tool add"]);
}

#[tokio::test(start_paused = true)]
async fn refusals_deaths_and_lost_revisions_hide_no_later_change() {
    let faults = ["server.crash:astral", "tools.valid-refused", "resources.not-found"];
    let mut settings = settings(specimen(&faults, &["only-2025-06-18"]), specimen(&[], &[]));
    settings.revisions.clear();
    let report = diff(&settings).await;
    assert_findings(
        &report,
        &[
            ("diff.removed", "revision 2026-07-28"),
            ("diff.liveness", "only the target dies"),
            ("diff.outcome", "tool orders gets a result with isError"),
            ("diff.error-code", "gets error -32603, and error -32002"),
        ],
    );
    assert_eq!(report.revisions, [Revision::V2025_06_18]);
    let removed = report.findings.iter().find(|it| it.rule == "diff.removed").unwrap();
    assert_eq!(removed.concerns.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_found_and_shrunk() {
    let drop_audio = |message: &mut Value| {
        if message["result"]["content"][0]["type"] == "audio" {
            *message = Value::Null;
        }
    };
    let report = diff(&settings(rewritten(drop_audio), specimen(&[], &[]))).await;
    assert_findings(&report, &[("diff.liveness", "tool media gets no answer")]);
    assert_eq!(report.findings[0].steps, 3);
}
