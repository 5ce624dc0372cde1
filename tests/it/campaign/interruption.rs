use super::*;
use crate::support::*;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_engine::campaign::{self, Job, RunEvent};
use mcp_lockstep_engine::saved_trace::SavedTrace;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_engine::settings::Target;
use mcp_lockstep_specimen as specimen;
use mcp_lockstep_specimen::Config;
use std::process::Stdio;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Signals an endless run once its first finding is on disk.
fn signalled(signal: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    let server = small(&[ECHOES_VERSION]);
    let args = ["fuzz", "--seed", "1", "--stdio", &server, "--time", "10m", "--jobs", "2"];
    let mut command = sandbox.command(&args);
    let mut fuzz = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !sandbox.path("lockstep-out/report.json").exists() {
        assert_eq!(fuzz.try_wait().unwrap(), None, "the run ended by itself");
        std::thread::sleep(Duration::from_millis(20));
    }
    let kill = format!("kill -{signal} {}", fuzz.id());
    assert!(sandbox.program("sh").args(["-c", &kill]).status().unwrap().success());
    let run = fuzz.wait_with_output().unwrap().into();
    (sandbox, run)
}

#[test]
fn reports_are_complete_after_ctrl_c_and_sigterm() {
    for signal in ["INT", "TERM"] {
        let (sandbox, run) = signalled(signal);
        run.exits(1);
        let report = sandbox.report();
        assert_eq!(report.incomplete.as_deref(), Some("the run was interrupted"));
        assert_eq!(rules(&report), [ECHOES_VERSION]);
        for file in ["report.html", "junit.xml", "report.sarif", "summary.md"] {
            let text = sandbox.read(&format!("lockstep-out/{file}"));
            assert!(text.contains(ECHOES_VERSION), "{file} after {signal}");
        }
    }
}

#[test]
fn a_finding_outlives_sigkill() {
    let (sandbox, _) = signalled("KILL");
    let report = sandbox.report();
    assert!(!report.passed);
    let repro = format!("lockstep-out/{}", only_finding(report).repro);
    sandbox.run(&["replay", &repro, "--stdio", &small(&[ECHOES_VERSION])]).exits(1);
}

#[tokio::test(start_paused = true)]
async fn what_a_stop_leaves_untried_is_kept_with_its_trace() {
    let sandbox = Sandbox::new();
    // The first case shows both, and with one job the second waits for the first.
    let faults = Config::new(&["stdio.only-messages:banner", "tools.name"], &[]).unwrap();
    let mut settings = Settings::new(Target::in_process(specimen::server(faults)));
    settings.out = Some(sandbox.path("out"));
    settings.search.jobs = Some(1);
    let stop = CancellationToken::new();
    let mut stop_at_first = |news: RunEvent<'_>| {
        if matches!(news, RunEvent::Found { .. }) {
            stop.cancel();
        }
    };
    let report = campaign::run(&settings, Job::Check, &mut stop_at_first, stop.clone());
    let report = report.await.unwrap();

    let untried = report.findings.iter().find(|it| it.verdict == Verdict::Unconfirmed);
    let untried = untried.unwrap_or_else(|| panic!("{:#?}", report.findings));
    assert!(!untried.fails_gate);
    let trace = sandbox.read(&format!("out/repros/{}.trace", untried.id));
    let violations = SavedTrace::parse("trace", &trace).unwrap().judge().violations;
    assert!(violations.iter().any(|it| it.rule.id == untried.rule));
}

#[test]
fn a_server_that_dies_for_good_ends_the_run() {
    let (sandbox, server) = (Sandbox::new(), HttpSpecimen::start(&["--fault", "server.survives"]));
    let invalid_utf8 = json!({"raw_base64": "Iv8i"});
    // Without a request to go unanswered, the case may end before the server has.
    let ping = lines([json!({"jsonrpc": "2.0", "id": 2, "method": "ping"})]);
    sandbox.write("corpus/fatal.jsonl", opened(json!({"lockstep": 1}), invalid_utf8) + &ping);
    let search = ["fuzz", "--seed", "1", "--time", "10m", "--jobs", "1"];
    let args = [&search[..], &["--http", &server.url, "--corpus", "corpus"]].concat();
    // Whether a request was in flight when it went, which makes it a death that we saw, is a race.
    let run = sandbox.run(&args).says("the target was lost");
    let finding = only_finding(sandbox.report());
    assert!(finding.rule.starts_with("server."), "{finding:#?}");
    run.exits(if finding.verdict == Verdict::ServerBug { 1 } else { 3 });
}

#[test]
fn a_case_that_cannot_start_is_recorded_as_ours_while_the_run_goes_on() {
    let sandbox = Sandbox::new();
    // The runner itself tries a second start before it gives a case up.
    let fails_twice = format!(
        "echo >> starts; case $(($(wc -l < starts))) in 8|9) exit 1;; esac; exec {}",
        small(&[])
    );
    let server = shell_words::join(["sh", "-c", &fails_twice]);
    sandbox.run(&["check", "--stdio", &server, "--jobs", "1"]).exits(3);
    let report = sandbox.report();
    assert!(report.stats.server_starts > 9 && report.incomplete.is_none());
    assert_eq!(only_finding(report).verdict, Verdict::HarnessError);
}

#[test]
fn a_full_disk_leaves_the_earlier_files_intact() {
    let (sandbox, server) = (Sandbox::new(), small(&[ECHOES_VERSION]));
    sandbox.run(&["check", "--stdio", &server]).exits(1);
    let earlier = sandbox.read("lockstep-out/report.json");

    // Past this size every write fails, as it does on a full disk.
    let cramped = r#"trap '' XFSZ; ulimit -f 1; exec "$0" check --stdio "$1""#;
    let mut shell = sandbox.program("sh");
    let output = shell.args(["-c", cramped]).arg(binary()).arg(&server).output().unwrap();
    assert_ne!(output.status.code(), Some(0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
    assert_eq!(sandbox.read("lockstep-out/report.json"), earlier);
}
