//! What a sandboxed server can and cannot do. Everything that it tries to reach is the test's own.

use crate::support::{Run, Sandbox, binary, specimen};
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Stdio;

/// Tries each way out, names those that work on stderr, and exits.
const ATTEMPTS: &str = r#"
import os, socket, sys
port, name, process = sys.argv[1:]
unix = lambda address: socket.socket(socket.AF_UNIX).connect(address)
attempts = {
    "port": lambda: socket.create_connection(("127.0.0.1", int(port))),
    "abstract": lambda: unix("\0" + name),
    "socket": lambda: unix("top.sock"),
    "deep-socket": lambda: unix("deep/deep.sock"),
    "mounted-socket": lambda: unix("mounted/disk.sock"),
    "signal": lambda: os.kill(int(process), 0),
    "descriptor": lambda: os.write(7, b"x"),
    "read": lambda: open("deep/text").read(),
    "write": lambda: open("deep/new", "w").write("x"),
}
def works(attempt):
    try:
        attempt()
        return True
    except OSError:
        return False
sys.exit("worked: %s." % " ".join(key for key in attempts if works(attempts[key])))
"#;

#[test]
#[ignore = "needs bubblewrap"]
fn the_server_reaches_no_socket_or_process_of_the_host() {
    let folder = Sandbox::new();
    for file in ["deep/text", "disk/text", "mounted/text"] {
        folder.write(file, "");
    }
    folder.write("attempts.py", ATTEMPTS);
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let name = folder.path("abstract").display().to_string();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let _files = ["top.sock", "deep/deep.sock", "disk/disk.sock"]
        .map(|name| UnixListener::bind(folder.path(name)).unwrap());
    let (port, process) = (port.local_addr().unwrap().port(), std::process::id());
    let server = format!("--stdio=python3 attempts.py {port} '{name}' {process}");
    let run = |has_mount: bool, flag| {
        let mut command = folder.program("sh");
        command.args(["-c", r#"exec "$@" 7>inherited"#, "sh"]);
        if has_mount {
            // The working directory now has a mount below it, so it cannot be one overlay.
            command.args(["bwrap", "--dev-bind", "/", "/", "--bind"]);
            command.args([folder.path("disk"), folder.path("mounted")]);
        }
        Run::from(command.args([&binary(), "check", flag, &server]).output().unwrap()).exits(3)
    };
    for has_mount in [false, true] {
        run(has_mount, "--sandbox").says("worked: read write.");
        assert!(!folder.path("deep/new").exists());
    }
    let all =
        "worked: port abstract socket deep-socket mounted-socket signal descriptor read write.";
    run(true, "--sandbox=false").says(all);
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_tool_is_called_and_no_process_sees_the_writes_of_another() {
    let folder = Sandbox::new();
    folder.write("data", "original");
    let start = format!("grep -q original data && echo changed > data && exec {}", specimen(&[]));
    folder.write("server.sh", start);
    folder.run(&["check", "--sandbox", "--revision=2025-11-25", "--stdio=sh server.sh"]).exits(0);
    let report = folder.report();
    assert!(report.tools_not_called.is_empty() && report.stats.server_starts > 1);
    assert_eq!(folder.read("data"), "original");
}

#[test]
#[ignore = "needs bubblewrap"]
fn we_see_the_servers_fixture_and_its_processes_end_when_we_are_killed() {
    let folder = Sandbox::new();
    folder.write("fixture/data", "original");
    let script = r#"setsid sleep 600 & printf changed > "$1/data"; echo "$1" >&2; exec sleep 600"#;
    folder.write("server.sh", script);
    let flags = ["--sandbox", "--fixture=fixture", "--stdio=sh server.sh {fixture}"];
    let mut command = folder.command(&["record", "-o", "out.jsonl"]);
    let mut run = command.args(flags).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut copy) = (BufReader::new(run.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut copy).unwrap();
    let written = std::fs::read_to_string(format!("{}/data", copy.trim_end()));
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(written.expect(&copy), "changed");
    assert_eq!(folder.read("fixture/data"), "original");
    // Both of the server's processes hold this pipe, so it ends only when they have.
    let began = std::time::Instant::now();
    stderr.read_to_end(&mut Vec::new()).unwrap();
    assert!(began.elapsed().as_secs() < 500, "they ended only when their sleep did");
}
