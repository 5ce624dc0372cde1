//! A user's own proptest test, with proptest's default number of cases and of shrinking steps.

use super::{faulty, paused_runtime};
use crate::support::{self, Sandbox};
use mcp_lockstep::Script;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use std::cell::{Cell, OnceCell};

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The first value that `fails`, and the one at which proptest ends.
fn first_and_shrunk<S: Strategy>(
    config: Config,
    strategy: S,
    fails: impl Fn(&S::Value) -> bool,
) -> (S::Value, S::Value) {
    let first = OnceCell::new();
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        if fails(&value) {
            first.get_or_init(|| value);
            return Err(TestCaseError::fail("it fails"));
        }
        Ok(())
    });
    let Err(TestError::Fail(_, shrunk)) = outcome else {
        panic!("no case failed");
    };
    (first.into_inner().unwrap(), shrunk)
}

/// The lines after the header.
fn steps(script: &str) -> Vec<&str> {
    script.lines().skip(1).collect()
}

fn assert_ends_as_the_command_does(fault: &str, strategy: impl Strategy<Value = Script>) {
    let (runtime, checker) = (paused_runtime(), faulty(fault).strict());
    let fails = |script: &Script| !runtime.block_on(checker.replay(script)).unwrap().passed();
    let (first, shrunk) = first_and_shrunk(config(), strategy, fails);
    let (first, shrunk) = (first.to_string(), shrunk.to_string());
    assert!(shrunk.len() < first.len(), "{fault}: there was nothing to shrink in\n{first}");

    let sandbox = Sandbox::new();
    sandbox.write("first.jsonl", first);
    let server = support::faulty(&[fault]);
    sandbox.run(&["shrink", "first.jsonl", "-o", "repro.jsonl", "--stdio", &server]).exits(0);
    assert_eq!(steps(&shrunk), steps(&sandbox.read("repro.jsonl")), "{fault}");
}

#[test]
fn scripts_for_one_server_shrink_to_the_repro_of_the_shrink_command() {
    for fault in ["server.crash:astral", "tools.structured-content", "pagination.issued-cursor"] {
        let scripts = paused_runtime().block_on(faulty(fault).scripts()).unwrap();
        assert_ends_as_the_command_does(fault, scripts);
    }
}

#[test]
fn scripts_for_any_server_shrink_to_the_repro_of_the_shrink_command() {
    for fault in ["jsonrpc.reply-id", "lifecycle.init-once", "server.survives:bad-json"] {
        assert_ends_as_the_command_does(fault, Script::strategy());
    }
}

fn lists_tools(script: &Script) -> bool {
    script.to_string().contains(r#""method":"tools/list""#)
}

#[test]
fn the_fields_after_a_script_shrink_too() {
    let strategy = (Script::strategy(), 100..1_000_000);
    let (first, (script, number)) = first_and_shrunk(config(), strategy, |it| lists_tools(&it.0));
    assert!(first.1 > 100);
    assert!(lists_tools(&script) && steps(&script.to_string()).len() <= 3, "{script}");
    assert_eq!(number, 100);
}

#[test]
fn shrinking_that_is_cut_short_ends_at_the_last_failure() {
    for max_shrink_iters in 1..8 {
        let last_failure = Cell::new(None);
        let config = Config { max_shrink_iters, ..config() };
        let (_, shrunk) = first_and_shrunk(config, Script::strategy(), |script| {
            lists_tools(script).then(|| last_failure.set(Some(script.clone()))).is_some()
        });
        assert_eq!(Some(shrunk), last_failure.take());
    }
}
