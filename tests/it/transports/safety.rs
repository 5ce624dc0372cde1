//! What makes it safe to point at a server that matters.

use super::harness::*;
use super::stub::{self, Asked, Stub, except, serve};
use crate::support::Sandbox;
use mcp_lockstep_engine::probe::probe;
use mcp_lockstep_engine::runner::Runner;
use serde_json::json;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;

#[test]
fn only_loopback_is_local() {
    let is_remote = |url| Runner::new(&at(url)).unwrap().is_remote();
    assert!(
        !["http://localhost/", "http://127.0.0.2/", "http://[::1]/"].into_iter().any(is_remote)
    );
    assert!(["https://mcp.invalid/", "http://localhost.invalid/"].into_iter().all(is_remote));
}

#[tokio::test]
async fn the_rate_of_a_remote_target_holds_across_cases() {
    let stub = Stub::start(serve);
    let mut settings = at(&stub.url);
    settings.remote = Some(true);
    let began = Instant::now();
    let (runner, script, options) = (Runner::new(&settings).unwrap(), session([]), patient());
    let (first, second) =
        tokio::join!(runner.run(&script, &options), runner.run(&script, &options));
    assert!(first.is_ok() && second.is_ok());
    // A floor alone, which a slow machine cannot break.
    for (asked, turn) in stub.asked().iter().zip(0..) {
        assert!(asked.at >= began + Duration::from_millis(100) * turn);
    }
    assert_eq!(stub.asked().len(), 6);
}

#[tokio::test]
async fn a_remote_target_is_spared_oversized_messages_unless_the_user_says_otherwise() {
    let stub = Stub::start(serve);
    for (remote, asked, sent) in
        [(false, None, true), (true, None, false), (true, Some(true), true)]
    {
        let mut settings = at(&stub.url);
        (settings.remote, settings.oversized, settings.rate) = (Some(remote), asked, Some(0));
        let runner = Runner::new(&settings).unwrap();
        assert_eq!(probe(&runner, &settings).await.unwrap().profile.oversized, sent);
        runner.shutdown().await;
    }
    assert_eq!(stub.open_sessions(), [""; 0]);
}

#[tokio::test]
async fn sessions_are_deleted_even_if_the_case_is_dropped() {
    let reached = Arc::new(Notify::new());
    let on_ping = reached.clone();
    let stub = Stub::start(except("ping", move |_: &Asked, _: &mut dyn Write| {
        on_ping.notify_one();
        Ok(())
    }));
    let runner = Runner::new(&at(&stub.url)).unwrap();
    let (script, options) = (session([handshake()[0].clone(), ping(3)]), patient());
    tokio::select! {
        outcome = runner.run(&script, &options) => panic!("the ping has no answer: {outcome:?}"),
        () = reached.notified() => {}
    }
    assert_eq!(stub.open_sessions().len(), 2);
    runner.shutdown().await;
    assert_eq!(stub.open_sessions(), [""; 0]);
}

#[tokio::test]
async fn credentials_go_to_the_endpoint_alone_and_other_origins_need_leave() {
    let (stub, other) = (Stub::start(serve), Stub::start(serve));
    let mut settings = at(&stub.url);
    settings.credentials.token = Some("s3cret".into());
    settings.credentials.headers = vec![("X-Tenant".into(), "acme".into())];
    let script = script([
        ping(1),
        json!({"send": ping(2), "token": "none"}),
        json!({"send": ping(3), "token": "expired"}),
        json!({"http": "GET", "url": "{origin}/.well-known/a"}),
        json!({"http": "GET", "url": other.url}),
    ]);
    let trace = run(&settings, &script).await;
    let carried =
        |asked: &Asked| ["authorization", "x-tenant"].map(|name| asked.header(name).is_some());
    let all: Vec<_> = stub.asked().iter().map(carried).collect();
    assert_eq!(all, [[true, true], [false, true], [false, false]]);
    assert!(other.asked().is_empty() && !format!("{trace:?}").contains("s3cret"));

    settings.allow_origins = vec![other.url.clone()];
    run(&settings, &script).await;
    assert_eq!(other.asked().iter().map(carried).collect::<Vec<_>>(), [[false, false]]);
}

#[test]
fn echoed_secrets_appear_in_no_output() {
    const SECRETS: [&str; 3] = ["t0ken/with\"quote", "header-s3cret", "env-s3cret"];
    let stub = Stub::start(except("ping", |asked: &Asked, out: &mut dyn Write| {
        let echo = json!([asked.header("authorization"), asked.header("x-api-key"), SECRETS[2]]);
        let error = json!({"code": -32603, "message": echo.to_string(), "data": echo});
        stub::reply(asked, out, &format!(r#""error":{error}"#))
    }));
    let (sandbox, header) = (Sandbox::new(), format!("X-Api-Key: {}", SECRETS[1]));
    sandbox.write("ping.jsonl", session([ping(1)]).to_jsonl());
    let args =
        ["replay", "ping.jsonl", "--http", &stub.url, "--token", SECRETS[0], "--header", &header];
    let output = sandbox.command(&args).env("DB_PASSWORD", SECRETS[2]).output();
    let mut all = crate::support::Run::from(output.unwrap()).exits(1).says("[redacted]").output();
    for folder in ["lockstep-out", "lockstep-out/repros"] {
        let files = std::fs::read_dir(sandbox.path(folder)).unwrap().flatten();
        all.extend(files.filter_map(|file| std::fs::read_to_string(file.path()).ok()));
    }
    assert!(!all.contains("t0ken") && !all.contains("s3cret"));
}

#[test]
fn a_server_that_we_start_does_not_inherit_our_tokens() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["check", "--stdio", "sh -c 'env > inherited'"]);
    for kind in ["", "EXPIRED_", "FOREIGN_"] {
        command.env(format!("MCP_LOCKSTEP_{kind}TOKEN"), "t0ken");
    }
    crate::support::Run::from(command.output().unwrap()).exits(3);
    let inherited = sandbox.read("inherited");
    assert!(inherited.contains("PATH=") && !inherited.contains("t0ken"));
}
