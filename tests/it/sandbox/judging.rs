//! A server is judged in a sandbox just as it is outside, and what a run prints keeps the sandbox.

use crate::support::{Run, Sandbox, faulty, repository, specimen};

fn script(name: &str) -> String {
    repository(&format!("tests/exports/scripts/{name}.jsonl")).display().to_string()
}

/// Replays a script that makes the specimen crash, after which its shell runs `ending`. Returns the
/// finding, which has to be the same with and without the sandbox.
fn finding(ending: &str, host: Option<&str>) -> String {
    let folder = Sandbox::new();
    folder.write("server.sh", format!(r#"{} "$@" || {ending}"#, faulty(&["server.crash"])));
    let url = host.map(|host| format!("--http=http://{host}:{{port}}/mcp"));
    let target = match &url {
        Some(url) => vec![url, "--spawn=sh server.sh --http {port}"],
        None => vec!["--stdio=sh server.sh"],
    };
    let [outside, inside] = ["--sandbox=false", "--sandbox"].map(|flag| {
        let replay = ["replay", &script("late-cancel"), "--shrink-time=0s", flag];
        folder.run(&[&replay[..], &target].concat()).exits(1).says("specimen panicked");
        let found = folder.report().findings.remove(0);
        assert_eq!(found.replay.ends_with(" --sandbox"), flag == "--sandbox");
        format!("{} {:?}: {}", found.id, found.verdict, found.summary)
    });
    assert_eq!(inside, outside);
    inside
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_signal_is_told_from_the_exit_code_that_a_shell_would_give_it() {
    assert!(finding("kill -s KILL $$", None).contains("signal 9"));
    assert!(finding("exit 137", None).contains("exit code 137"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_spawned_server_is_reached_by_any_name_of_loopback() {
    for host in ["127.0.0.1", "localhost", "0.0.0.0"] {
        assert!(finding("exit 7", Some(host)).contains("exit code 7"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_cannot_start_or_closes_its_output_gives_the_same_error() {
    for server in ["--stdio=no-such-program", "--stdio=sh -c 'exec >&-; exec sleep 600'"] {
        let [outside, inside] = ["--sandbox=false", "--sandbox"]
            .map(|flag| Sandbox::new().run(&["check", flag, server]).exits(3).stderr);
        assert_eq!(inside, outside);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn witnesses_and_exported_tests_are_sandboxed_too() {
    let folder = Sandbox::new();
    for (name, server) in
        [("good", specimen(&[])), ("bad", faulty(&["lifecycle.version-negotiation"]))]
    {
        folder.write(&format!("{name}.sh"), format!(": > written; exec {server}"));
    }
    let (repro, sandbox) = (script("unknown-version"), "--sandbox");
    let replay = ["replay", &repro, sandbox, "--stdio=sh bad.sh", "--witness=sh good.sh"];
    folder.run(&replay).exits(1).says("does not do the same");
    folder.run(&["pin", &repro, "-o", "pin.jsonl", sandbox, "--stdio=sh good.sh"]).exits(0);
    for (file, server, code) in [(&*repro, "sh bad.sh", 1), ("pin.jsonl", "sh good.sh", 0)] {
        folder
            .run(&["export", file, "--as=sh", "-o", "test.sh", sandbox, "--stdio", server])
            .exits(0);
        Run::from(folder.program("sh").arg("test.sh").output().unwrap()).exits(code);
    }
    folder.run(&["export", &repro, "--as=raw", sandbox, "--stdio=sh bad.sh"]).says("no sandbox");
    assert!(!folder.path("written").exists());
}
