//! Each format, rendered by `merge` from a sample report.

use super::sample;
use crate::support::{Run, Sandbox};
use insta::assert_snapshot;
use serde_json::{Value, json};

const HOSTILE: &str = "<img src=x>]]>```\n# [link](x) {0} | \x1b[2J\0\u{9b}\u{202e}\u{ffff}";
const FILES: [&str; 4] = ["report.html", "junit.xml", "report.sarif", "summary.md"];

fn rendered(report: &Value) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sample::write_shard(&sandbox, "shard", report);
    let run = sandbox.run(&["merge", "shard", "--out", "out"]);
    (sandbox, run)
}

fn sarif_run(sandbox: &Sandbox) -> Value {
    let log: Value = serde_json::from_str(&sandbox.read("out/report.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

#[test]
fn the_terminal_shows_the_authors_failures_in_full_and_ends_with_the_outcome() {
    assert_snapshot!("terminal", rendered(&sample::typical()).1.exits(1).stdout);
}

#[test]
fn junit_fails_with_the_gate_and_skips_what_was_not_exercised() {
    assert_snapshot!("junit", rendered(&sample::typical()).0.read("out/junit.xml"));
}

#[test]
fn markdown_lists_gate_failures_first() {
    assert_snapshot!("markdown", rendered(&sample::typical()).0.read("out/summary.md"));
}

#[test]
fn sarif_locates_each_result_at_its_repro_and_leaves_out_the_accepted() {
    let run = sarif_run(&rendered(&sample::typical()).0);
    let [failure, warning, inherited] = &run["results"].as_array().unwrap()[..] else {
        panic!("{run}");
    };
    let id = "lifecycle.version-negotiation-3fa2";
    let location = &failure["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], format!("out/repros/{id}.jsonl"));
    assert_eq!(failure["partialFingerprints"]["primaryLocationLineHash"], id);
    assert_eq!([&failure["level"], &warning["level"]], ["error", "warning"]);
    assert_eq!(inherited["properties"]["origin"], "sdk");
    assert_eq!(run["properties"]["accepted"].as_array().map(Vec::len), Some(1));
    let described = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(described.iter().map(|rule| &rule["id"])),
        [&inherited["ruleId"], &warning["ruleId"], &failure["ruleId"]]
    );
}

#[test]
fn an_incomplete_run_passes_in_no_format() {
    let mut report = sample::report(&[]);
    report["incomplete"] = "the server asks for a token".into();
    let (sandbox, run) = rendered(&report);
    run.exits(3).says("INCOMPLETE").says("the server asks for a token");
    assert!(!sandbox.report_in("out").passed);
    assert!(
        sandbox.read("out/junit.xml").contains(r#"<error message="the server asks for a token""#)
    );
    assert!(sandbox.read("out/summary.md").starts_with("# mcp-lockstep incomplete"));
    assert_eq!(sarif_run(&sandbox)["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn the_page_draws_a_box_for_each_source_and_a_curve_for_each_link() {
    let mut report = sample::report(&[]);
    let link =
        |to| json!({"from": "create", "value": "id", "to": to, "parameter": "key", "successes": 2});
    report["links"] = json!([link("get"), link("delete")]);
    let page = rendered(&report).0.read("out/report.html");
    let counts =
        [">create <tspan>id<", "<tspan>key<", r#"class="link""#].map(|it| page.matches(it).count());
    assert_eq!(counts, [1, 2, 2]);
}

fn hostile_report() -> Value {
    let mut finding = sample::finding("server.crash-0001", "must", HOSTILE);
    for text in ["/allowed", "/evidence/0", "/exchange/1/text", "/exchange/2/text", "/replay"] {
        *finding.pointer_mut(text).unwrap() = HOSTILE.into();
    }
    finding["why"] = HOSTILE.into();
    finding["citation"]["url"] = "javascript:void(0)".into();
    let mut report = sample::report(&[finding]);
    report["notes"] = json!([HOSTILE]);
    report["next"] = json!({"reason": HOSTILE, "command": HOSTILE});
    report["tools"] =
        json!([{"name": HOSTILE, "calls": 1, "succeeded": 0, "commonest_error": HOSTILE}]);
    report["links"] = json!([{"from": HOSTILE, "value": HOSTILE, "to": HOSTILE, "parameter": HOSTILE, "successes": 1}]);
    for text in ["/target", "/rules/4/reason", "/tools_not_called/0/name", "/stale_baseline/0"] {
        *report.pointer_mut(text).unwrap() = HOSTILE.into();
    }
    report
}

#[test]
fn no_control_character_reaches_any_format() {
    let sandbox = Sandbox::new();
    sample::write_shard(&sandbox, "shard", &hostile_report());
    let mut coloured = sandbox.command(&["merge", "shard", "--out", "out"]);
    let terminal = Run::from(coloured.env("CLICOLOR_FORCE", "1").output().unwrap()).exits(1).stdout;
    let files = FILES.map(|name| sandbox.read(&format!("out/{name}")));
    for text in files.iter().chain([&terminal]) {
        assert!(text.contains("u202e"), "{text}");
        for raw in ["\x1b[2J", "\0", "\u{9b}", "\u{202e}", "\u{ffff}", "\n# [link]"] {
            let is_preformatted = raw.starts_with('\n') && text.starts_with("<!doctype");
            assert!(is_preformatted || !text.contains(raw), "{raw:?} in {text}");
        }
    }
    assert_eq!(sandbox.report_in("out").findings[0].summary, HOSTILE);
}

#[test]
fn markup_stays_text_in_every_format() {
    let (sandbox, _) = rendered(&hostile_report());
    let (html, junit) = (sandbox.read("out/report.html"), sandbox.read("out/junit.xml"));
    assert!(!html.contains("<img") && !html.contains("href=\"javascript"));
    assert!(!junit.contains("<img") && !junit.contains("]]>"));
    let message = sarif_run(&sandbox)["results"][0]["message"]["text"].clone();
    assert!(message.as_str().unwrap().contains(r"\[link\](x) {{0}}"), "{message}");
    // Code is delimited by four backticks here, one more than the server wrote.
    for prose in sandbox.read("out/summary.md").split("````").step_by(2) {
        assert!(!prose.contains("<img") && !prose.contains("[link]"), "{prose}");
    }
}
