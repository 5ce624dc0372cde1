//! The first process inside a sandbox. It starts the server and reports how that ended. When it
//! exits, the kernel kills everything else in the sandbox.

use super::protocol::{
    self, INIT_ARGUMENT, IPV6, Report, ServerCommand, receive_descriptors, send_descriptors,
};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Pid, WaitOptions, wait};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::exit;

/// Call this first in `main`. It does not return if this process is the first of a sandbox.
pub fn run_if_init() {
    let is_asked = std::env::args_os().nth(1).is_some_and(|word| word == INIT_ARGUMENT);
    if !is_asked || std::process::id() != 1 {
        return;
    }
    if let Err(cause) = run() {
        eprintln!("{INIT_ARGUMENT}: {cause}");
        exit(1);
    }
    exit(0);
}

fn run() -> io::Result<()> {
    close_inherited_descriptors()?;
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let report = |report| (&control).write_all(protocol::line(&report)?.as_bytes());
    let server = match start_server(&control) {
        Ok(server) => server,
        Err(cause) => return report(Report::NotStarted(cause.to_string())),
    };
    let requests = control.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        supply_sockets(&requests);
        // The run is over, or has been killed.
        exit(0);
    })?;
    report(Report::Started)?;
    loop {
        // Orphans in the sandbox become our children, so this reaps them too.
        if let Some((child, status)) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))?
            && child == server
        {
            return report(Report::Ended(status.as_raw()));
        }
    }
}

/// Whatever started the run may have left files or sockets open, and each would be a way out.
fn close_inherited_descriptors() -> io::Result<()> {
    let entries = std::fs::read_dir("/proc/self/fd")?.collect::<io::Result<Vec<_>>>()?;
    let open: Vec<RawFd> =
        entries.into_iter().filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // The one that listed the folder is closed already.
        let _ = nix::unistd::close(descriptor);
    }
    Ok(())
}

/// Keeps no copy of the pipes, so that the run notices when the server closes one.
fn start_server(control: &UnixStream) -> io::Result<Pid> {
    let (_, [stdin, stdout, stderr]) = receive_descriptors(control)?;
    let mut line = String::new();
    BufReader::new(control).read_line(&mut line)?;
    let mut command = serde_json::from_str::<ServerCommand>(&line)?.into_command();
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    Ok(Pid::from_child(&command.spawn()?))
}

/// Answers requests for sockets until the other end closes. A socket stays in the network in which
/// it was made, so with one of these the run can connect to the server's port.
fn supply_sockets(requests: &UnixStream) {
    while let Ok((tag, [reply])) = receive_descriptors(requests) {
        let family = if tag == IPV6 { AddressFamily::INET6 } else { AddressFamily::INET };
        if let Ok(socket) = socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK, None) {
            // This fails if the request was abandoned.
            let _ = send_descriptors(reply, tag, &[socket.as_fd()]);
        }
    }
}
