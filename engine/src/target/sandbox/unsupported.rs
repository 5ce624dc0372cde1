//! There is no sandbox on this system, so asking for one is an error.

use super::{Launch, refusal};
use crate::target::process::Started;
use mcp_lockstep_core::failure::Failure;
use std::io;

pub enum Sandbox {}

impl Sandbox {
    pub fn new() -> Result<Self, Failure> {
        Err(refusal("it works only on Linux; run the server in a container instead"))
    }

    pub async fn spawn(&self, _launch: &Launch<'_>) -> Result<io::Result<Started>, Failure> {
        match *self {}
    }
}

pub fn run_if_init() {}
