//! `--sandbox`: runs each server process with no network, and with its writes thrown away.
//!
//! bubblewrap makes the namespaces and mounts. Its own exit status hides a signal, and it holds on
//! to the pipes that it is given, so it does not start the server directly. It starts our binary
//! (`init`), which gets the server's command and pipes over a socket (`protocol`).

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod init;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod protocol;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(not(target_os = "linux"))]
pub use unsupported::{Sandbox, run_if_init};
#[cfg(target_os = "linux")]
pub use {bubblewrap::Sandbox, init::run_if_init};

use mcp_lockstep_core::failure::Failure;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

/// A server to start in a sandbox.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Launch<'a> {
    /// Its program, arguments, variables and folder are used.
    pub command: &'a std::process::Command,
    /// The one folder whose changes we can see.
    pub fixture: Option<&'a Path>,
    /// Where it will listen. None for a server on stdio.
    pub port: Option<u16>,
    pub pass_stderr: bool,
    pub time_limit: Duration,
}

pub fn refusal(cause: impl Display) -> Failure {
    Failure::Usage(format!("--sandbox cannot be used: {cause}"))
}
