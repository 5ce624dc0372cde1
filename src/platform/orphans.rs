//! Catches the processes that a server starts outside its process group, as a daemon is.

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// An orphan may be working for a server that still runs, so only the oldest beyond these are ended.
const MOST_KEPT: usize = 64;

/// While it lives, orphaned descendants become our children. Dropping it ends every child that
/// came after it, so it suits a program of ours and not a host of the library.
pub struct Orphanage(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Orphanage {
    pub fn open() -> Self {
        // A shell that starts a server and then becomes us leaves us a child that is not ours.
        let inherited = children();
        let (open, closed) = mpsc::channel();
        let keeper = thread::Builder::new().spawn(move || {
            let mut kept = Vec::new();
            while closed.recv_timeout(SWEEP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                sweep(&inherited, &mut kept);
            }
            end_all(&inherited);
        });
        let _ = process::set_child_subreaper(keeper.is_ok().then(process::getpid));
        Self(keeper.ok().map(|keeper| (open, keeper)))
    }
}

impl Drop for Orphanage {
    fn drop(&mut self) {
        if let Some((open, keeper)) = self.0.take() {
            drop(open);
            let _ = keeper.join();
        }
    }
}

/// Keeps orphans, dead or alive, from piling up in a long run.
fn sweep(inherited: &[Pid], kept: &mut Vec<Pid>) {
    for child in newcomers(inherited) {
        if !is_started_by_us(child) && !kept.contains(&child) {
            kept.push(child);
        }
    }
    kept.retain(|orphan| matches!(process::waitpid(Some(*orphan), WaitOptions::NOHANG), Ok(None)));
    for orphan in &kept[..kept.len().saturating_sub(MOST_KEPT)] {
        let _ = process::kill_process(*orphan, Signal::KILL);
    }
}

/// Each that ends hands its own children to us, so this goes on until none is left.
fn end_all(inherited: &[Pid]) {
    let end = |child: &Pid| {
        process::kill_process(*child, Signal::KILL).is_ok()
            && process::waitpid(Some(*child), WaitOptions::empty()).is_ok()
    };
    while newcomers(inherited).filter(end).count() > 0 {}
}

/// Those that we start lead a group in our session, and are waited for where they are started.
fn is_started_by_us(child: Pid) -> bool {
    process::getpgid(Some(child)) == Ok(child)
        && process::getsid(Some(child)) == process::getsid(None)
}

fn newcomers(inherited: &[Pid]) -> impl Iterator<Item = Pid> {
    let is_apart = |child| process::getpgid(Some(child)) != process::getpgid(None);
    let children = children().into_iter();
    children.filter(move |child| !inherited.contains(child) && is_apart(*child))
}

fn children() -> Vec<Pid> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    ids.filter(|id| process::waitid(WaitId::Pid(*id), peek).is_ok()).collect()
}
