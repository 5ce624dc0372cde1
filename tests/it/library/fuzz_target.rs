//! What a cargo-fuzz target does with its bytes. .ci/nightly runs a real one under libFuzzer.

use super::{correct, faulty, paused_runtime};
use crate::support::{self, Sandbox};
use arbitrary::Unstructured;
use mcp_lockstep::{Checker, Clock, FuzzTarget, Report, Script};
use mcp_lockstep_specimen::{self as specimen, Config};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The same inputs in every run.
fn inputs(length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut state = 1_u64;
    let mut byte = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..300).map(move |_| (0..length).map(|_| byte()).collect())
}

fn first_report(target: &FuzzTarget) -> (Vec<u8>, Report) {
    let reported = |bytes: Vec<u8>| target.try_run(&bytes).unwrap().map(|report| (bytes, report));
    inputs(300).find_map(reported).expect("an input shows the fault")
}

/// A specimen that counts its connections.
fn counting(fault: &str) -> (Checker, Arc<AtomicUsize>) {
    let (config, count) = (Config::new(&[fault], &[]).unwrap(), Arc::new(AtomicUsize::new(0)));
    let connections = count.clone();
    let serve = move |stream| {
        count.fetch_add(1, Ordering::Relaxed);
        specimen::serve(config.clone(), stream)
    };
    (Checker::serving(serve), connections)
}

#[test]
fn a_failing_input_panics_and_becomes_a_script_that_the_commands_take() {
    let (sandbox, fault) = (Sandbox::new(), "server.crash:astral");
    let target = faulty(fault).out(sandbox.path("out")).fuzz_target(Clock::Paused).unwrap();
    let (artifact, report) = first_report(&target);
    let id = report.findings().find(|it| it.fails_gate()).unwrap().id();
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| target.run(&artifact)));
    assert!(panic.unwrap_err().downcast::<String>().unwrap().contains(id));

    sandbox.write("whole.jsonl", target.script(&artifact).to_string());
    let (broken, fixed) = (support::faulty(&[fault]), support::faulty(&[]));
    for script in ["whole.jsonl", &format!("out/repros/{id}.jsonl")] {
        sandbox.run(&["replay", script, "--stdio", &broken]).exits(1).says("server.");
        sandbox.run(&["replay", script, "--stdio", &fixed]).exits(0);
    }
    sandbox.run(&["shrink", "whole.jsonl", "-o", "repro.jsonl", "--stdio", &broken]).exits(0);
}

#[test]
fn a_finding_in_the_baseline_costs_no_more_than_its_one_run() {
    let (sandbox, fault) = (Sandbox::new(), "jsonrpc.reply-id");
    let (artifact, report) = first_report(&faulty(fault).fuzz_target(Clock::Paused).unwrap());
    assert!(!report.passed());
    let server = support::faulty(&[fault]);
    sandbox.run(&["check", "--baseline", "known.toml", "--update-baseline", "--stdio", &server]);

    let (checker, connections) = counting(fault);
    let target = checker.baseline(sandbox.path("known.toml")).fuzz_target(Clock::Paused).unwrap();
    let before = connections.load(Ordering::Relaxed);
    target.run(&artifact);
    assert_eq!(connections.load(Ordering::Relaxed), before + 1);
}

#[test]
fn a_finding_below_the_gate_is_shrunk_once_and_fails_only_if_strict() {
    let (checker, connections) = counting("lifecycle.init-once");
    let target = checker.clone().fuzz_target(Clock::Paused).unwrap();
    let (artifact, report) = first_report(&target);
    report.assert_passed();
    assert_eq!(report.findings().next().unwrap().rule(), "lifecycle.init-once");
    let before = connections.load(Ordering::Relaxed);
    assert!(target.try_run(&artifact).unwrap().is_none());
    assert_eq!(connections.load(Ordering::Relaxed), before + 1);

    let strict = checker.strict().fuzz_target(Clock::Paused).unwrap();
    assert!(!strict.try_run(&artifact).unwrap().unwrap().passed());
}

