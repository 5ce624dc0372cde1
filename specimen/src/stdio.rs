//! The specimen on a byte stream, one message a line.

use super::Config;
use super::call::{Output, OutputSender, emit};
use super::crashes::{Exit, PANIC_STATUS};
use super::session::Session;
use super::wire::{Input, escape_non_ascii};
use futures_util::future::BoxFuture;
use std::io;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::sync::CancellationToken;

/// Serves one client until it closes the stream. A crash ends the task as a panic would.
pub async fn serve(config: Config, stream: impl AsyncRead + AsyncWrite) {
    let (reader, writer) = tokio::io::split(stream);
    if let Err(Exit { status: PANIC_STATUS, stderr }) = serve_lines(config, reader, writer).await {
        std::panic::resume_unwind(Box::new(stderr));
    }
}

pub async fn serve_lines(
    config: Config,
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
) -> Result<(), Exit> {
    let (sender, outputs) = unbounded_channel();
    if config.fault("stdio.only-messages:banner") {
        emit(&sender, Output::Message("specimen is listening".into()));
    }
    let finished = CancellationToken::new();
    let reading = async {
        let _finish = finished.drop_guard_ref();
        read_lines(&config, reader, sender).await
    };
    // A failed write means that the client has left, and then the reader ends too.
    let (ending, _) = tokio::join!(reading, write_lines(&config, writer, outputs, &finished));
    ending
}

async fn read_lines(
    config: &Config,
    reader: impl AsyncRead + Unpin,
    sender: OutputSender,
) -> Result<(), Exit> {
    let mut session = Session::new(config.clone(), Some(sender.clone()));
    let mut lines = BufReader::with_capacity(1 << 16, reader).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if config.style("noisy-stderr") {
            eprintln!("ERROR Traceback: panicked at nothing; read {} bytes", line.len());
        }
        if !line.trim_ascii().is_empty() {
            session.receive(Input::parse(&line, config), &sender)?;
        }
        if let Some(running) = session.running.take().filter(|_| config.style("serial")) {
            running.await.ok();
        }
    }
    if config.fault("stdio.exit-on-eof") {
        sender.closed().await;
    }
    Ok(())
}

/// Writes all that is ready at once, until the reader has finished and nothing is left.
async fn write_lines(
    config: &Config,
    mut writer: impl AsyncWrite + Unpin,
    mut outputs: UnboundedReceiver<Output>,
    finished: &CancellationToken,
) -> io::Result<()> {
    let line_end = if config.style("crlf") { "\r\n" } else { "\n" };
    let mut ready = Vec::new();
    loop {
        tokio::select! {
            biased;
            1.. = outputs.recv_many(&mut ready, 256) => {}
            () = finished.cancelled() => return Ok(()),
        }
        let mut text = String::new();
        for output in ready.drain(..) {
            match output {
                Output::Message(line) | Output::Reply(line, _) => text.extend([&line, line_end]),
                Output::EndlessLine => {
                    writer.write_all(text.as_bytes()).await?;
                    return tokio::io::copy(&mut tokio::io::repeat(b'A'), &mut writer)
                        .await
                        .map(drop);
                }
            }
        }
        if config.style("ascii-only") {
            text = escape_non_ascii(&text);
        }
        writer.write_all(text.as_bytes()).await?;
        writer.flush().await?;
    }
}

/// A function that serves each connection it is given, for a target in the caller's own process.
pub fn server(
    config: Config,
) -> impl Fn(tokio::io::DuplexStream) -> BoxFuture<'static, ()> + Send + Sync {
    move |stream| Box::pin(serve(config.clone(), stream))
}
