//! Whatever a server does, a run ends in a finding, a clear error or a pass, within its caps.

use super::harness::{ping, request, session};
use super::observed::Observed;
use super::stub::{self, Asked, Behaviour, Stub, except};
use crate::support::{Run, Sandbox, specimen};
use rustix::process::Signal;
use serde_json::json;
use std::io::{self, Write};
use std::time::Duration;

/// For servers that keep us waiting.
const BRIEFLY: [&str; 6] = ["--timeout", "300ms", "--startup-timeout", "2s", "--shrink-time", "1s"];
/// Output counts as endless at 32 times this.
const SMALL_MESSAGES: [&str; 2] = ["--max-message-size", "1MiB"];
const ONE_REVISION: [&str; 2] = ["--revision", "2025-11-25"];

const CHECK: &[&str] = &["check"];
/// Far less work than a tour, for a server whose fault shows in any session.
const REPLAY: &[&str] = &["replay", "session.jsonl"];

fn observe(command: &[&str], target: [&str; 2], flags: &[&str]) -> Observed {
    let sandbox = Sandbox::new();
    let list = json!({"send": request(2, "tools/list", json!({})), "follow": true});
    sandbox.write("session.jsonl", session([ping(1), list]).to_jsonl());
    // Reading a flood takes an overloaded machine longer than a server is usually given to start.
    let patient = ["--startup-timeout", "4m"];
    let startup = if flags.contains(&patient[0]) { &[][..] } else { &patient };
    Observed::start(sandbox, &[command, &target, &ONE_REVISION, startup, flags].concat())
}

/// `$SERVER` in the shell program is a correct server.
fn start(command: &[&str], program: &str, flags: &[&str]) -> Observed {
    let program = program.replace("$SERVER", &specimen(&[]));
    observe(command, ["--stdio", &shell_words::join(["sh", "-c", &program])], flags)
}

fn on_stdio(command: &[&str], program: &str, flags: &[&str]) -> Run {
    start(command, program, flags).end()
}

fn on_http(command: &[&str], behaviour: impl Behaviour, flags: &[&str]) -> Run {
    let stub = Stub::start(behaviour);
    observe(command, ["--http", &stub.url], flags).end()
}

fn forever(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let block = text.repeat(1 + (64 << 10) / text.len());
    loop {
        out.write_all(block.as_bytes())?;
    }
}

#[test]
fn it_never_speaks() {
    on_stdio(CHECK, "cat >/dev/null", &BRIEFLY).exits(3);
    on_http(CHECK, |_: &Asked, _: &mut dyn Write| Ok(()), &BRIEFLY).exits(3);
}

#[test]
fn it_never_reads() {
    on_stdio(CHECK, "sleep 600", &BRIEFLY).exits(3).says("did not read");
}

#[test]
fn it_floods_stdout() {
    let run = on_stdio(CHECK, "yes $(printf %02000d 0)", &SMALL_MESSAGES);
    run.exits(3).says("output between answers");
}

#[test]
fn it_floods_stderr_and_serves() {
    on_stdio(REPLAY, "head -c 20000000 /dev/zero >&2; exec $SERVER", &[]).exits(0);
}

#[test]
fn it_sends_an_endless_line() {
    on_stdio(CHECK, "cat /dev/zero", &SMALL_MESSAGES).exits(3).says("message size");
}

#[test]
fn it_sends_an_endless_event_body_or_header() {
    let beginnings = [
        "content-type: text/event-stream\r\n\r\ndata: ",
        "content-type: application/json\r\n\r\n",
        "x-endless: ",
    ];
    for beginning in beginnings {
        let endless = except("ping", move |_: &Asked, out: &mut dyn Write| {
            write!(out, "HTTP/1.1 200 \r\n{beginning}").and(forever(out, "x"))
        });
        on_http(REPLAY, endless, &SMALL_MESSAGES).exits(1).says("server.bounded-output");
    }
}

#[test]
fn it_sends_endless_bodies_to_many_requests_at_once() {
    let stub = Stub::start(except("ping", |_: &Asked, out: &mut dyn Write| {
        stub::begin(out, "application/json").and(forever(out, "x"))
    }));
    let sandbox = Sandbox::new();
    let pings = (1..=16).map(|id| json!({"send": ping(id), "wait": false}));
    sandbox.write("pings.jsonl", session(pings).to_jsonl());
    let replay = ["replay", "pings.jsonl", "--http", &stub.url, "--max-message-size", "24MiB"];
    Observed::start(sandbox, &replay).end().exits(1).says("server.bounded-output");
}

