//! What we and a sandbox's first process say to each other, over the socket that is its stdin.
//!
//! 1. We send the server's stdin, stdout and stderr, then a [`ServerCommand`].
//! 2. It reports [`Report::Started`] or [`Report::NotStarted`], and later [`Report::Ended`].
//! 3. Meanwhile we may ask for TCP sockets. Each request is [`IPV4`] or [`IPV6`], and carries a
//!    socket of its own for the reply, so that an abandoned request leaves nothing for the next.
//!
//! Commands and reports are lines of JSON. File descriptors travel with a single byte.

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;

/// The argument that makes our binary the first process of a sandbox.
pub const INIT_ARGUMENT: &str = "sandbox-init";

pub const STREAMS: u8 = b's';
pub const IPV4: u8 = b'4';
pub const IPV6: u8 = b'6';

/// It is not passed as arguments, which every user can list, nor as bubblewrap's environment, where
/// a variable such as `LD_PRELOAD` would take effect outside the sandbox.
#[derive(Serialize, Deserialize)]
pub struct ServerCommand {
    program: OsString,
    arguments: Vec<OsString>,
    /// None removes the variable.
    variables: Vec<(OsString, Option<OsString>)>,
    folder: Option<OsString>,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Started,
    NotStarted(String),
    /// With the status as `wait` gave it.
    Ended(i32),
}

impl ServerCommand {
    pub fn of(command: &Command) -> Self {
        let variables = command.get_envs();
        Self {
            program: command.get_program().into(),
            arguments: command.get_args().map(OsStr::to_owned).collect(),
            variables: variables.map(|(name, it)| (name.into(), it.map(OsStr::to_owned))).collect(),
            folder: command.get_current_dir().map(OsString::from),
        }
    }

    pub fn into_command(self) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.arguments);
        for (name, value) in self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        command
    }
}

pub fn line(message: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(message)? + "\n")
}

pub fn send_descriptors(socket: impl AsFd, tag: u8, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    sendmsg(socket, &[IoSlice::new(&[tag])], &mut attached, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Fails with `UnexpectedEof` if the other end has closed.
pub fn receive_descriptors<const N: usize>(socket: impl AsFd) -> io::Result<(u8, [OwnedFd; N])> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let (mut attached, mut tag) = (RecvAncillaryBuffer::new(&mut space), [0]);
    rustix::io::retry_on_intr(|| {
        recvmsg(&socket, &mut [IoSliceMut::new(&mut tag)], &mut attached, RecvFlags::CMSG_CLOEXEC)
    })?;
    let descriptors = match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    Ok((tag[0], descriptors.try_into().map_err(|_| io::ErrorKind::UnexpectedEof)?))
}
