//! Loopback ports that are in another network than ours, as that of a sandboxed server is.
//!
//! Such a port is reached with a socket that was made in its network. Nothing relays the bytes, so
//! a refused, closed or reset connection looks just as it would in ours.

use futures_util::future::BoxFuture;
use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::net::{TcpSocket, TcpStream, lookup_host};

type NewSocket = BoxFuture<'static, io::Result<TcpSocket>>;
type SocketMaker = Arc<dyn Fn(SocketAddr) -> NewSocket + Send + Sync>;

/// Global, as the system's own table of ports is.
static ROUTES: Mutex<BTreeMap<u16, SocketMaker>> = Mutex::new(BTreeMap::new());

/// Until it is dropped, our connections to this port on loopback go to the other network.
pub struct Route {
    port: u16,
    /// Keeps the same port in our network from being chosen for another server.
    _reservation: io::Result<TcpSocket>,
}

impl Route {
    pub fn open(port: u16, make: impl Fn(SocketAddr) -> NewSocket + Send + Sync + 'static) -> Self {
        routes().insert(port, Arc::new(make));
        let reserve = |it: TcpSocket| it.bind((Ipv4Addr::LOCALHOST, port).into()).map(|()| it);
        Self { port, _reservation: TcpSocket::new_v4().and_then(reserve) }
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        routes().remove(&self.port);
    }
}

/// Like `TcpStream::connect`, but follows the port's route if it has one. `host` names loopback.
pub async fn connect_to_loopback(host: &str, port: u16) -> io::Result<TcpStream> {
    let Some(make_socket) = routes().get(&port).cloned() else {
        return TcpStream::connect((host, port)).await;
    };
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in lookup_host((host, port)).await? {
        outcome = async { make_socket(address).await?.connect(address).await }.await;
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn routes() -> MutexGuard<'static, BTreeMap<u16, SocketMaker>> {
    ROUTES.lock().unwrap_or_else(PoisonError::into_inner)
}