#[test]
fn it_nests_json_100_000_deep() {
    let deep = except("tools/list", |asked: &Asked, out: &mut dyn Write| {
        let nest = "[".repeat(100_000) + &"]".repeat(100_000);
        stub::reply(asked, out, &format!(r#""result":{{"tools":{nest}}}"#))
    });
    on_http(REPLAY, deep, &[]).exits(1);
}

#[test]
fn it_drips() {
    on_stdio(CHECK, "read -r _; while printf ' '; do sleep 0.1; done", &BRIEFLY).exits(3);
    let drip = |_: &Asked, out: &mut dyn Write| {
        stub::begin(out, "application/json")?;
        loop {
            out.write_all(b" ")?;
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    on_http(CHECK, drip, &BRIEFLY).exits(3);
}

fn listing_tools(count: usize) -> impl Behaviour {
    let tools =
        (0..count).map(|n| format!(r#"{{"name":"t{n}","inputSchema":{{"type":"object"}}}}"#));
    let list = format!(r#""result":{{"tools":[{}]}}"#, tools.collect::<Vec<_>>().join(","));
    except("tools/list", move |asked: &Asked, out: &mut dyn Write| stub::reply(asked, out, &list))
}

#[test]
fn it_lists_100_000_tools() {
    let run = on_http(REPLAY, listing_tools(100_000), &[]);
    run.exits(3).says("--max-message-size");
}

#[test]
fn it_lists_as_many_tools_as_the_limit_allows() {
    // A script with this request makes the probe ask in every revision.
    let stub = Stub::start(listing_tools(30_000));
    let sandbox = Sandbox::new();
    sandbox.write("discover.jsonl", session([request(1, "server/discover", json!({}))]).to_jsonl());
    Observed::start(sandbox, &["replay", "discover.jsonl", "--http", &stub.url]).end().exits(0);
}

#[test]
fn it_lists_endless_pages() {
    let pages = except("tools/list", |asked: &Asked, out: &mut dyn Write| {
        let page = json!({"tools": [], "nextCursor": asked.number.to_string()});
        stub::reply(asked, out, &format!(r#""result":{page}"#))
    });
    on_http(REPLAY, pages, &["--max-pages", "50"])
        .exits(0)
        .says("pagination.terminates is not verified")
        .says("--max-pages");
}

#[test]
fn it_closes_mid_message() {
    on_stdio(CHECK, r#"read -r _; printf '{"jsonrpc":'"#, &[]).exits(3).says("exit code 0");
    let cut = except("ping", |_: &Asked, out: &mut dyn Write| {
        write!(
            out,
            "HTTP/1.1 200 \r\ncontent-type: application/json\r\ncontent-length: 99\r\n\r\n{{"
        )
        .and(stub::hang_up())
    });
    on_http(REPLAY, cut, &[]).exits(1).says("jsonrpc.reply");
}

#[test]
fn it_ignores_sigterm_and_leaves_grandchildren() {
    on_stdio(REPLAY, "trap '' TERM; sleep 600 & setsid sleep 600 & $SERVER; sleep 600", &[])
        .exits(0);
}

#[test]
fn it_writes_markup_and_terminal_escapes() {
    let program = r"printf '\033]0;title\007<script>alert(1)</script>\n'; exec $SERVER";
    let mut observed = start(REPLAY, program, &[]);
    let run = observed.end().exits(1).says("stdio.only-messages");
    assert!(!run.output().contains(['\x1b', '\x07']));
    assert!(!observed.sandbox.read("lockstep-out/report.html").contains("<script>alert"));
}

#[test]
fn no_signal_to_us_leaves_a_process_or_a_fixture() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let program = "trap '' TERM; sleep 600 & read -r _; touch up; sleep 600";
        let mut observed = start(&["fuzz", "--seed", "1"], program, &["--timeout", "10m"]);
        observed.wait_until("a server came up", |it| it.sandbox.path("up").exists());
        observed.signal(signal);
        assert_ne!(observed.end().code, Some(0));
    }
}
