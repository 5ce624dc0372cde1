//! Whole runs, as a user sees them.

use crate::support::{Run, Sandbox, faulty, specimen};
use mcp_lockstep_specimen::DEMO_FAULTS;

const REPORTS: [&str; 5] =
    ["report.json", "report.html", "junit.xml", "report.sarif", "summary.md"];

#[test]
fn the_demo_finds_its_faults_and_shows_how_to_replay_them() {
    let sandbox = Sandbox::new();
    let demo = sandbox.run(&["demo"]).exits(0).says("seed 1");
    assert_eq!(demo.stderr, "", "a progress line is for terminals");
    let findings = sandbox.report().findings;
    assert_eq!(findings.len(), DEMO_FAULTS.len(), "{}", demo.stdout);
    for finding in &findings {
        for part in [&finding.summary, &finding.allowed, &finding.citation.url, &finding.replay] {
            assert!(demo.stdout.contains(part), "{part}");
        }
    }
    let words = shell_words::split(&findings[0].replay).unwrap();
    Run::from(sandbox.program(&words[0]).args(&words[1..]).output().unwrap())
        .exits(1)
        .says(&findings[0].id);
}

#[test]
fn a_server_that_cannot_be_tested_leaves_no_earlier_pass_standing() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["check", "--revision=2025-11-25", "--stdio", &specimen(&[])])
        .exits(0)
        .says("PASSED")
        .says("seed ");
    assert!(sandbox.report().passed);
    sandbox.run(&["check", "--stdio", "./no-such-server"]).exits(3).says("no-such-server");
    assert_eq!(sandbox.report().exit_code(), 3);
}

#[test]
fn shrink_exits_0_with_a_repro_and_1_without() {
    let sandbox = Sandbox::new();
    let initialize = r#"{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocolVersion":"1999-01-01","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}"#;
    sandbox.write(
        "long.jsonl",
        format!("{initialize}\n{}\n", r#"{"jsonrpc":"2.0","id":3,"method":"ping"}"#),
    );
    let shrink = |output, server: &str| {
        sandbox.run(&["shrink", "long.jsonl", "-o", output, "--stdio", server])
    };
    let broken = faulty(&["lifecycle.version-negotiation"]);
    shrink("short.jsonl", &specimen(&[])).exits(1).says("Nothing failed");
    assert!(!sandbox.path("short.jsonl").exists());
    shrink("./long.jsonl", &broken).exits(2).says("would replace the input");
    shrink("short.jsonl", &broken).exits(0).says("1 of 2 steps");
    assert!(sandbox.read("short.jsonl").contains("1999-01-01"));
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_run_with_complete_reports() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::io::{BufRead, BufReader};

    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = Sandbox::new();
        let server = faulty(&["lifecycle.version-negotiation"]);
        let mut command =
            sandbox.command(&["fuzz", "--seed", "1", "--time", "1h", "--stdio", &server]);
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("fails the gate")));
        assert!(sandbox.report().incomplete.is_some(), "a finding is saved before it is shown");

        kill_process(Pid::from_child(&child), signal).unwrap();

        assert!(lines.last().unwrap().starts_with("FAILED"));
        assert_eq!(child.wait().unwrap().code(), Some(1));
        let id = &sandbox.report().findings[0].id;
        for name in REPORTS {
            let report = sandbox.read(&format!("lockstep-out/{name}"));
            assert!(report.contains(id) && !report.contains("did not finish"), "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_terminal_shows_the_progress_of_a_run() {
    use rustix::process::{Pid, Signal, kill_process};
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    use std::io::{BufRead, BufReader};

    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap();
    let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NOCTTY;
    let terminal = rustix::fs::open(name, flags | rustix::fs::OFlags::CLOEXEC, 0.into()).unwrap();
    let sandbox = Sandbox::new();
    let args = ["fuzz", "--seed", "1", "--time", "2m", "--stdio", &specimen(&[])];
    let mut child = (sandbox.command(&args))
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .stdout(std::process::Stdio::piped())
        .stderr(terminal)
        .spawn()
        .unwrap();

    let redraws = BufReader::new(std::fs::File::from(screen)).split(b'\r').map_while(Result::ok);
    let mut redraws = redraws.map(|line| String::from_utf8_lossy(&line).into_owned());
    let is_shown = redraws.any(|line| line.contains(" messages · 0 findings · "));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let stdout = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    child.wait().unwrap();

    assert!(is_shown);
    assert!(!stdout.contains("0 findings ·"), "stdout is no terminal:\n{stdout}");
}
