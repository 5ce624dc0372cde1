//! The URL of an HTTP target, whose port may be ours to choose.

use mcp_lockstep_core::failure::Failure;
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use tokio::net::TcpSocket;
use url::Url;

pub const PORT_HOLE: &str = "{port}";

/// Below the ports that systems give to outgoing connections and to listeners on port 0, any of
/// which could take a port between our choosing it and the server binding it.
const PORTS: Range<u16> = 20_000..32_768;
/// A UDP socket with the number of each port that we chose lately. It does not hinder the server,
/// but keeps this run and any other from choosing the same port while that server starts.
static CLAIMS: Mutex<VecDeque<UdpSocket>> = Mutex::new(VecDeque::new());
const CLAIMS_KEPT: usize = 64;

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
    pub fn next_url(&self) -> Result<Url, Failure> {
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
    let first = RandomState::new().hash_one(()) as usize % PORTS.len();
    let mut refusal = io::ErrorKind::AddrInUse.into();
    for port in PORTS.cycle().skip(first).take(PORTS.len()) {
        match claim((Ipv4Addr::LOCALHOST, port).into()) {
            Ok(()) => return Ok(port),
            Err(cause) => refusal = cause,
        }
    }
    Err(refusal)
}

fn claim(address: SocketAddr) -> io::Result<()> {
    let claim = UdpSocket::bind(address)?;
    // Without SO_REUSEADDR, since the server may not set it either.
    TcpSocket::new_v4()?.bind(address)?;
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    claims.push_front(claim);
    claims.truncate(CLAIMS_KEPT);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_port_cannot_be_chosen_again_while_its_server_starts() {
        let port = free_port().unwrap();
        assert!(PORTS.contains(&port));
        let taken = claim((Ipv4Addr::LOCALHOST, port).into()).unwrap_err();
        assert_eq!(taken.kind(), io::ErrorKind::AddrInUse);
    }
}
