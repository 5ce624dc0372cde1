//! Tests exported in the shell form. `tests/exports/run` covers every form on every transport.

use super::{initialize, initialized, write_session};
use crate::support::{HttpSpecimen, Run, Sandbox, faulty, lines, repository, request, specimen};
use crate::transports::stub::{Asked, Stub, except, reply, respond};
use serde_json::{Value, json};
use std::io::Write;

pub fn shared_script(name: &str) -> String {
    repository(&format!("tests/exports/scripts/{name}.jsonl")).display().to_string()
}

pub fn export(sandbox: &Sandbox, script: &str, target: &[&str]) -> Run {
    sandbox.run(&[&["export", script, "--as", "sh", "-o", "test.sh"], target].concat())
}

pub fn run_test(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Run {
    sandbox.program("sh").arg("test.sh").envs(variables.iter().copied()).output().unwrap().into()
}

/// A server that gives this result for `method`.
fn answering(method: &'static str, result: Value) -> Stub {
    Stub::start(except(method, move |asked: &Asked, out: &mut dyn Write| {
        reply(asked, out, &format!(r#""result":{result}"#))
    }))
}

#[test]
fn a_repros_test_fails_until_the_server_is_fixed() {
    for (fault, script) in [
        ("lifecycle.version-negotiation", "unknown-version"),
        ("server.crash", "late-cancel"),
        ("result.type", "modern-prompts"),
    ] {
        let sandbox = Sandbox::new();
        export(&sandbox, &shared_script(script), &["--stdio", &faulty(&[fault])]).exits(0);
        assert!(sandbox.read("test.sh").contains("# https://"));
        run_test(&sandbox, &[]).exits(1).says("the server is still wrong");
        run_test(&sandbox, &[("MCP_COMMAND", &specimen(&[]))]).exits(0);
        assert!(!sandbox.path("lockstep-out").exists());
    }
}

#[test]
fn a_repros_test_fails_on_another_wrong_answer() {
    let listing = |name| {
        answering(
            "tools/list",
            json!({"tools": [{"name": name, "inputSchema": {"type": "object"}}]}),
        )
    };
    let sandbox = Sandbox::new();
    write_session(&sandbox, &[request(1, "tools/list", json!({}))]);
    export(&sandbox, "in.jsonl", &["--http", &listing(json!(5)).url]).exits(0);
    run_test(&sandbox, &[("MCP_URL", &listing(json!(6)).url)]).exits(1).says("still wrong");
    run_test(&sandbox, &[("MCP_URL", &listing(json!("six")).url)]).exits(0);
}

#[test]
fn a_repros_test_fails_on_a_rule_that_is_below_the_gate() {
    let sandbox = Sandbox::new();
    write_session(&sandbox, &[initialize(1)]);
    export(&sandbox, "in.jsonl", &["--stdio", &faulty(&["lifecycle.init-once"])]).exits(0);
    run_test(&sandbox, &[]).exits(1).says("lifecycle.init-once");
}

#[test]
fn a_repros_test_fails_when_nothing_could_be_tested() {
    let (sandbox, correct) = (Sandbox::new(), specimen(&[]));
    let server = faulty(&["lifecycle.version-negotiation"]);
    export(&sandbox, &shared_script("unknown-version"), &["--stdio", &server]).exits(0);
    for (variable, cause) in [
        (("MCP_LOCKSTEP", "./missing"), "cannot run mcp-lockstep"),
        (("MCP_FIXTURE", "missing"), "could not test the server (exit 2)"),
        (("MCP_COMMAND", "true"), "could not test the server (exit 3)"),
    ] {
        run_test(&sandbox, &[("MCP_COMMAND", &correct), variable]).exits(1).says(cause);
    }
}

#[test]
fn a_test_runs_a_command_that_holds_quotes() {
    let sandbox = Sandbox::new();
    let server = faulty(&["lifecycle.version-negotiation"]);
    export(&sandbox, &shared_script("unknown-version"), &["--stdio", &server]).exits(0);
    let command = format!(r#"printf %s 'a "b" $c \' >seen; exec {}"#, specimen(&[]));
    run_test(&sandbox, &[("MCP_COMMAND", &command)]).exits(0);
    assert_eq!(sandbox.read("seen"), r#"a "b" $c \"#);
}

#[test]
fn no_test_is_written_that_was_not_seen_to_fail() {
    let sandbox = Sandbox::new();
    export(&sandbox, &shared_script("unknown-version"), &["--stdio", &specimen(&[])])
        .exits(1)
        .says("does not fail on this server");
    assert!(!sandbox.path("test.sh").exists());
}

#[test]
fn the_named_finding_is_awaited_and_a_test_of_another_says_so() {
    let sandbox = Sandbox::new();
    let (named, other) = (faulty(&["jsonrpc.envelope:both"]), faulty(&["jsonrpc.envelope"]));
    let list = request(2, "resources/list", json!({}));
    sandbox.write("in.jsonl", lines([initialize(1), initialized(), list]));
    sandbox.run(&["shrink", "in.jsonl", "-o", "repro.jsonl", "--stdio", &named]).exits(0);
    let export = |server: &str| export(&sandbox, "repro.jsonl", &["--stdio", server]).exits(0);

    assert_eq!(export(&named).stderr, "");
    assert!(sandbox.read("test.sh").contains("\nROUNDS=1\n"));
    assert_eq!(export(sandbox.changing_server(&other, &named)).stderr, "");
    assert!(sandbox.read("test.sh").contains("\nROUNDS=20\n"));
    export(&other).says("names another finding");
}

#[test]
fn a_pins_test_needs_no_mcp_lockstep_and_matches_each_item_of_a_list_as_a_whole() {
    let tool = |name, safe| json!({"name": name, "tags": [[safe], {}], "safe": safe});
    let serving = |tools: Value| answering("vendor/tools", json!({"tools": tools}));
    let expect = json!({"result": {"tools": [{"name": "b", "safe": true, "tags": [[true]]}]}});
    let sandbox = Sandbox::new();
    write_session(
        &sandbox,
        &[json!({"send": request(1, "vendor/tools", json!({})), "expect": expect})],
    );
    let server = serving(json!([tool("a", false), tool("b", true)]));
    export(&sandbox, "in.jsonl", &["--http", &server.url]).exits(0);
    let run_on = |tools| {
        run_test(&sandbox, &[("MCP_URL", &serving(tools).url), ("MCP_LOCKSTEP", "./missing")])
    };
    run_on(json!([tool("b", true), tool("a", false)])).exits(0);
    run_on(json!([tool("a", true), tool("b", false)])).exits(1).says("step 3 did not get");
    run_on(json!({"0": tool("b", true)})).exits(1).says("step 3 did not get");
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
fn only_an_earlier_export_is_replaced() {
    let (sandbox, script, server) = (Sandbox::new(), shared_script("vendor"), specimen(&[]));
    for _ in 0..2 {
        export(&sandbox, &script, &["--stdio", &server]).exits(0);
    }
    sandbox.write("test.sh", "make test");
    export(&sandbox, &script, &["--stdio", &server]).exits(2).says("will not be replaced");
    assert_eq!(sandbox.read("test.sh"), "make test");
}
