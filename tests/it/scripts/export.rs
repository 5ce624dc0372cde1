//! The shell form. `tests/exports/run` covers every form on every transport.

use crate::support::{HttpSpecimen, Run, Sandbox, faulty, lines, repository, request, specimen};
use crate::transports::stub::{Asked, Stub, respond};
use serde_json::json;
use std::io::Write;

fn export(sandbox: &Sandbox, script: &str, target: &[&str]) -> Run {
    let script = repository(&format!("tests/exports/scripts/{script}.jsonl"));
    let words = ["export", script.to_str().unwrap(), "--as", "sh", "-o", "test.sh"];
    sandbox.run(&[&words, target].concat())
}

#[test]
fn a_repros_test_fails_until_the_server_is_fixed() {
    for (fault, script) in [
        ("lifecycle.version-negotiation", "unknown-version"),
        ("server.crash", "late-cancel"),
        ("result.type", "modern-prompts"),
    ] {
        let sandbox = Sandbox::new();
        export(&sandbox, script, &["--stdio", &faulty(&[fault])]).exits(0);
        assert!(sandbox.read("test.sh").contains("# https://"));
        let mut test = sandbox.program("sh");
        test.arg("test.sh");
        Run::from(test.output().unwrap()).exits(1).says("Not so: ");
        Run::from(test.env("MCP_COMMAND", specimen(&[])).output().unwrap()).exits(0);
        // A server that is not there proves nothing.
        Run::from(test.env("MCP_COMMAND", "true").output().unwrap()).exits(1);
    }
}

#[test]
fn no_test_is_written_that_could_not_fail() {
    let sandbox = Sandbox::new();
    export(&sandbox, "unknown-version", &["--stdio", &specimen(&[])])
        .exits(1)
        .says("could not fail");
    assert!(!sandbox.path("test.sh").exists());
}

#[test]
fn the_named_finding_is_awaited_and_a_test_of_another_says_so() {
    let sandbox = Sandbox::new();
    let (named, other) = (faulty(&["jsonrpc.envelope:both"]), faulty(&["jsonrpc.envelope"]));
    let list = request(2, "resources/list", json!({}));
    sandbox.write("in.jsonl", lines([super::initialize(1), super::initialized(), list]));
    sandbox.run(&["shrink", "in.jsonl", "-o", "repro.jsonl", "--stdio", &named]).exits(0);
    let export = |server: &str| {
        let run = sandbox.run(&["export", "repro.jsonl", "--as", "sh", "--stdio", server]).exits(0);
        assert_eq!(run.stdout.contains("The test is of"), !run.stderr.is_empty());
        (run.stdout.contains("/error=null"), run.stderr)
    };

    for server in [&named, sandbox.changing_server(&other, &named)] {
        assert_eq!(export(server), (true, String::new()));
    }
    let (tests_the_named, caveat) = export(&other);
    assert!(!tests_the_named && caveat.contains("names another finding"), "{caveat}");
}

#[test]
fn a_fault_in_oauth_metadata_is_not_taken_for_one_of_the_status() {
    let sandbox = Sandbox::new();
    let export_from = |fault| {
        let server = HttpSpecimen::start(&["--require-token", "s3cret", "--fault", fault]);
        export(&sandbox, "oauth", &["--http", &server.url, "--token", "s3cret"])
    };
    for (fault, offender) in [
        ("auth.metadata", "'/resource=\""),
        ("auth.issuer", "'/issuer=\""),
        ("auth.scope", "'header:www-authenticate="),
    ] {
        export_from(fault).exits(0);
        assert!(sandbox.read("test.sh").contains(offender), "{fault}");
    }
    assert!(export_from("auth.challenge").exits(0).stderr.is_empty());
}

#[test]
fn metadata_is_fetched_without_credentials_on_any_origin() {
    let issuer = Stub::start(|_: &Asked, out: &mut dyn Write| respond(out, 200, "", "{}"));
    let origin = issuer.url.trim_end_matches("/mcp");
    let server = HttpSpecimen::start(&["--require-token", "s3cret"]);
    let sandbox = Sandbox::new();
    let fetch = |url| json!({"http": "GET", "url": url, "expect": {"status": 200}});
    let own = "{origin}/.well-known/oauth-protected-resource/mcp";
    sandbox.write("in.jsonl", lines([fetch(own), fetch(&issuer.url)]));
    let target = ["--http", &server.url, "--token", "s3cret", "--allow-origin", origin];
    let export = ["export", "in.jsonl", "--as", "sh"];
    let run = sandbox.run(&[&export[..], &target].concat()).exits(0).says("also contacts");
    assert!(run.stdout.contains(&format!("'{}'", issuer.url)), "{}", run.stdout);
    assert!(!run.stdout.contains("$MCP_TOKEN"), "{}", run.stdout);
}

#[test]
fn a_member_is_missed_only_in_a_document_that_is_there() {
    let lacking = Stub::start(|asked: &Asked, out: &mut dyn Write| match asked.path.as_str() {
        "/mcp" => respond(out, 401, "www-authenticate: Bearer\r\n", ""),
        _ => respond(
            out,
            200,
            "content-type: application/json\r\n",
            r#"{"authorization_servers": ["https://a.invalid"]}"#,
        ),
    });
    let sandbox = Sandbox::new();
    let fetch = json!({"http": "GET", "url": "{origin}/.well-known/oauth-protected-resource/mcp"});
    sandbox.write("in.jsonl", lines([json!({"lockstep": 1, "rule": "auth.metadata"}), fetch]));
    let export = ["export", "in.jsonl", "--as", "sh", "--http", &lacking.url];
    let test = sandbox.run(&export).exits(0).stdout;
    let words: Vec<_> = test.split_whitespace().filter(|word| *word != "\\").collect();
    assert!(words.join(" ").contains("'status=200' 'body' '!/resource'"), "{test}");
}

#[test]
fn a_command_that_lost_a_secret_has_to_be_given_again() {
    let server = specimen(&["--http", "{port}", "--require-token", "s3cret-token"]);
    let target = ["--http", "http://127.0.0.1:{port}/mcp", "--spawn", &server];
    let sandbox = Sandbox::new();
    export(&sandbox, "silent-stream", &[&target[..], &["--token", "s3cret-token"]].concat())
        .exits(0)
        .says("Set MCP_COMMAND");
    let test = sandbox.read("test.sh");
    assert!(test.contains("# Set MCP_COMMAND") && !test.contains("s3cret"));
}
