//! An export holds no secret, and takes those that it needs from its environment.

use super::export::{export, run_test, shared_script};
use super::write_session;
use crate::support::{HttpSpecimen, Sandbox, faulty, request, specimen};
use serde_json::{Value, json};

const SECRET: &str = "hunter@2-swordfish";
/// What the secret has been changed to by the time that the export runs.
const ROTATED: &str = r#"new"\\one-7"#;

fn echo(text: &str) -> Value {
    request(1, "tools/call", json!({"name": "echo", "arguments": {"text": text}}))
}

/// A server that takes any arguments, and keeps what it is sent in `received`.
fn write_server(sandbox: &Sandbox, server: &str) {
    sandbox.write("server.sh", format!("tee -a received | {server}"));
}

#[track_caller]
fn assert_no_secret_in(text: &str) {
    assert!(!text.contains("hunter") && !text.contains("swordfish"), "{text}");
}

#[test]
fn no_form_holds_a_secret_from_the_target() {
    let http = HttpSpecimen::start(&["--fault", "lifecycle.version-negotiation"]);
    let url = format!("{}?code=swordfish", http.url);
    let variable = format!("CONNECTION=Host=db;Password={SECRET}");
    let targets: [&[&str]; 2] = [
        &["--stdio", "sh server.sh -token swordfish", "--env", &variable],
        &["--http", &url, "--header", "X-Tenant: hunter"],
    ];
    let sandbox = Sandbox::new();
    write_server(&sandbox, &faulty(&["lifecycle.version-negotiation"]));
    for script in ["unknown-version", "vendor"].map(shared_script) {
        for (form, target) in [("pytest", 0), ("node", 1), ("raw", 0), ("raw", 1)] {
            let words = [&["export", &script, "--as", form], targets[target]].concat();
            let run =
                sandbox.run(&words).exits(0).says(["CONNECTION, MCP_COMMAND", "MCP_URL"][target]);
            assert_no_secret_in(&run.output());
        }
    }
}

#[test]
fn a_pins_test_and_its_raw_commands_fill_a_hole_from_the_environment() {
    let text = "<{secret:DB_PASSWORD}>";
    let expect = json!({"result": {"content": [{"text": text}]}});
    // One of these cuts the line inside the secret.
    let frame = json!({"split": [9, echo(text).to_string().find('<').unwrap() + 8]});
    let sandbox = Sandbox::new();
    write_session(&sandbox, &[json!({"send": echo(text), "frame": frame, "expect": expect})]);
    write_server(&sandbox, &specimen(&[]));
    let target = ["--stdio", "sh server.sh", "--env", &format!("DB_PASSWORD={SECRET}")];
    for form in ["raw", "sh"] {
        let words = [&["export", "in.jsonl", "--as", form, "-o", "test.sh"], &target[..]].concat();
        sandbox.run(&words).exits(0).says("Set DB_PASSWORD");
        assert_no_secret_in(&sandbox.read("test.sh"));
        sandbox.write("received", "");
        run_test(&sandbox, &[("DB_PASSWORD", ROTATED)]).exits(0);
        assert!(sandbox.read("received").contains(&echo(&format!("<{ROTATED}>")).to_string()));
    }
    run_test(&sandbox, &[]).exits(1).says("set DB_PASSWORD");
}

#[test]
fn a_repros_test_fills_holes_from_the_environment() {
    let sandbox = Sandbox::new();
    write_session(&sandbox, &[echo(&format!("{SECRET} and tulip-43")), super::initialize(2)]);
    write_server(&sandbox, &faulty(&["lifecycle.init-once"]));
    let server = format!("sh server.sh --api-key {SECRET}");
    export(&sandbox, "in.jsonl", &["--stdio", &server, "--env", "TENANT=tulip-43"])
        .exits(0)
        .says("Set MCP_COMMAND, MCP_SECRET_ARGUMENT_API_KEY, TENANT");
    assert_no_secret_in(&sandbox.read("test.sh"));
    assert!(!sandbox.read("test.sh").contains("tulip"));

    sandbox.write("received", "");
    let variables = [
        ("MCP_COMMAND", "sh server.sh"),
        ("MCP_SECRET_ARGUMENT_API_KEY", ROTATED),
        ("TENANT", "daisy-44"),
    ];
    run_test(&sandbox, &variables).exits(1).says("the server is still wrong");
    assert!(
        sandbox.read("received").contains(&echo(&format!("{ROTATED} and daisy-44")).to_string())
    );
}

#[test]
fn a_command_that_holds_a_secret_has_to_be_given_again() {
    let server = specimen(&["--http", "{port}", "--require-token", "s3cret-token"]);
    let broken = format!("{server} --fault lifecycle.version-negotiation");
    let token = ("MCP_TOKEN", "s3cret-token");
    for (script, server_at_export) in [("silent-stream", &server), ("unknown-version", &broken)] {
        let url = "http://127.0.0.1:{port}/mcp";
        let target = ["--http", url, "--spawn", server_at_export, "--token", token.1];
        let sandbox = Sandbox::new();
        export(&sandbox, &shared_script(script), &target).exits(0).says("MCP_COMMAND");
        assert!(!sandbox.read("test.sh").contains("s3cret"));
        run_test(&sandbox, &[token]).exits(1).says("set MCP_COMMAND");
        run_test(&sandbox, &[token, ("MCP_COMMAND", &server)]).exits(0);
    }
}
