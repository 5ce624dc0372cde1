//! A server process, and the task that reads its stderr and waits for it to end.

use crate::platform::{self, ProcessGroup};
use crate::secrets::Secrets;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

/// A panic line can be followed by a long dump of threads.
const TAIL_BYTES: usize = 64 << 10;
/// Between SIGTERM and SIGKILL: time for a launcher to pass the first on to its container.
const TERMINATION_GRACE: Duration = Duration::from_millis(500);
/// For stderr to end after the exit, in case a process outside the group holds it open.
const STDERR_GRACE: Duration = Duration::from_millis(200);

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
        mut group: ProcessGroup,
        stderr: Option<ChildStderr>,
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
            let status = wait_or_terminate(&mut group, unwanted).await;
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
async fn wait_or_terminate(group: &mut ProcessGroup, unwanted: impl Future<Output = ()>) -> String {
    tokio::select! {
        biased;
        _ = group.wait() => {}
        () = pin!(unwanted) => {
            group.terminate();
            let _ = timeout(TERMINATION_GRACE, group.wait()).await;
        }
    }
    group.kill();
    let status = group.wait().await;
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
