//! A command whose output is lost fails, unless its reader chose to stop reading.

use crate::support::{Run, Sandbox, repository, specimen};
use std::process::Stdio;

fn run_each_command(stdout: impl Fn() -> Stdio, check: impl Fn(Run)) {
    let (pin, server) = (repository("corpus/pins/init-once.jsonl"), specimen(&[]));
    let pin = pin.to_str().unwrap();
    let commands: [&[&str]; 8] = [
        &["export", pin, "--as", "sh", "--stdio", &server],
        &["replay", pin, "--stdio", &server],
        &["rules"],
        &["rules", "--json"],
        &["explain", "lifecycle.init-once"],
        &["completions", "bash"],
        &["specimen", "--list"],
        &["--help"],
    ];
    for args in commands {
        check(Sandbox::new().command(args).stdout(stdout()).output().unwrap().into());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_behind_stdout_is_an_error() {
    run_each_command(
        || std::fs::File::create("/dev/full").unwrap().into(),
        |run| drop(run.exits(3).says("cannot write to stdout: No space left")),
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    run_each_command(
        || std::io::pipe().unwrap().1.into(),
        |run| assert_eq!(run.exits(0).stderr, ""),
    );
}
