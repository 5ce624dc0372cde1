//! The library API, used as a Rust server's own tests would use it.

mod fuzz_target;
mod strategy;

use arbitrary::Unstructured;
use mcp_lockstep::{Checker, Report, Script};
use mcp_lockstep_specimen::{self as specimen, Config};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"1999-01-01","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}"#;

async fn correct(stream: DuplexStream) {
    specimen::serve(Config::default(), stream).await;
}

fn faulty(fault: &str) -> Checker {
    Checker::serving(specimen::server(Config::new(&[fault], &[]).unwrap()))
}

fn paused_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap()
}

/// Agrees to any version, and panics at any other request.
async fn careless(stream: DuplexStream) {
    let (reader, mut writer) = tokio::io::split(stream);
    let mut lines = BufReader::new(reader).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let request: serde_json::Value = serde_json::from_str(&line).unwrap();
        if request.get("id").is_none() {
            continue;
        }
        assert_eq!(request["method"], "initialize");
        let reply = serde_json::json!({"jsonrpc": "2.0", "id": request["id"], "result": {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {},
            "serverInfo": {"name": "careless", "version": "1"},
        }});
        writer.write_all(format!("{reply}\n").as_bytes()).await.unwrap();
    }
}

fn failing_rules(report: &Report) -> Vec<&str> {
    report.findings().filter(|finding| finding.fails_gate()).map(|finding| finding.rule()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_correct_server_passes_over_any_reader_and_writer() {
    let checker = Checker::connecting(|| async {
        let (client, server) = tokio::io::duplex(1024);
        tokio::spawn(correct(server));
        tokio::io::split(client)
    });
    let report = checker.strict().seed(1).cases(3).fuzz().await.unwrap();
    report.assert_passed();
    assert_eq!(report.findings().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_script_shows_a_fault_with_its_citation() {
    let report = Checker::serving(careless).replay(&INITIALIZE.parse().unwrap()).await.unwrap();
    assert!(!report.passed());
    assert_eq!(failing_rules(&report), ["lifecycle.version-negotiation"]);
    assert!(report.to_string().contains("lifecycle#version-negotiation"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_a_crash() {
    let opening = INITIALIZE.replace("1999-01-01", "2025-11-25");
    let script = format!(
        "{opening}\n{}\n{}",
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#
    );
    let report = Checker::serving(careless).replay(&script.parse().unwrap()).await.unwrap();
    assert_eq!(failing_rules(&report), ["server.crash"]);
}

#[tokio::test(start_paused = true)]
async fn drawn_scripts_pass_on_a_correct_server() {
    let checker = Checker::serving(correct);
    let mut runner = TestRunner::deterministic();
    let scripts = [
        checker.scripts().await.unwrap().new_tree(&mut runner).unwrap().current(),
        Script::strategy().new_tree(&mut runner).unwrap().current(),
        Unstructured::new(&[7; 64]).arbitrary().unwrap(),
    ];
    for script in scripts {
        let reread: Script = script.to_string().parse().unwrap();
        assert_eq!(reread.to_string(), script.to_string());
        checker.replay(&reread).await.unwrap().assert_passed();
    }
}

#[test]
fn a_bad_script_is_an_error_that_names_the_line() {
    let error = "{\"lockstep\":1}\n{\"sned\":{}}".parse::<Script>().unwrap_err();
    assert!(error.to_string().contains("script:2"), "{error}");
}
