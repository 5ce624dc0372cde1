//! Runs the binary while watching its memory and all that it starts.

use crate::support::{Run, Sandbox};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::{self, File};
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

const MEMORY_CAP_KIB: u64 = 256 << 10;
/// Only there to end a run that never would.
const TIME_CAP: Duration = Duration::from_secs(300);
const TICK: Duration = Duration::from_millis(20);

pub struct Observed {
    pub sandbox: Sandbox,
    child: Child,
    began: Instant,
}

impl Observed {
    pub fn start(sandbox: Sandbox, args: &[&str]) -> Self {
        sandbox.write("fixture/file", "text");
        fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut command = sandbox.command(args);
        command.args(["--fixture", "fixture"]).env("TMPDIR", sandbox.path("tmp"));
        command.stdout(File::create(sandbox.path("stdout")).unwrap());
        command.stderr(File::create(sandbox.path("stderr")).unwrap());
        let (child, began) = (command.spawn().unwrap(), Instant::now());
        let observed = Self { sandbox, child, began };
        // `spawn` can return while the child still shares our memory, and so shows our peak as its
        // own. It gets its name only after that.
        observed.wait_until("it began", |it| it.status("Name:").as_deref() == Some("mcp-lockstep"));
        observed
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn wait_until(&self, what: &str, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            assert!(self.began.elapsed() < TIME_CAP, "it never happened that {what}");
            sleep(TICK);
        }
    }

    /// Waits for its end, and checks that it kept to its caps, did not panic and left nothing behind.
    pub fn end(&mut self) -> Run {
        let code = loop {
            assert!(self.peak_kib() < MEMORY_CAP_KIB, "it took {} KiB", self.peak_kib());
            assert!(self.began.elapsed() < TIME_CAP, "it never ended");
            match self.child.try_wait().unwrap() {
                Some(status) => break status.code(),
                None => sleep(TICK),
            }
        };
        self.wait_until("its processes ended", |it| it.processes().is_empty());
        assert_eq!(fs::read_dir(self.sandbox.path("tmp")).unwrap().count(), 0);
        let (stdout, stderr) = (self.sandbox.read("stdout"), self.sandbox.read("stderr"));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Run { code, stdout, stderr }
    }

    fn peak_kib(&self) -> u64 {
        self.status("VmHWM:").map_or(0, |peak| peak.trim_end_matches(" kB").parse().unwrap())
    }

    fn status(&self, field: &str) -> Option<String> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        status.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().to_owned()))
    }

    /// It and its descendants are the processes that work in its sandbox.
    fn processes(&self) -> Vec<Pid> {
        let home = self.sandbox.path("").canonicalize().unwrap();
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let here = entries
            .filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd == home));
        let ids = here.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter_map(Pid::from_raw).collect()
    }
}

impl Drop for Observed {
    /// So that a failing test leaves nothing either.
    fn drop(&mut self) {
        for process in self.processes() {
            let _ = kill_process(process, Signal::KILL);
        }
        let _ = self.child.wait();
    }
}
