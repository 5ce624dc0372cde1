//! The URL of an HTTP target, whose port may be ours to choose.

use crate::failure::Failure;
use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Mutex, PoisonError};
use url::Url;

pub const PORT_HOLE: &str = "{port}";

/// The system may offer a port again until its server has bound it, so the latest are passed over.
static RECENT_PORTS: Mutex<VecDeque<u16>> = Mutex::new(VecDeque::new());
const PORTS_REMEMBERED: usize = 128;

#[derive(Clone)]
pub struct Address {
    url: Url,
    chooses_port: bool,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        // The text is not quoted back, since it may hold a password.
        let bad = |cause: &dyn std::fmt::Display| {
            let example = "http://127.0.0.1:3000/mcp";
            Failure::Usage(format!("the target is not a URL like {example}: {cause}"))
        };
        let url = Url::parse(&text.replace(PORT_HOLE, "1")).map_err(|cause| bad(&cause))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(bad(&"it starts with neither http:// nor https://"));
        }
        Ok(Self { url, chooses_port: text.contains(PORT_HOLE) })
    }

    /// As the user gave it, with any credentials. A port that we choose is not filled in.
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn chooses_port(&self) -> bool {
        self.chooses_port
    }

    pub fn is_loopback(&self) -> bool {
        mcp_lockstep_model::auth::is_loopback(&self.url)
    }

    /// The URL for one more server, without a user or a password.
    pub fn allot(&self) -> Result<Url, Failure> {
        let mut url = self.url.clone();
        // These fail only for a URL without a host, which http and https never are.
        let _ = (url.set_username(""), url.set_password(None));
        if self.chooses_port {
            let port = free_port().map_err(|cause| {
                Failure::Untestable(format!("cannot find a free port: {cause}"))
            })?;
            let _ = url.set_port(Some(port));
        }
        Ok(url)
    }
}

fn free_port() -> io::Result<u16> {
    let mut recent = RECENT_PORTS.lock().unwrap_or_else(PoisonError::into_inner);
    // Held open, so that each try gives another port.
    let mut tried = Vec::new();
    loop {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        if !recent.contains(&port) {
            recent.push_front(port);
            recent.truncate(PORTS_REMEMBERED);
            return Ok(port);
        }
        tried.push(listener);
    }
}
