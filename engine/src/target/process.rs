//! A server process, and the task that reads its stderr and waits for it to end.

use crate::platform::{self, ProcessGroup};
use crate::secrets::Secrets;
use futures_util::future::BoxFuture;
use std::io;
use std::pin::{Pin, pin};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

/// A panic line can be followed by a long dump of threads.
const TAIL_BYTES: usize = 64 << 10;
/// Between SIGTERM and SIGKILL: time for a launcher to pass the first on to its container.
const TERMINATION_GRACE: Duration = Duration::from_millis(500);
/// For stderr to end after the exit, in case a process outside the group holds it open.
const STDERR_GRACE: Duration = Duration::from_millis(200);

/// How the server ended, if that is known by other means than waiting for our child. In a sandbox,
/// our child is not the server.
type ReportedExit = BoxFuture<'static, Option<ExitStatus>>;

/// A server process that has just started, with our ends of its pipes.
pub struct Started {
    pub group: ProcessGroup,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    pub reported_exit: ReportedExit,
}

impl Started {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut group = ProcessGroup::spawn(command)?;
        let (stdin, stdout, stderr) = group.take_pipes();
        Ok(Self { group, stdin, stdout, stderr, reported_exit: Box::pin(async { None }) })
    }
}

/// Dropping it ends the process and all that the process started.
pub struct Process {
    status: oneshot::Receiver<String>,
    tail: Arc<Mutex<Tail>>,
    secrets: Arc<Secrets>,
}

/// The last bytes of a stream.
#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Process {
    /// A change of `stop` ends the process early. `owned` is dropped once the process is gone, and
    /// `stop` after that.
    pub fn supervise(
        Started { mut group, stderr, reported_exit, .. }: Started,
        secrets: Arc<Secrets>,
        mut stop: watch::Receiver<()>,
        owned: impl Send + 'static,
    ) -> Self {
        let (mut report, status) = oneshot::channel();
        let tail = Arc::<Mutex<Tail>>::default();
        let mut draining = tokio::spawn(drain(stderr, tail.clone()));
        tokio::spawn(async move {
            let unwanted = async {
                tokio::select! {
                    () = report.closed() => {}
                    _ = stop.changed() => {}
                }
            };
            let status = wait_or_terminate(&mut group, reported_exit, unwanted).await;
            let _ = timeout(STDERR_GRACE, &mut draining).await;
            draining.abort();
            let _ = report.send(status);
            drop((group, owned, stop));
        });
        Self { status, tail, secrets }
    }

    /// Ready once, when the process has ended and its stderr has been read.
    pub fn poll_status(&mut self, context: &mut Context<'_>) -> Poll<String> {
        let status = Pin::new(&mut self.status).poll(context);
        status.map(Result::unwrap_or_default)
    }

    pub fn stderr(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(&tail.bytes);
        if !tail.is_cut {
            return self.secrets.redact_except_words(&text);
        }
        let whole_characters = text.trim_start_matches(char::REPLACEMENT_CHARACTER);
        self.secrets.redact_tail(whole_characters)
    }
}

/// Waits until the child ends or is `unwanted`, kills the rest of its group, and returns its status.
async fn wait_or_terminate(
    group: &mut ProcessGroup,
    reported_exit: ReportedExit,
    unwanted: impl Future<Output = ()>,
) -> String {
    let mut reported = None;
    let ended = async {
        reported = reported_exit.await;
        if reported.is_none() {
            let _ = group.wait().await;
        }
    };
    tokio::select! {
        biased;
        () = ended => {}
        () = pin!(unwanted) => {
            group.terminate();
            let _ = timeout(TERMINATION_GRACE, group.wait()).await;
        }
    }
    group.kill();
    let status = group.wait().await.map(|own| reported.unwrap_or(own));
    status.map_or_else(|cause| cause.to_string(), platform::describe_exit)
}

async fn drain(stderr: Option<ChildStderr>, tail: Arc<Mutex<Tail>>) {
    let Some(mut stderr) = stderr else { return };
    let mut chunk = Vec::with_capacity(64 << 10);
    while let Ok(1..) = stderr.read_buf(&mut chunk).await {
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.bytes.append(&mut chunk);
        let excess = tail.bytes.len().saturating_sub(TAIL_BYTES);
        tail.bytes.drain(..excess);
        tail.is_cut |= excess > 0;
    }
}
