//! Everything that differs between operating systems.

mod lock;
#[cfg(target_os = "linux")]
mod orphans;
#[cfg(target_os = "linux")]
mod owners;
mod paths;
mod words;

#[cfg(target_os = "linux")]
pub use orphans::OrphanReaper;

pub use lock::lock_for_update;
pub use paths::{find_program, real_path, reordered_path, search_path};
pub use words::{join_command, split_command};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::ExitStatus;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

/// A child and all that it starts: a process group, or a job object. Dropping it kills them.
pub struct ProcessGroup {
    child: Box<dyn ChildWrapper>,
    killed: bool,
    #[cfg(target_os = "linux")]
    _mark: owners::ServerMark,
}

impl ProcessGroup {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(target_os = "linux")]
        let mark = owners::ServerMark::mark(command.command_mut());
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let child = command.spawn()?;
        #[cfg(target_os = "linux")]
        mark.started(child.id());
        Ok(Self {
            child,
            killed: false,
            #[cfg(target_os = "linux")]
            _mark: mark,
        })
    }

    /// The first child's process id, until it has been waited for.
    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        let (stdin, stdout) = (self.child.stdin().take(), self.child.stdout().take());
        (stdin, stdout, self.child.stderr().take())
    }

    /// Waits for the first child alone.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks all of them to end, where there is a way to ask.
    pub fn terminate(&mut self) {
        #[cfg(unix)]
        let _ = self.child.signal(rustix::process::Signal::TERM.as_raw());
        #[cfg(not(unix))]
        self.kill();
    }

    pub fn kill(&mut self) {
        // Once only: the id of a group that has emptied may be given to another.
        if !std::mem::replace(&mut self.killed, true) {
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Kills process groups and removes a folder if we are killed before we can. It is a shell that waits
/// for its input to end. Windows needs none, since a job object dies with its last handle.
pub struct Watchdog {
    shell: std::process::Child,
    groups: BTreeSet<u32>,
}

impl Watchdog {
    #[cfg(unix)]
    pub fn start(folder: Option<&Path>) -> Option<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;
        const SCRIPT: &str = r#"while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
[ -z "$1" ] || rm -rf -- "$1""#;
        let shell = std::process::Command::new("/bin/sh")
            .args(["-c", SCRIPT, "watchdog"])
            .args(folder)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Some(Self { shell: shell.ok()?, groups: BTreeSet::new() })
    }

    #[cfg(not(unix))]
    pub fn start(_folder: Option<&Path>) -> Option<Self> {
        None
    }

    pub fn watch(&mut self, group: u32) {
        self.groups.insert(group);
        self.report();
    }

    pub fn forget(&mut self, group: u32) {
        self.groups.remove(&group);
        self.report();
    }

    fn report(&mut self) {
        let ids: Vec<_> = self.groups.iter().map(u32::to_string).collect();
        if let Some(input) = &mut self.shell.stdin {
            let _ = io::Write::write_all(input, (ids.join(" ") + "\n").as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.shell.wait();
    }
}

/// Only Linux lets a process adopt its orphaned descendants.
#[cfg(not(target_os = "linux"))]
pub struct OrphanReaper;

#[cfg(not(target_os = "linux"))]
impl OrphanReaper {
    pub fn open() -> Self {
        Self
    }
}

/// Ends when the user or the system next asks us to stop. The handlers are in place on return.
#[cfg(unix)]
pub fn termination() -> io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(windows)]
pub fn termination() -> io::Result<impl Future<Output = ()> + Send> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

/// "exit code N" or "signal N".
pub fn describe_exit(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return format!("signal {signal}");
    }
    format!("exit code {}", status.code().unwrap_or(-1))
}

/// How much of what was written the child has yet to read. Only Linux tells the writer.
#[cfg(target_os = "linux")]
pub fn unread_bytes(stdin: &ChildStdin) -> Option<usize> {
    rustix::io::ioctl_fionread(stdin).ok()?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
pub fn unread_bytes(_stdin: &ChildStdin) -> Option<usize> {
    None
}

/// Makes `copy` a link to wherever the link `original` points.
#[cfg(unix)]
pub fn copy_link(original: &Path, copy: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(std::fs::read_link(original)?, copy)
}

/// Making a link takes a privilege here, so this copies the file behind it.
#[cfg(not(unix))]
pub fn copy_link(original: &Path, copy: &Path) -> io::Result<()> {
    std::fs::copy(original, copy).map(drop)
}
