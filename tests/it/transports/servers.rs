//! Starting, watching and ending server processes.

use super::harness::*;
use super::stub::{Stub, serve};
use crate::support::{Sandbox, specimen};
use mcp_lockstep_engine::runner::{RunOptions, Runner};
use mcp_lockstep_engine::settings::{Command, Settings, Target};
use mcp_lockstep_model::Event;
use serde_json::json;
use std::path::Path;

fn shell(program: &str) -> Command {
    Command { words: ["sh", "-c", program].map(String::from).into(), ..Command::default() }
}

fn on_stdio(program: &str) -> Settings {
    Settings::new(Target::Stdio(shell(program)))
}

fn spawned(url: &str, program: &str) -> Settings {
    let (url, spawn) = (url.to_owned(), Some(shell(program)));
    Settings::new(Target::Http { url, spawn })
}

const ANY_PORT: &str = "http://127.0.0.1:{port}/mcp";

#[tokio::test]
async fn a_server_that_cannot_start_gives_one_clear_reason() {
    let missing = Settings::new(Target::Stdio(command("./no-such-server")));
    assert!(refusal(&missing).await.contains("cannot start `./no-such-server`"));
    let reason = refusal(&spawned(ANY_PORT, "echo no {port} >&2; exit 4")).await;
    assert!(reason.contains("exit code 4 before it listened") && reason.contains("\nno "));
    let squatter = Stub::start(serve);
    assert!(refusal(&spawned(&squatter.url, "sleep 600")).await.contains("already listens"));
}

#[tokio::test]
async fn an_exit_follows_the_last_unfinished_line() {
    let settings = on_stdio("read -r _; sleep 600 & printf half; echo why >&2; kill -9 $$");
    let trace = run(&settings, &session([])).await;
    let [.., Event::Received { message, .. }, Event::Exit { .. }] = &trace.events[..] else {
        panic!("{:?}", trace.events);
    };
    assert_eq!(message.text(), "half");
    assert_eq!(exit(&trace), Some(("signal 9", "why\n")));
}

#[tokio::test]
async fn the_tail_of_stderr_is_bounded_and_holds_no_part_of_a_secret() {
    let secret = "z".repeat(100);
    // The last 64 KiB begin in the middle of the first secret.
    let mut command = shell("read -r _; printf '%s %s %065384d' $API_KEY $API_KEY 0 >&2; exit 1");
    command.env.push(("API_KEY".into(), secret));
    let trace = run(&Settings::new(Target::Stdio(command)), &session([])).await;
    assert_eq!(exit(&trace).unwrap().1.trim_end_matches('0'), " [redacted] ");
}

#[tokio::test]
async fn no_deadline_passes_before_the_server_is_up() {
    let settings = on_stdio("echo starting; sleep 0.6; echo ready; read -r _; sleep 600");
    let trace = try_run(&settings, &script([ping(1)]), &hasty()).await.unwrap();
    let is_line = |event: &&Event| matches!(event, Event::Received { .. });
    assert_eq!(trace.events[1..].iter().take_while(is_line).count(), 2);
}

#[tokio::test]
async fn a_server_that_stops_reading_meets_its_deadline() {
    let text = json!({"$repeat": "x", "times": 1 << 20});
    let big = json!({"send": call(1, "echo", json!({"text": text})), "wait": false});
    let settings = on_stdio("head -c 1 >/dev/null; sleep 600");
    let trace = try_run(&settings, &script([big, ping(2)]), &hasty()).await.unwrap();
    assert!(trace.events.contains(&Event::Deadline { exchange: 0 }));
}

#[tokio::test]
async fn a_server_that_outlives_its_input_lingers() {
    let script = script([json!({"close": "stdin"})]);
    let trace = try_run(&on_stdio("sleep 600"), &script, &hasty()).await.unwrap();
    assert_eq!(trace.events, [Event::InputClosed, Event::Lingered]);
}

#[tokio::test]
async fn each_process_has_its_own_fixture_until_the_end() {
    let sandbox = Sandbox::new();
    let original = sandbox.write("data/inner/file", "text");
    let mut settings = on_stdio(&format!("rm {{fixture}}/inner/file && exec {}", specimen(&[])));
    settings.fixture = Some(sandbox.path("data"));
    let runner = Runner::new(&settings).unwrap();
    runner.keep_ahead(2);
    let script = session([call(2, "echo", json!({"text": "{fixture}/a"}))]);
    let mut copies = Vec::new();
    for _ in 0..3 {
        let trace = runner.run(&script, &patient()).await.unwrap();
        let copy = trace.fixture.clone().unwrap();
        assert_eq!(result(&trace, 2)["content"][0]["text"], format!("{copy}/a"));
        copies.push(copy);
    }
    runner.shutdown().await;
    assert!(original.exists());
    assert!(copies.iter().all(|copy| !Path::new(copy).parent().unwrap().exists()));
}

#[tokio::test]
async fn a_server_that_cannot_run_twice_is_run_one_at_a_time() {
    let sandbox = Sandbox::new();
    let (lock, server) = (sandbox.path("lock"), specimen(&[]));
    // This lock ends with the process, even one that has to be killed.
    let program = format!("exec flock --nonblock {} {server}", lock.display());
    let runner = Runner::new(&on_stdio(&program)).unwrap();
    let (script, options) = (session([call(2, "wait", json!({"ms": 20}))]), patient());
    let cases = (0..4).map(|_| runner.run(&script, &options));
    for trace in futures_util::future::join_all(cases).await {
        assert_ne!(result(&trace.unwrap(), 2)["isError"], true);
    }
    runner.shutdown().await;
}

#[tokio::test]
async fn a_spawned_server_is_kept_until_it_crashes_or_a_fresh_one_is_wanted() {
    let server = specimen(&["--fault", "server.survives", "--http", "{port}"]);
    let runner = Runner::new(&spawned(ANY_PORT, &format!("exec {server}"))).unwrap();
    let (healthy, fatal) = (session([ping(2)]), session([json!({"raw_base64": "/w=="}), ping(3)]));
    let fresh = RunOptions { fresh: true, ..patient() };
    let plan = [
        (&healthy, patient(), 1),
        (&healthy, patient(), 1),
        (&fatal, patient(), 1),
        (&healthy, patient(), 2),
        (&healthy, fresh, 3),
    ];
    for (script, options, starts) in plan {
        let trace = runner.run(script, &options).await.unwrap();
        assert_eq!(exit(&trace).is_some(), script == &fatal, "{:?}", trace.events);
        assert_eq!(runner.server_starts(), starts);
    }
    runner.shutdown().await;
}

#[tokio::test]
async fn a_flood_of_requests_ends_the_case_and_little_of_it_is_kept() {
    let settings = on_stdio(&format!("read -r _; yes '{}'", ping(7)));
    let trace = run(&settings, &session([])).await;
    assert_eq!(overflow(&trace), Some("output between answers"));
    assert!(trace.events.len() < 20 && broken_rules(&trace).contains(&"server.bounded-output"));
}
