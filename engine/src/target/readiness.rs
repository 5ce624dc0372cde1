//! Watches the port of an HTTP server that we start.

use super::server::Server;
use crate::transport::http;
use mcp_lockstep_core::failure::Failure;
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};
use url::{Position, Url};

/// For the children of our last server to let go of its port.
const RELEASE_GRACE: Duration = Duration::from_millis(500);
const DROP_GRACE: Duration = Duration::from_millis(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);

/// Whatever already listens there would be tested in our server's place.
pub async fn await_free_port(url: &Url) -> Result<(), Failure> {
    let began = Instant::now();
    while http::connect(url).await.is_ok() {
        if began.elapsed() > RELEASE_GRACE {
            return Err(Failure::Untestable(format!(
                "something already listens on {}: stop it, write {{port}} for the port, \
                 or leave out --spawn to test it",
                authority(url)
            )));
        }
        sleep(RELEASE_GRACE / 10).await;
    }
    Ok(())
}

pub async fn await_listening(
    server: &mut Server,
    url: &Url,
    limit: Duration,
) -> Result<(), Failure> {
    let (began, place) = (Instant::now(), authority(url));
    while let Some(left) = limit.checked_sub(began.elapsed()) {
        if timeout(left, is_listening(url)).await == Ok(true) {
            return Ok(());
        }
        // A pause that grows with the wait adds at most a twentieth to any start.
        let pause = SHORTEST_PAUSE.max(began.elapsed() / 20);
        if let Some(exit) = server.exit_within(pause).await {
            let status = exit.status;
            return Err(
                server.untestable(&format!("ended with {status} before it listened on {place}"))
            );
        }
    }
    let limit = humantime::format_duration(limit);
    Err(server.untestable(&format!("did not listen on {place} within {limit}")))
}

/// A container's port takes connections before the server in it does, and drops them at once.
async fn is_listening(url: &Url) -> bool {
    let Ok(stream) = http::connect(url).await else {
        return false;
    };
    let first_read = timeout(DROP_GRACE, stream.peek(&mut [0])).await;
    !matches!(first_read, Ok(Ok(0) | Err(_)))
}

fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}
