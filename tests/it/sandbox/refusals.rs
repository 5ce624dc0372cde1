//! Where there can be no sandbox, the run exits 2 and no server is started or called.

use crate::support::{Run, Sandbox, lines, request};
use serde_json::json;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

const SERVER: &str = "/bin/sh -c ': > started'";

/// Runs with a PATH that holds only this `bwrap` script, if there is one.
fn run_with(bubblewrap: Option<&str>, args: &[&str]) -> Run {
    let folder = Sandbox::new();
    folder.write("in.jsonl", lines([request(1, "ping", json!({}))]));
    folder.write("lockstep.toml", "sandbox = true");
    if let Some(script) = bubblewrap {
        // Copied by another process: a file that we had open for writing might not be executable yet.
        let source = folder.write("bwrap.sh", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(source, PermissionsExt::from_mode(0o755)).unwrap();
        assert!(folder.program("cp").args(["bwrap.sh", "bwrap"]).status().unwrap().success());
    }
    let run = Run::from(folder.command(args).env("PATH", folder.path("")).output().unwrap());
    assert!(!folder.path("started").exists(), "{args:?} started the server");
    run.exits(2).says("--sandbox cannot be used")
}

#[test]
fn no_command_starts_a_server_without_bubblewrap() {
    for command in [
        "check",
        "fuzz",
        "replay in.jsonl",
        "shrink in.jsonl -o out.jsonl",
        "pin in.jsonl -o out.jsonl",
        "export in.jsonl --as sh",
        "record -o out.jsonl",
        "witness -o out.toml --sdk any",
    ] {
        let args = Vec::from_iter(command.split(' ').chain(["--stdio", SERVER]));
        let cause = if cfg!(target_os = "linux") { "cannot run `bwrap`" } else { "only on Linux" };
        run_with(None, &args).says(cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_bubblewrap_that_is_old_or_fails_is_named() {
    let recent = r#"[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit"#;
    let failure = "echo bwrap: No permissions >&2; exit 1";
    for (script, cause) in [
        ("echo bubblewrap 0.9.0".to_owned(), "needs bubblewrap 0.11 or later"),
        (format!("{recent}; {failure}"), "bwrap: No permissions"),
        // It passes the trial, and fails when there is a server to start.
        (
            format!("{recent}; case $* in *--version) exit 0; esac; {failure}"),
            "bwrap: No permissions",
        ),
    ] {
        run_with(Some(&script), &["check", "--stdio", SERVER]).says(cause);
    }
}

#[test]
fn a_server_that_is_already_running_is_not_contacted() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    run_with(None, &["check", "--http", &url]).says("give --spawn");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
