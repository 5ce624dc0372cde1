//! Whatever a server does, a run ends in a finding, a clear error or a pass, within its caps.

use super::observed::Observed;
use super::stub::{self, Asked, Behaviour, Stub, except};
use crate::support::{Run, Sandbox, specimen};
use rustix::process::Signal;
use serde_json::json;
use std::io::{self, Write};
use std::time::Duration;

/// For servers that keep us waiting. One revision is enough to show how a run ends.
const BRIEFLY: [&str; 6] = [
    "--timeout",
    "300ms",
    "--startup-timeout",
    "2s",
    "--shrink-time",
    "1s",
];
const ONE_REVISION: [&str; 2] = ["--revision", "2025-11-25"];

/// `$SERVER` in the shell program is a correct server.
fn start(command: &str, program: &str, flags: &[&str]) -> Observed {
    let program = program.replace("$SERVER", &specimen(&[]));
    let server = shell_words::join(["sh", "-c", &program]);
    let args = [&[command, "--stdio", &server], &ONE_REVISION[..], flags].concat();
    Observed::start(Sandbox::new(), &args)
}

fn check(program: &str, flags: &[&str]) -> Run {
    start("check", program, flags).end()
}

fn check_http(behaviour: impl Behaviour, flags: &[&str]) -> Run {
    let stub = Stub::start(behaviour);
    let args = [&["check", "--http", &stub.url], &ONE_REVISION[..], flags].concat();
    Observed::start(Sandbox::new(), &args).end()
}

fn forever(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let block = text.repeat(1 + (64 << 10) / text.len());
    loop {
        out.write_all(block.as_bytes())?;
    }
}

/// It ends in this finding, or in exit 3 with a reason.
#[track_caller]
fn fails(run: Run, rule: &str) {
    match run.code {
        Some(3) => assert!(run.stderr.contains("server"), "{}", run.output()),
        _ => _ = run.exits(1).says(rule),
    }
}

#[test]
fn it_never_speaks() {
    check("cat >/dev/null", &BRIEFLY).exits(3);
    check_http(|_: &Asked, _: &mut dyn Write| Ok(()), &BRIEFLY).exits(3);
}

#[test]
fn it_never_reads() {
    check("echo stuck >&2; sleep 600", &BRIEFLY)
        .exits(3)
        .says("did not read")
        .says("stuck");
}

#[test]
fn it_floods_stdout() {
    fails(check("yes", &[]), "server.bounded-output");
}

#[test]
fn it_floods_stderr_and_serves() {
    check("head -c 20000000 /dev/zero >&2; exec $SERVER", &[]).exits(0);
}

#[test]
fn it_sends_an_endless_line() {
    fails(check("cat /dev/zero", &[]), "server.bounded-output");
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
        check_http(endless, &["--max-message-size", "1MiB"])
            .exits(1)
            .says("server.bounded-output");
    }
}

#[test]
fn it_nests_json_100_000_deep() {
    let deep = except("tools/list", |asked: &Asked, out: &mut dyn Write| {
        let nest = "[".repeat(100_000) + &"]".repeat(100_000);
        stub::reply(asked, out, &format!(r#""result":{{"tools":{nest}}}"#))
    });
    check_http(deep, &[]).exits(1);
}

#[test]
fn it_drips() {
    check("read -r _; while printf ' '; do sleep 0.1; done", &BRIEFLY).exits(3);
    let drip = |_: &Asked, out: &mut dyn Write| {
        stub::begin(out, "application/json")?;
        loop {
            out.write_all(b" ")?;
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    check_http(drip, &BRIEFLY).exits(3);
}

#[test]
fn it_lists_100_000_tools() {
    let tools =
        (0..100_000).map(|n| format!(r#"{{"name":"t{n}","inputSchema":{{"type":"object"}}}}"#));
    let list = format!(
        r#""result":{{"tools":[{}]}}"#,
        tools.collect::<Vec<_>>().join(",")
    );
    let many = except("tools/list", move |asked: &Asked, out: &mut dyn Write| {
        stub::reply(asked, out, &list)
    });
    check_http(many, &["--shrink-time", "1s"])
        .exits(1)
        .says("server.bounded-output");
}

#[test]
fn it_lists_endless_pages() {
    let pages = except("tools/list", |asked: &Asked, out: &mut dyn Write| {
        let page = json!({"tools": [], "nextCursor": asked.number.to_string()});
        stub::reply(asked, out, &format!(r#""result":{page}"#))
    });
    check_http(pages, &["--max-pages", "50"])
        .exits(1)
        .says("pagination.terminates");
}

#[test]
fn it_closes_mid_message() {
    fails(
        check(r#"read -r _; printf '{"jsonrpc":'"#, &[]),
        "server.crash",
    );
    let cut = except("ping", |_: &Asked, out: &mut dyn Write| {
        write!(
            out,
            "HTTP/1.1 200 \r\ncontent-type: application/json\r\ncontent-length: 99\r\n\r\n{{"
        )
        .and(stub::hang_up())
    });
    check_http(cut, &[]).exits(1).says("jsonrpc.reply");
}

#[test]
fn it_ignores_sigterm_and_leaves_grandchildren() {
    check(
        "trap '' TERM; sleep 600 & setsid sleep 600 & $SERVER; sleep 600",
        &[],
    )
    .exits(0);
}

#[test]
fn it_writes_markup_and_terminal_escapes() {
    let program = r"printf '\033]0;title\007<script>alert(1)</script>\n'; exec $SERVER";
    let mut observed = start("check", program, &[]);
    let run = observed.end().exits(1).says("stdio.only-messages");
    assert!(!run.output().contains(['\x1b', '\x07']));
    assert!(
        !observed
            .sandbox
            .read("lockstep-out/report.html")
            .contains("<script>alert")
    );
}

#[test]
fn no_signal_to_us_leaves_a_process_or_a_fixture() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let program = "trap '' TERM; sleep 600 & read -r _; touch up; sleep 600";
        let mut observed = start("fuzz", program, &["--timeout", "10m"]);
        observed.wait_until("a server came up", |it| it.sandbox.path("up").exists());
        observed.signal(signal);
        assert_ne!(observed.end().code, Some(0));
    }
}
