//! Starts a server under bubblewrap, and keeps in touch with the first process there.

use super::mounts::{self, Needs};
use super::protocol::{
    self, INIT_ARGUMENT, IPV4, IPV6, Report, STREAMS, ServerCommand, receive_descriptors,
    send_descriptors,
};
use super::{Launch, refusal};
use crate::platform::ProcessGroup;
use crate::secrets::TOKEN_VARIABLES;
use crate::target::process::Started;
use crate::transport::http::Route;
use mcp_lockstep_core::failure::Failure;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpSocket, UnixStream};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

const PROGRAM: &str = "bwrap";
/// The first release with overlays.
const OLDEST_VERSION: (u32, u32) = (0, 11);
/// Where our own binary appears inside.
const INIT_PATH: &str = "/dev/mcp-lockstep";
const MOST_ATTEMPTS: usize = 3;

const ISOLATION: &[&[&str]] = &[
    &["--unshare-all", "--die-with-parent", "--as-pid-1"],
    // Without this it could type into our terminal, and signal its way out through its group.
    &["--new-session"],
    // Root would otherwise keep the right to undo the mounts, and to change the kernel's settings.
    &["--cap-drop", "ALL", "--proc", "/proc", "--remount-ro", "/proc"],
    &["--dev", "/dev", "--ro-bind-try", "/sys", "/sys"],
];

pub struct Sandbox {
    our_binary: PathBuf,
    our_folder: PathBuf,
}

impl Sandbox {
    /// Sets up one empty sandbox, so that a run that cannot have any fails before it starts a server.
    pub fn new() -> Result<Self, Failure> {
        check_version()?;
        let sandbox = Self {
            our_binary: std::env::current_exe().map_err(refusal)?,
            our_folder: std::env::current_dir().map_err(refusal)?,
        };
        let plan = || mounts::arguments(&Needs::of(&sandbox.our_folder, None)).map_err(refusal);
        let mut attempts = 1..;
        loop {
            let mounts = plan()?;
            let trial = sandbox.command(&mounts, None).arg("--version").output();
            let trial = trial.map_err(refusal)?;
            if trial.status.success() {
                return Ok(sandbox);
            }
            if attempts.next() == Some(MOST_ATTEMPTS) || plan()? == mounts {
                return Err(set_up_failure(&String::from_utf8_lossy(&trial.stderr)));
            }
        }
    }

    /// The outer error is the sandbox's. The inner one says why the server's program did not start.
    pub async fn spawn(&self, launch: &Launch<'_>) -> Result<io::Result<Started>, Failure> {
        let needs = Needs::of(&self.our_folder, Some(launch));
        let plan = || mounts::arguments(&needs).map_err(refusal);
        let mut attempts = 1..;
        loop {
            let mounts = plan()?;
            let attempt = tokio::time::timeout(launch.time_limit, self.attempt(&mounts, launch));
            let cause = match attempt.await {
                Ok(Ok(started)) => return Ok(started),
                Ok(Err(cause)) => cause.to_string(),
                Err(_) => "it took longer than --startup-timeout".to_owned(),
            };
            // Another attempt helps if a folder was removed just as it was to be mounted.
            if attempts.next() == Some(MOST_ATTEMPTS) || plan()? == mounts {
                return Err(set_up_failure(&cause));
            }
        }
    }

    fn command(&self, mounts: &[OsString], fixture: Option<&Path>) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(mounts).args(ISOLATION.concat());
        command.arg("--ro-bind").arg(&self.our_binary).arg(INIT_PATH);
        if let Some(copy) = fixture {
            command.arg("--bind").args([copy, copy]);
        }
        command.arg("--chdir").arg(&self.our_folder).args(["--", INIT_PATH]);
        // The server can read the first process's environment.
        for variable in TOKEN_VARIABLES {
            command.env_remove(variable);
        }
        command
    }

    async fn attempt(
        &self,
        mounts: &[OsString],
        launch: &Launch<'_>,
    ) -> io::Result<io::Result<Started>> {
        let (control, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (stdin, stdout, stderr) = send_streams(&control, launch)?;
        let mut command = self.command(mounts, launch.fixture);
        command.arg(INIT_ARGUMENT).stdin(OwnedFd::from(theirs));
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut group = ProcessGroup::spawn(command.into())?;

        control.set_nonblocking(true)?;
        let (reports, mut requests) = UnixStream::from_std(control)?.into_split();
        let mut reports = BufReader::new(reports);
        let line = protocol::line(&ServerCommand::of(launch.command))?;
        // If this fails, bubblewrap has exited, and its stderr gives the better cause.
        let _ = requests.write_all(line.as_bytes()).await;
        match next_report(&mut reports).await {
            Some(Report::Started) => {}
            Some(Report::NotStarted(cause)) => return Ok(Err(io::Error::other(cause))),
            _ => return Err(io::Error::other(complaint(&mut group).await)),
        }

        let requests = Arc::new(requests);
        let route = launch.port.map(|port| {
            let requests = requests.clone();
            Route::open(port, move |address| Box::pin(request_socket(requests.clone(), address)))
        });
        let reported_exit = Box::pin(async move {
            let _kept_open = (requests, route);
            match next_report(&mut reports).await? {
                Report::Ended(status) => Some(ExitStatus::from_raw(status)),
                _ => None,
            }
        });
        Ok(Ok(Started { group, stdin, stdout, stderr, reported_exit }))
    }
}

