//! What a run may replace, and what it may leave standing.

use super::*;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

const REPORTS: [&str; 5] =
    ["report.json", "report.html", "junit.xml", "report.sarif", "summary.md"];
const PASS_MARKS: [&str; 4] =
    ["\"passed\": true", "mcp-lockstep passed", "\"exitCode\": 0", "failures=\"0\" errors=\"0\""];
const REPLAY: &str = "mcp-lockstep replay call.jsonl --stdio 'sh server.sh' --shrink-time 0s";

/// A run that is killed once it has started its server.
const KILLED: &str = "mcp-lockstep check --stdio 'sh -c \"touch started; exec sleep 600\"' & run=$!
while [ ! -e started ] && kill -0 $run; do sleep 0.02; done; kill -9 $run; wait $run";

fn passing_reports(sandbox: &Sandbox, out: &str) -> usize {
    let text = |file| fs::read_to_string(sandbox.path(out).join(file)).unwrap_or_default();
    REPORTS.map(text).iter().filter(|text| PASS_MARKS.iter().any(|it| text.contains(it))).count()
}

#[test]
fn an_earlier_pass_does_not_outlive_the_start_of_a_run() {
    let sandbox = calling("fine");
    sandbox.write("bad.toml", "out = 'elsewhere'\ntoken = '${NO_SUCH_VARIABLE}'");
    for (out, later) in [
        ("lockstep-out", KILLED.to_owned()),
        ("lockstep-out", format!("{REPLAY} --baseline missing.toml")),
        ("other", "mcp-lockstep fuzz --no-such-flag --out other".to_owned()),
        ("elsewhere", format!("{REPLAY} --config bad.toml")),
        ("lockstep-out", "mcp-lockstep merge no-such-shard".to_owned()),
        // Past this size every write fails, as it does on a full disk.
        ("lockstep-out", format!("trap '' XFSZ; ulimit -f 0; {REPLAY}")),
        ("lockstep-out", format!("trap '' XFSZ; ulimit -f 4; {REPLAY}")),
    ] {
        paste(&sandbox, &format!("{REPLAY} --out {out}")).exits(0);
        assert_eq!(passing_reports(&sandbox, out), REPORTS.len());
        assert_ne!(paste(&sandbox, &later).code, Some(0), "{later}");
        assert_eq!(passing_reports(&sandbox, out), 0, "{later}");
    }
}

#[test]
fn a_run_that_ends_in_an_error_never_says_that_it_passed() {
    let sandbox = calling("fine");
    paste(&sandbox, &format!("{REPLAY} --out shard")).exits(0).says("PASSED");
    // No folder can be made below a file.
    let pin = "mcp-lockstep pin call.jsonl --stdio 'sh server.sh'";
    for line in [
        format!("trap '' XFSZ; ulimit -f 4; {REPLAY}"),
        "mcp-lockstep merge shard --out server.sh/out".to_owned(),
        format!("{pin} -o pin.jsonl --out server.sh/out"),
        format!("{pin} -o server.sh/pin.jsonl"),
    ] {
        let run = paste(&sandbox, &line).exits(3).says("cannot write").says("INCOMPLETE");
        assert!(!run.output().contains("PASSED"), "{line}: {}", run.output());
        assert_eq!(passing_reports(&sandbox, "lockstep-out"), 0, "{line}");
    }
}

#[test]
fn a_command_that_writes_no_reports_there_leaves_a_pass_alone() {
    let sandbox = calling("fine");
    paste(&sandbox, REPLAY).exits(0);
    for line in ["check --help", "rules", "merge lockstep-out", "merge lockstep-out --out merged"] {
        paste(&sandbox, &format!("mcp-lockstep {line}"));
        assert_eq!(passing_reports(&sandbox, "lockstep-out"), REPORTS.len(), "{line}");
    }
}

#[test]
fn a_report_never_replaces_somebody_elses_file() {
    let sandbox = calling("fine");
    paste(&sandbox, &format!("{REPLAY} --out shard")).exits(0);
    for file in REPORTS {
        let name = format!("theirs-{file}/{file}");
        sandbox.write(&name, r#"{"passed": true}"#);
        for command in [REPLAY, "mcp-lockstep merge shard"] {
            paste(&sandbox, &format!("{command} --out theirs-{file}")).exits(2).says(&name);
            assert_eq!(sandbox.read(&name), r#"{"passed": true}"#);
        }
    }
}

#[test]
fn a_repro_or_trace_never_replaces_somebody_elses_file() {
    let sandbox = calling("boom");
    paste(&sandbox, &format!("{REPLAY} --out shard")).exits(1);
    let repro = sandbox.report_in("shard").findings[0].repro.clone();
    let theirs = [format!("lockstep-out/{repro}"), "lockstep-out/traces/call.trace".to_owned()];
    theirs.iter().for_each(|name| drop(sandbox.write(name, "theirs")));

    paste(&sandbox, "mcp-lockstep merge shard").exits(2).says(&repro);
    paste(&sandbox, &format!("{REPLAY} --save-traces")).exits(1);
    paste(&sandbox, &sandbox.report().findings[0].replay).exits(1);
    assert_eq!(theirs.map(|name| sandbox.read(&name)), ["theirs", "theirs"]);
}

#[test]
fn a_script_never_replaces_somebody_elses_file() {
    let sandbox = calling("fine");
    let by_hand = session(json!({"lockstep": 1}), echo("mine"));
    sandbox.write("mine.jsonl", &by_hand);
    for command in ["shrink call.jsonl", "pin call.jsonl", "pin --shipped init-once", "record"] {
        let line = format!("mcp-lockstep {command} -o mine.jsonl --stdio 'sh server.sh'");
        paste(&sandbox, &line).exits(2).says("mine.jsonl was not written by mcp-lockstep");
        assert_eq!(sandbox.read("mine.jsonl"), by_hand);
    }
}

#[test]
fn a_write_goes_through_a_link_and_keeps_permissions() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("links")).unwrap();
    symlink("../real.jsonl", sandbox.path("links/pin.jsonl")).unwrap();
    let pin = |name| sandbox.run(&["pin", "--shipped", name, "-o", "links/pin.jsonl"]).exits(0);
    pin("init-once");
    let first = sandbox.read("real.jsonl");
    fs::set_permissions(sandbox.path("real.jsonl"), fs::Permissions::from_mode(0o640)).unwrap();
    pin("pre-handshake-refusal");
    assert!(sandbox.path("links/pin.jsonl").is_symlink());
    assert_ne!(sandbox.read("real.jsonl"), first);
    let mode = fs::metadata(sandbox.path("real.jsonl")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_on_a_full_disk_is_an_error() {
    let sandbox = calling("fine");
    paste(&sandbox, "mcp-lockstep pin --shipped init-once -o pin.jsonl").exits(0);
    let export = "mcp-lockstep export pin.jsonl --as pytest --stdio 'sh server.sh' > /dev/full";
    paste(&sandbox, export).exits(3).says("cannot write");
}
