//! `lockstep.toml` and `mcpServers` files.

use crate::support::{HttpSpecimen, Run, Sandbox, binary, faulty, specimen};
use serde_json::json;

/// One message, which shows the fault `ECHO`.
const SCRIPT: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"1999-01-01","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}"#;
const ECHO: &str = "lifecycle.version-negotiation";
const TOKEN: &str = "hunter2-swordfish";

fn replay(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.write("script.jsonl", SCRIPT);
    let mut command = sandbox.command(&["replay", "script.jsonl"]);
    command.args(flags).env("THE_VALUE", TOKEN).output().unwrap().into()
}

#[test]
fn the_file_gives_the_target_and_flags_and_the_command_line_overrides_it() {
    let sandbox = Sandbox::new();
    let target = json!(faulty(&[ECHO]));
    let keys = "format = 1\nstrict = true\nout = 'filed'\ntime = '10m'\nrevision = [2025-11-25]\n\
                allow_tool = ['a*', 'b']\nclient-info = { name = 'c', version = '1' }";
    sandbox.write("lockstep.toml", format!("stdio = {target}\n{keys}"));
    replay(&sandbox, &[]).exits(1);
    assert!(sandbox.report_in("filed").strict);
    replay(&sandbox, &["--stdio", &specimen(&[]), "--strict=false", "--out", "typed"]).exits(0);
    assert!(!sandbox.report_in("typed").strict);
}

#[cfg(unix)]
#[test]
fn paths_and_commands_start_in_the_files_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("project/server.sh", r#"exec mcp-lockstep specimen --fault "$FAULT""#);
    let keys = format!("stdio = ['sh', 'server.sh']\nout = 'reports'\n[env]\nFAULT = '{ECHO}'");
    sandbox.write("project/other.toml", keys);
    replay(&sandbox, &["--config", "project/other.toml", "--env", "MORE=1"]).exits(1);
    let again = &sandbox.report_in("project/reports").findings[0].replay;
    Run::from(sandbox.program("sh").args(["-c", again]).output().unwrap()).exits(1).says(ECHO);
}

#[test]
fn credentials_in_the_file_go_only_to_its_own_target() {
    let guarded = || HttpSpecimen::start(&["--require-token", TOKEN]);
    let (sandbox, own, other) = (Sandbox::new(), guarded(), guarded());
    sandbox.write("lockstep.toml", format!("http = '{}'\ntoken = '${{THE_VALUE}}'", own.url));
    replay(&sandbox, &[]).exits(0);
    replay(&sandbox, &["--http", &own.url]).exits(0);
    replay(&sandbox, &["--http", &other.url]).exits(3).says("401");
}

#[test]
fn a_bad_file_is_an_error_with_its_line() {
    let sandbox = Sandbox::new();
    for (line, cause) in [
        ("stirct = true", "unknown key `stirct`; did you mean `strict`?"),
        ("allow-tools = ['a']", "unknown key `allow-tools`; did you mean `allow-tool`?"),
        ("[general]", "unknown key `general`; the keys go at the top"),
        ("time = 'soon'", "invalid value 'soon' for '--time <D>'"),
        ("seed = [1, 2]", "`seed` takes one value"),
        ("http = 'http://127.0.0.1:0'", "the argument '--stdio <COMMAND>' cannot be used with"),
        (
            "token = '${NO_SUCH_VARIABLE}'",
            "`token` needs the environment variable NO_SUCH_VARIABLE",
        ),
        ("format = 2\nnovelty = 1", "the file has format 2"),
        (&format!("token = '{TOKEN}"), ""),
    ] {
        sandbox.write("lockstep.toml", format!("\u{feff}stdio = 'a'\r\n\r\n{line}"));
        let run = sandbox.run(&["check"]).exits(2).says(&format!("lockstep.toml:3: {cause}"));
        assert!(!run.output().contains(TOKEN));
    }
}

#[test]
fn a_target_can_be_named_from_a_clients_file() {
    let (sandbox, web) = (Sandbox::new(), HttpSpecimen::start(&["--require-token", TOKEN]));
    let servers = json!({
        "local": {"command": binary(), "args": ["specimen", "--fault", ECHO], "disabled": false},
        "web": {"type": "http", "url": web.url, "headers": {"Authorization": "Bearer ${env:THE_VALUE}"}},
    });
    sandbox.write(".vscode/mcp.json", format!("// Ours.\n{{\"servers\": {servers},}}"));
    sandbox.write("desktop.json", json!({"mcpServers": {"only": servers["web"]}}).to_string());
    replay(&sandbox, &["--server", "local"]).exits(1).says("--server local");
    replay(&sandbox, &["--server", "web"]).exits(0);
    sandbox.write("other.toml", "mcp-config = 'desktop.json'\nserver = 'gone'");
    replay(&sandbox, &["--config", "other.toml", "--server", "only"]).exits(0);
    replay(&sandbox, &["--config", "other.toml", "--stdio", &specimen(&[])]).exits(0);
    replay(&sandbox, &["--mcp-config", "desktop.json"]).exits(0);
    replay(&sandbox, &["--server", "locla"]).exits(2).says("did you mean `local`?");
    replay(&sandbox, &["--mcp-config", ".vscode/mcp.json"]).exits(2).says("--server: local, web");
}

#[test]
fn a_bad_clients_file_is_an_error_with_its_cause() {
    let sandbox = Sandbox::new();
    for (text, cause) in [
        ("{\n\"mcpServers\": {]", "line 2"),
        ("[]", "no `mcpServers` or `servers`"),
        (r#"{"mcpServers": {}}"#, "lists no servers"),
        (r#"{"mcpServers": {"a": 1}}"#, "neither a `command` nor a `url`"),
        (r#"{"mcpServers": {"a": {"command": "a", "args": "b"}}}"#, "`args` has to be a list"),
        (
            r#"{"servers": {"a": {"command": "a", "env": {"K": "${input:key}"}}}}"#,
            "asks the editor",
        ),
    ] {
        sandbox.write(".mcp.json", text);
        sandbox.run(&["check", "--server", "a"]).exits(2).says(".mcp.json: ").says(cause);
    }
}
