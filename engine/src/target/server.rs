//! One running server: a child process, a task in this process, or one that the user runs.

use super::process::Process;
use crate::transport::pipe::Pipe;
use mcp_lockstep_core::failure::Failure;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;
use tempfile::TempDir;
use tokio::task::{JoinError, JoinHandle};
use url::Url;

pub struct Server {
    /// For a server on stdio, until a case takes it.
    pub pipe: Option<Pipe>,
    /// For a server on HTTP.
    pub url: Option<Arc<Url>>,
    /// It missed a deadline or broke a connection, so it may be in no state for another case.
    pub is_suspect: bool,
    pub(super) fixture: Option<Arc<TempDir>>,
    pub(super) host: Host,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub status: String,
    pub stderr: String,
}

pub(super) enum Host {
    Process(Process),
    Task(JoinHandle<()>),
    /// We did not start it.
    External,
    Ended(Exit),
}

impl Server {
    /// The path of its copy of the fixture.
    pub fn fixture(&self) -> Option<String> {
        let copy = self.fixture.as_ref()?;
        Some(copy.path().to_string_lossy().into_owned())
    }

    pub fn is_ours(&self) -> bool {
        !matches!(self.host, Host::External)
    }

    pub fn has_ended(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        self.poll_exit(&mut context).is_ready()
    }

    pub fn poll_exit(&mut self, context: &mut Context<'_>) -> Poll<Exit> {
        let exit = match &mut self.host {
            Host::Process(process) => {
                Exit { status: ready!(process.poll_status(context)), stderr: process.stderr() }
            }
            Host::Task(task) => Exit::of_task(ready!(Pin::new(task).poll(context))),
            Host::External => return Poll::Pending,
            Host::Ended(exit) => return Poll::Ready(exit.clone()),
        };
        self.host = Host::Ended(exit.clone());
        Poll::Ready(exit)
    }

    pub async fn exit_within(&mut self, limit: Duration) -> Option<Exit> {
        if !self.is_ours() {
            return None;
        }
        let exit = std::future::poll_fn(|context| self.poll_exit(context));
        tokio::time::timeout(limit, exit).await.ok()
    }

    /// The end of what it has written to stderr. Secrets are removed, except those that are
    /// ordinary words, which go when the text is shown or saved.
    pub fn stderr(&self) -> String {
        match &self.host {
            Host::Process(process) => process.stderr(),
            Host::Ended(exit) => exit.stderr.clone(),
            Host::Task(_) | Host::External => String::new(),
        }
    }

    /// An error that says why the server cannot be tested, and quotes the end of its stderr.
    pub fn untestable(&self, what_it_did: &str) -> Failure {
        let stderr = self.stderr();
        Failure::Untestable(match stderr_ending(&stderr) {
            "" => format!("the server {what_it_did}"),
            stderr => format!("the server {what_it_did}; its stderr ends:\n{stderr}"),
        })
    }
}

/// As much of the end of stderr as an error message quotes.
pub fn stderr_ending(stderr: &str) -> &str {
    const QUOTED_BYTES: usize = 4096;
    let stderr = stderr.trim_end();
    &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(QUOTED_BYTES))..]
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Host::Task(task) = &self.host {
            task.abort();
        }
    }
}

impl Exit {
    /// The status that the same code would have had as a program.
    fn of_task(outcome: Result<(), JoinError>) -> Self {
        let (code, stderr) = match outcome.map_err(JoinError::try_into_panic) {
            Err(Ok(panic)) => {
                let owned = panic.downcast_ref::<String>().map(String::as_str);
                let message = owned.or_else(|| panic.downcast_ref::<&str>().copied());
                (101, format!("panicked: {}", message.unwrap_or_default()))
            }
            _ => (0, String::new()),
        };
        let status = format!("exit code {code}");
        Self { status, stderr }
    }
}
