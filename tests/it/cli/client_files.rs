//! The configuration files of MCP clients, each in its own shape and with its own placeholders.
#![cfg(unix)]

use crate::support::{HttpSpecimen, Run, Sandbox, request};
use serde_json::{Value, json};

const TOKEN: &str = "hunter2-swordfish";

/// Holds a server that writes its argument and its variable to the file `seen` in its folder.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let server = r#"printf '%s' "$1,$SETTING" > seen; exec mcp-lockstep specimen"#;
    sandbox.write("server.sh", server);
    let client = json!({"name": "c", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    sandbox.write("in.jsonl", request(1, "initialize", params).to_string());
    sandbox
}

fn replay(sandbox: &Sandbox, file: &str, text: &str, flags: &[&str]) -> Run {
    sandbox.write(file, text);
    let mut command = sandbox.command(&["replay", "in.jsonl", "--jobs", "1", "--mcp-config", file]);
    command.args(flags).env("THE_TOKEN", TOKEN).output().unwrap().into()
}

/// What the server saw, when it was started from this file.
#[track_caller]
fn seen(file: &str, text: &str, flags: &[&str]) -> String {
    let sandbox = sandbox();
    sandbox.write("settings.env", "# Ours.\r\nexport SETTING=\"from the file\"\r\n");
    sandbox.write("key.txt", "from-a-file\n");
    let text = text.replace("HERE", sandbox.path(".").canonicalize().unwrap().to_str().unwrap());
    replay(&sandbox, file, &text, flags).exits(0);
    sandbox.read("seen")
}

#[test]
fn every_clients_shape_gives_the_same_target() {
    let (args, env) = (json!(["server.sh", "a b"]), json!({"SETTING": "on"}));
    let entry = json!({"command": "sh", "args": args, "env": env});
    let opencode =
        json!({"type": "local", "command": ["sh", "server.sh", "a b"], "environment": env});
    let old_zed = json!({"command": {"path": "sh", "args": args, "env": env}, "settings": {}});
    let codex = "model = 'm'\n[mcp_servers.notes]\ncommand = 'sh'\nargs = ['server.sh', 'a b']\n\
                 tool_timeout_sec = 5\n[mcp_servers.notes.env]\nSETTING = 'on'";
    let elsewhere = json!({"notes": {"command": "false"}});
    let by_project =
        json!({"HERE": {"mcpServers": {"notes": entry}}, "/other": {"mcpServers": elsewhere}});
    for (file, text) in [
        ("map.json", json!({"$schema": "a", "notes": entry}).to_string()),
        ("entry.json", entry.to_string()),
        ("readme.json", format!("// Add this.\n\"notes\": {entry},")),
        (".zed/settings.json", json!({"context_servers": {"notes": entry}}).to_string()),
        ("old-zed.json", json!({"context_servers": {"notes": old_zed}}).to_string()),
        ("opencode.json", json!({"mcp": {"notes": opencode}}).to_string()),
        (".codex/config.toml", codex.to_owned()),
        ("list.json", json!({"mcpServers": [{"name": "notes", "transport": entry}]}).to_string()),
        (
            "a.code-workspace",
            json!({"settings": {"mcp": {"servers": {"notes": entry}}}}).to_string(),
        ),
        ("home/.claude.json", json!({"mcpServers": elsewhere, "projects": by_project}).to_string()),
    ] {
        assert_eq!(seen(file, &text, &[]), "a b,on", "{file}");
    }
}

fn file_of(argument: &str, more: Value) -> String {
    let mut entry = json!({"command": "sh", "args": ["server.sh", argument]});
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let inputs = json!([{"id": "key"}, {"id": "level", "default": "usual"}]);
    json!({"inputs": inputs, "servers": {"notes": entry}}).to_string()
}

#[test]
fn every_clients_placeholders_are_filled() {
    for (value, flags, expected) in [
        ("{env:THE_TOKEN}", &[][..], TOKEN),
        ("$THE_TOKEN", &[], TOKEN),
        ("%THE_TOKEN%", &[], TOKEN),
        ("pa$THE_TOKEN", &[], "pa$THE_TOKEN"),
        ("<{file:key.txt}>", &[], "<from-a-file>"),
        ("a${pathSeparator}${input:level}", &[], "a/usual"),
        ("${input:key}", &["--env", "SETTING=typed"], "typed"),
        ("${input:key}!", &["--env", "key=typed"], "typed!"),
        ("${OTHER}", &["--env", "OTHER=typed"], "typed"),
    ] {
        let text = file_of("a", json!({"env": {"SETTING": value}}));
        assert_eq!(seen("mcp.json", &text, flags), format!("a,{expected}"), "{value}");
    }
}

#[test]
fn vs_codes_variables_come_from_the_projects_files() {
    let sandbox = sandbox();
    let settings = r#"{"a.python": "${workspaceFolder}/bin", /* Nested. */ "a": {"port": 80},}"#;
    sandbox.write(".vscode/settings.json", settings);
    sandbox.write("packages/api/file", "");
    let here = sandbox.path(".").canonicalize().unwrap();
    let (path, name) = (here.display(), here.file_name().unwrap().display());
    let folders = json!([{"path": "packages/api", "name": "Server"}, {"path": "packages"}]);
    for (value, expected) in [
        ("${cwd} ${workspaceRootFolderName}", format!("{path} {name}")),
        (&format!("${{workspaceFolder:{name}}}"), path.to_string()),
        ("${workspaceFolder:Server}", format!("{path}/packages/api")),
        (
            "${workspaceFolderBasename:Server} ${workspaceFolderBasename:packages}",
            "api packages".into(),
        ),
        ("${config:a.python}:${config:a.port}", format!("{path}/bin:80")),
        ("${config:own} ${config:typed} ${file}", "true 1 a.txt".into()),
    ] {
        let servers = json!({"notes": {"command": "sh", "args": ["server.sh", value]}});
        let file =
            json!({"folders": folders, "settings": {"own": true, "mcp": {"servers": servers}}});
        let flags = ["--env", "typed=1", "--env", "file=a.txt"];
        replay(&sandbox, "a.code-workspace", &file.to_string(), &flags).exits(0);
        assert_eq!(sandbox.read("seen"), format!("{expected},"));
    }
}

#[test]
fn an_env_file_is_read_and_yields_to_the_entry_and_to_flags() {
    let file = "${workspaceFolder}/settings.env";
    let alone = file_of("a", json!({"envFile": file}));
    assert_eq!(seen(".vscode/mcp.json", &alone, &[]), "a,from the file");
    assert_eq!(seen(".vscode/mcp.json", &alone, &["--env", "SETTING=typed"]), "a,typed");
    let both = file_of("a", json!({"envFile": "settings.env", "env": {"SETTING": "own"}}));
    assert_eq!(seen(".vscode/mcp.json", &both, &[]), "a,own");
}

#[test]
fn credentials_come_from_each_clients_members_or_from_flags() {
    let (sandbox, server) = (sandbox(), HttpSpecimen::start(&["--require-token", TOKEN]));
    let codex = |key: &str| format!("[mcp_servers.web]\nurl = '{}'\n{key}", server.url);
    let with_header = |value: &str| {
        json!({"mcp": {"web": {"url": server.url, "headers": {"Authorization": value}}}})
            .to_string()
    };
    let typed = format!("authorization: Bearer {TOKEN}");
    for (file, text, flags) in [
        ("a.toml", codex("bearer_token_env_var = 'THE_TOKEN'"), &[][..]),
        (
            "a.toml",
            codex("env_http_headers.Authorization = 'B'"),
            &["--env", &format!("B=Bearer {TOKEN}")],
        ),
        ("a.json", with_header("Bearer $THE_TOKEN"), &[]),
        ("a.json", with_header("Bearer ${input:token}"), &["--header", &typed]),
        ("a.json", with_header("Bearer stale"), &["--token", TOKEN]),
    ] {
        replay(&sandbox, file, &text, flags).exits(0);
    }
}

#[test]
fn a_file_that_cannot_give_the_meant_target_names_the_cause() {
    let sandbox = sandbox();
    sandbox.write("bad.env", format!("A=1\n{TOKEN}\n"));
    let entry = |more| file_of("a", more);
    for (file, text, cause) in [
        ("a.json", entry(json!({"command": format!("sh server.sh {TOKEN}")})), "in one string"),
        ("a.json", entry(json!({"command": "./server.sh a"})), "in one string"),
        ("a.json", entry(json!({"command": " "})), "`command` is empty"),
        ("a.json", entry(json!({"Env": {"A": "1"}})), "unknown key `Env`; did you mean `env`?"),
        ("a.json", entry(json!({"envFile": "gone.env"})), "`envFile`: cannot read gone.env"),
        ("a.json", entry(json!({"envFile": "bad.env"})), "bad.env:2: expected NAME=VALUE"),
        ("a.json", entry(json!({"env": {"A": "$NO_SUCH_VARIABLE"}})), "or give --env A=VALUE"),
        ("a.json", file_of("${input:key}", json!({})), "answer it with --env key=VALUE"),
        ("a.json", file_of("${config:a.b}", json!({})), "answer it with --env a.b=VALUE"),
        ("a.json", file_of("${relativeFile}", json!({})), "asks the editor for ${relativeFile}"),
        ("a.json", file_of("${command:pick}", json!({})), "only its own client can fill"),
        ("a.json", file_of("${{ secrets.KEY }}", json!({})), "only its own client can fill"),
        ("a.toml", format!("[mcp_servers.a]\nkey = {TOKEN}"), "a.toml:2: "),
        ("a.yaml", "mcpServers: {}".into(), "YAML is not read"),
    ] {
        let run = replay(&sandbox, file, &text, &[]).exits(2).says(cause);
        assert!(!run.output().contains(TOKEN), "{text}");
    }
}

#[test]
fn a_programs_path_may_hold_a_space() {
    let sandbox = sandbox();
    std::fs::create_dir(sandbox.path("My Tools")).unwrap();
    std::os::unix::fs::symlink(crate::support::binary(), sandbox.path("My Tools/server")).unwrap();
    let entry = json!({"command": "My Tools/server", "args": ["specimen"]});
    replay(&sandbox, "a.json", &entry.to_string(), &[]).exits(0);
}
