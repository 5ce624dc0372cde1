//! Catches the processes that a server starts outside its process group, as a daemon is.

use super::owners;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const SWEEP_INTERVAL: Duration = Duration::from_millis(100);
/// A limit for servers that keep on leaving orphans while they run. The oldest are ended first.
const MOST_KEPT: usize = 64;

/// While it lives, orphaned descendants become our children. Dropping it ends every child that
/// came after it, so it suits a program of ours and not a host of the library.
pub struct OrphanReaper(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl OrphanReaper {
    pub fn open() -> Self {
        // A shell that starts a server and then becomes us leaves us a child that is not ours.
        let inherited = children();
        let (open, closed) = mpsc::channel();
        let reaper = thread::Builder::new().spawn(move || {
            let mut kept = Vec::new();
            while closed.recv_timeout(SWEEP_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                sweep(&inherited, &mut kept);
            }
            end_all(&inherited);
        });
        let _ = process::set_child_subreaper(reaper.is_ok().then(process::getpid));
        Self(reaper.ok().map(|reaper| (open, reaper)))
    }
}

impl Drop for OrphanReaper {
    fn drop(&mut self) {
        if let Some((open, reaper)) = self.0.take() {
            drop(open);
            let _ = reaper.join();
        }
    }
}

struct Orphan {
    process: Pid,
    /// The servers that it may descend from, by number.
    owners: Vec<u64>,
}

/// Ends the orphans of servers that have ended. The oldest process of each program is spared until
/// the run ends, since it may be a daemon that later servers share, such as a build tool's.
fn sweep(inherited: &[Pid], kept: &mut Vec<Orphan>) {
    let known: HashSet<_> = kept.iter().map(|orphan| orphan.process).collect();
    kept.extend(new_children(inherited).filter(|it| !known.contains(it)).filter_map(Orphan::adopt));
    kept.retain(|it| matches!(process::waitpid(Some(it.process), WaitOptions::NOHANG), Ok(None)));
    let running = owners::running().clone();
    let excess = kept.len().saturating_sub(MOST_KEPT);
    let mut programs = HashSet::new();
    for (age, orphan) in kept.iter().enumerate() {
        let is_first = programs.insert(orphan.program());
        let is_owned = orphan.owners.iter().any(|owner| running.contains_key(owner));
        if age < excess || !(is_first || is_owned) {
            // It has not been waited for, so its id names no other process or group.
            let _ = process::kill_process_group(orphan.process, Signal::KILL);
            let _ = process::kill_process(orphan.process, Signal::KILL);
        }
    }
}

impl Orphan {
    /// None for a process that we started, which is waited for where it was started.
    fn adopt(process: Pid) -> Option<Self> {
        let owner = owners::owner_of(process.as_raw_pid());
        let running = owners::running().clone();
        let is_descendant = owner.is_some_and(|owner| match running.get(&owner) {
            Some(server) => server.is_some_and(|id| id.cast_signed() != process.as_raw_pid()),
            None => true,
        });
        let owners = owner.map_or_else(|| running.into_keys().collect(), |owner| vec![owner]);
        (is_descendant || !leads_group_in_our_session(process)).then_some(Self { process, owners })
    }

    fn program(&self) -> Vec<u8> {
        std::fs::read(format!("/proc/{}/comm", self.process.as_raw_pid())).unwrap_or_default()
    }
}

/// Kills all new children. We inherit the children of each, so this repeats until none is left.
fn end_all(inherited: &[Pid]) {
    let end = |child: &Pid| {
        process::kill_process(*child, Signal::KILL).is_ok()
            && process::waitpid(Some(*child), WaitOptions::empty()).is_ok()
    };
    while new_children(inherited).filter(end).count() > 0 {}
}

/// True of every process that we start ourselves.
fn leads_group_in_our_session(child: Pid) -> bool {
    let both = Membership::of(child).zip(Membership::of(process::getpid()));
    both.is_some_and(|(its, ours)| its.group == child.as_raw_pid() && its.session == ours.session)
}

fn new_children(inherited: &[Pid]) -> impl Iterator<Item = Pid> {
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