#[test]
fn a_correct_server_shows_nothing_on_either_clock() {
    let target = Checker::serving(correct).strict().fuzz_target(Clock::Paused).unwrap();
    assert!(inputs(100).take(20).all(|bytes| target.try_run(&bytes).unwrap().is_none()));
    let target = Checker::serving(correct).strict().fuzz_target(Clock::Real).unwrap();
    assert!(target.try_run(&[]).unwrap().is_none());
}

#[test]
fn scripts_call_the_servers_own_tools_as_far_as_they_are_allowed() {
    let called = |checker: Checker| {
        let target = checker.fuzz_target(Clock::Paused).unwrap();
        let text: String = inputs(300).map(|bytes| target.script(&bytes).to_string()).collect();
        let is_called = |tool: &&str| {
            let name = format!(r#""name":"{tool}""#);
            text.lines().any(|line| line.contains("tools/call") && line.contains(&name))
        };
        ["echo", "erase", "search"].into_iter().filter(is_called).collect::<Vec<_>>()
    };
    assert_eq!(called(Checker::serving(correct)), ["echo"]);
    assert_eq!(called(Checker::serving(correct).allow_tool("erase")), ["echo", "erase"]);
}

#[test]
fn the_longest_string_is_128_kib() {
    let target = Checker::serving(correct).fuzz_target(Clock::Paused).unwrap();
    let text: String = inputs(1000).take(50).map(|it| target.script(&it).to_string()).collect();
    let times = regex::Regex::new(r#""times":(\d+)"#).unwrap();
    let longest = times.captures_iter(&text).map(|it| it[1].parse::<usize>().unwrap()).max();
    assert_eq!(longest, Some(128 << 10));
}

#[test]
fn a_missing_baseline_is_an_error_before_any_input() {
    let checker = Checker::serving(correct).baseline("no-such-baseline.toml");
    let error = checker.fuzz_target(Clock::Paused).err().unwrap();
    assert!(error.to_string().contains("no-such-baseline.toml"), "{error}");
}

/// The script at the start of the bytes, and how many of them it took.
fn arbitrary_script(bytes: &[u8]) -> (Script, usize) {
    let mut input = Unstructured::new(bytes);
    (input.arbitrary().unwrap(), bytes.len() - input.len())
}

#[test]
fn an_arbitrary_script_leaves_the_other_bytes_to_the_next_field() {
    for bytes in inputs(100_000).take(10) {
        let (script, taken) = arbitrary_script(&bytes);
        assert!(taken < bytes.len() / 2, "it took {taken} bytes");
        let followed = [&bytes[..taken], b"next"].concat();
        let fields: (Script, [u8; 4]) = Unstructured::new(&followed).arbitrary().unwrap();
        assert_eq!(fields, (script, *b"next"));
    }
}

#[test]
fn arbitrary_scripts_pass_on_a_correct_server() {
    let (runtime, checker) = (paused_runtime(), Checker::serving(correct).strict());
    for bytes in inputs(100).take(5) {
        runtime.block_on(checker.replay(&arbitrary_script(&bytes).0)).unwrap().assert_passed();
    }
}

#[test]
fn changing_one_byte_usually_changes_few_steps() {
    let steps = |bytes: &[u8]| -> Vec<String> {
        arbitrary_script(bytes).0.to_string().lines().map(str::to_owned).collect()
    };
    let bytes = inputs(2000).find(|bytes| steps(bytes).len() > 50).unwrap();
    let (original, taken) = (steps(&bytes), arbitrary_script(&bytes).1);
    let steps_changed = |at: usize| {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        steps(&changed).iter().filter(|step| !original.contains(step)).count()
    };
    let changes: Vec<_> = (0..taken).step_by(taken / 50).map(steps_changed).collect();
    let small = changes.iter().filter(|count| **count <= 3).count();
    assert!(
        changes.iter().any(|count| *count > 0) && small * 4 >= changes.len() * 3,
        "{changes:?}"
    );
}

#[test]
fn the_guide_shows_the_example_target_which_has_ten_lines() {
    let read = |path| std::fs::read_to_string(support::repository(path)).unwrap();
    let target = read("examples/cargo-fuzz/fuzz/fuzz_targets/mcp.rs");
    assert!(target.lines().count() <= 10 && read("docs/library.md").contains(&target));
}