fn check_version() -> Result<(), Failure> {
    let (major, minor) = OLDEST_VERSION;
    let needed = format!("it needs bubblewrap {major}.{minor} or later");
    let output = Command::new(PROGRAM).arg("--version").output();
    let output = output
        .map_err(|cause| refusal(format!("{needed}, and cannot run `{PROGRAM}`: {cause}")))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut numbers = text.trim().trim_start_matches("bubblewrap ").split('.');
    let mut number = || numbers.next()?.parse().ok();
    match number().zip(number()) {
        Some(version) if version >= OLDEST_VERSION => Ok(()),
        _ => Err(refusal(format!("{needed}, and `{PROGRAM} --version` says {:?}", text.trim()))),
    }
}

fn set_up_failure(cause: &str) -> Failure {
    refusal(format!(
        "bubblewrap could not set it up: {}\nIt needs Linux 5.11 or later, and the right to \
         create user namespaces, which containers and AppArmor often withhold.",
        cause.trim()
    ))
}

/// What bubblewrap wrote before it gave up.
async fn complaint(group: &mut ProcessGroup) -> String {
    let mut text = String::new();
    if let (_, _, Some(mut stderr)) = group.take_pipes() {
        let _ = stderr.read_to_string(&mut text).await;
    }
    if text.is_empty() { "it ended without starting the server".to_owned() } else { text }
}

/// Sends the server's ends of its standard streams, and returns ours.
fn send_streams(
    control: impl AsFd,
    launch: &Launch,
) -> io::Result<(Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>)> {
    let pipe = || io::pipe().map(|(read, write)| (OwnedFd::from(read), OwnedFd::from(write)));
    let (their_stdin, stdin) = pipe()?;
    let (stdout, their_stdout) = match launch.port {
        Some(_) => (None, File::options().write(true).open("/dev/null")?.into()),
        None => pipe().map(|(ours, theirs)| (Some(ours), theirs))?,
    };
    let (stderr, their_stderr) = match launch.pass_stderr {
        true => (None, io::stderr().as_fd().try_clone_to_owned()?),
        false => pipe().map(|(ours, theirs)| (Some(ours), theirs))?,
    };
    let theirs = [their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd()];
    send_descriptors(control, STREAMS, &theirs)?;
    Ok((
        Some(ChildStdin::from_std(stdin.into())?),
        stdout.map(process::ChildStdout::from).map(ChildStdout::from_std).transpose()?,
        stderr.map(process::ChildStderr::from).map(ChildStderr::from_std).transpose()?,
    ))
}

async fn next_report(reports: &mut BufReader<OwnedReadHalf>) -> Option<Report> {
    let mut line = String::new();
    reports.read_line(&mut line).await.ok()?;
    serde_json::from_str(&line).ok()
}

/// A socket in the sandbox's network, from which to connect to `address`.
async fn request_socket(
    requests: Arc<OwnedWriteHalf>,
    address: SocketAddr,
) -> io::Result<TcpSocket> {
    let (requests, (reply, theirs)): (&UnixStream, _) = ((*requests).as_ref(), UnixStream::pair()?);
    let tag = if address.is_ipv6() { IPV6 } else { IPV4 };
    let exchange = async {
        let send = || send_descriptors(requests, tag, &[theirs.as_fd()]);
        requests.async_io(Interest::WRITABLE, send).await?;
        drop(theirs);
        reply.async_io(Interest::READABLE, || receive_descriptors(&reply)).await
    };
    // A sandbox that has ended is a server that no longer listens.
    let (_, [socket]) = exchange.await.map_err(|_| rustix::io::Errno::CONNREFUSED)?;
    Ok(TcpSocket::from_std_stream(socket.into()))
}
