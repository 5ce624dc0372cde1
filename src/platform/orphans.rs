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
    let both = Membership::of(child).zip(Membership::of(process::getpid()));
    both.is_some_and(|(its, ours)| its.group == child.as_raw_pid() && its.session == ours.session)
}

fn newcomers(inherited: &[Pid]) -> impl Iterator<Item = Pid> {
    let group = |process| Membership::of(process).map(|it| it.group);
    let ours = group(process::getpid());
    children().into_iter().filter(move |child| !inherited.contains(child) && group(*child) != ours)
}

/// Plain numbers, since in a container either is 0 if its leader is outside, and no `Pid` is 0.
#[derive(Debug, PartialEq)]
struct Membership {
    group: i32,
    session: i32,
}

impl Membership {
    fn of(process: Pid) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
        Self::parse(&String::from_utf8_lossy(&stat))
    }

    fn parse(stat: &str) -> Option<Self> {
        // After the name, which may hold anything, come the state and the parent.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(2);
        Some(Self { group: fields.next()?.parse().ok()?, session: fields.next()?.parse().ok()? })
    }
}

fn children() -> Vec<Pid> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    ids.filter(|id| process::waitid(WaitId::Pid(*id), peek).is_ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leader_outside_the_container_is_0() {
        let membership = Membership::parse("7 (a) 1 2) S 1 7 0 0 -1");
        assert_eq!(membership, Some(Membership { group: 7, session: 0 }));
    }
}
