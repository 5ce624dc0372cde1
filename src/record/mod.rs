//! Stands between a real client and the server, and saves the client's part as a script.

mod http;
mod recording;
mod stdio;

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_engine::target::Pool;
use recording::Recording;
use std::net::SocketAddr;
use std::path::Path;
use tokio_util::sync::CancellationToken;

pub struct Recorded {
    pub steps: usize,
    /// How the server ended, if it did so while the client was still there.
    pub server_ended: Option<String>,
}

/// Relays until the client or the server is gone, or until `stop`. On HTTP it listens at `listen`,
/// and gives `announce` the URL for the client.
pub async fn record(
    settings: &Settings,
    output: &Path,
    listen: SocketAddr,
    announce: impl FnOnce(&str),
    stop: CancellationToken,
) -> Result<Recorded, Failure> {
    let pool = Pool::new(settings)?;
    let recording = Recording::open(output, Secrets::of(settings))?;
    let relay = async {
        let mut lease = pool.lease(true).await?;
        let server = &mut lease.server;
        recording.set_fixture(server.fixture());
        match server.url.clone() {
            Some(url) => {
                let proxy = http::Proxy::new(settings, url, recording.clone())?;
                proxy.relay(server, listen, announce).await
            }
            None => stdio::relay(server, &recording).await,
        }
    };
    let relayed = stop.run_until_cancelled(relay).await;
    let steps = recording.close();
    pool.shutdown().await;
    Ok(Recorded {
        server_ended: relayed.transpose()?.flatten().map(|exit| exit.status),
        steps: steps?,
    })
}
