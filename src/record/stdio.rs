//! Relays between our own stdin and stdout and the server's.

use super::recording::Recording;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::framing::lines::LineSplitter;
use mcp_lockstep_core::script::Action;
use mcp_lockstep_core::transcript::RequestRef;
use mcp_lockstep_engine::target::{Exit, Server};
use mcp_lockstep_engine::transport::Signal;
use std::future::poll_fn;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::sleep;

/// How long a server may stay silent after the client has gone, before it is ended.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// The same while a request is unanswered, as when a file of requests is piped in.
const REPLY_GRACE: Duration = Duration::from_secs(30);

/// Relays until either side ends. Returns the server's exit if it ended before the client did.
pub async fn relay(server: &mut Server, recording: &Recording) -> Result<Option<Exit>, Failure> {
    let mut pipe = server.pipe.take().ok_or_else(|| server.untestable("has no stdio"))?;
    let (mut stdin, mut stdout) = (tokio::io::stdin(), tokio::io::stdout());
    let mut lines = LineSplitter::new(usize::MAX);
    let mut chunk = Vec::with_capacity(64 << 10);
    let (mut client_is_gone, mut has_spoken) = (false, false);
    let save = |line: Vec<u8>| {
        if !line.trim_ascii().is_empty() {
            recording.client(Action::captured(&line), None);
        }
    };
    loop {
        let grace =
            if recording.update(|builder| builder.is_idle()) { EXIT_GRACE } else { REPLY_GRACE };
        let may_read = !client_is_gone && pipe.is_flushed();
        tokio::select! {
            read = stdin.read_buf(&mut chunk), if may_read => {
                client_is_gone = !matches!(read, Ok(1..));
                let _ = lines.push(&chunk, save);
                pipe.queue(&chunk);
                chunk.clear();
                if client_is_gone {
                    lines.finish().into_iter().for_each(save);
                    pipe.close_input();
                }
            }
            signal = poll_fn(|context| pipe.poll_signal(context)) => match signal {
                Signal::Data { mut bytes, .. } => {
                    has_spoken = true;
                    recording.server(RequestRef::default(), &bytes);
                    bytes.push(b'\n');
                    if stdout.write_all(&bytes).await.and(stdout.flush().await).is_err() {
                        return Ok(None);
                    }
                }
                Signal::TooLong(_) => return Err(server.untestable("wrote a line over --max-message-size")),
                Signal::Closed => break,
                _ => {}
            },
            () = sleep(grace), if client_is_gone => return Ok(None),
        }
    }
    match server.exit_within(EXIT_GRACE).await {
        Some(exit) if !has_spoken && !client_is_gone => {
            Err(server.untestable(&format!("ended with {} before it answered", exit.status)))
        }
        exit => Ok(exit.filter(|_| !client_is_gone)),
    }
}
