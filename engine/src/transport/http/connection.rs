//! Connections, each driven by whoever uses it rather than by a task of its own.

use super::error::HttpError;
use super::route;
use super::short_reads::ShortReads;
use super::tls::Tls;
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use mcp_lockstep_model::auth::is_loopback;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::{Position, Url};

/// A response head beyond either of these is taken to be endless. Clients give up far sooner.
const ENDLESS_HEAD_BYTES: usize = 4 << 20;
const ENDLESS_HEADERS: usize = 3200;

/// Below the keep-alive of common servers, so that few connections are found stale.
const MAX_IDLE: Duration = Duration::from_secs(2);

type Driver = Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>;

pub struct Connection {
    origin: String,
    sender: http1::SendRequest<Full<Bytes>>,
    /// None once the connection has closed.
    driver: Option<Driver>,
}

impl Connection {
    pub async fn open(url: &Url, tls: &Tls) -> Result<Self, HttpError> {
        let unreachable = |cause: io::Error| HttpError::Unreachable(cause.to_string());
        let stream = connect(url).await.map_err(unreachable)?;
        if url.scheme() == "https" {
            let stream = tls.connect(host(url), stream).await.map_err(unreachable)?;
            return Self::over(stream, url).await;
        }
        Self::over(stream, url).await
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        url: &Url,
    ) -> Result<Self, HttpError> {
        let mut builder = http1::Builder::new();
        builder.max_buf_size(ENDLESS_HEAD_BYTES).max_headers(ENDLESS_HEADERS);
        let (sender, driver) = builder.handshake(TokioIo::new(ShortReads::new(stream))).await?;
        Ok(Self { origin: origin(url).to_owned(), sender, driver: Some(Box::pin(driver)) })
    }

    pub async fn send(
        &mut self,
        request: hyper::Request<Full<Bytes>>,
    ) -> hyper::Result<hyper::Response<Incoming>> {
        let mut response = pin!(self.sender.send_request(request));
        poll_fn(|context| {
            self.drive(context);
            response.as_mut().poll(context)
        })
        .await
    }

    /// Reads and writes what it can. An error reaches the response or its body.
    pub fn drive(&mut self, context: &mut Context<'_>) {
        self.driver.take_if(|driver| driver.as_mut().poll(context).is_ready());
    }

    async fn is_usable(&mut self) -> bool {
        poll_fn(|context| {
            self.drive(context);
            Poll::Ready(self.sender.is_ready())
        })
        .await
    }
}

/// Connections that wait for their next request, the newest last.
#[derive(Default)]
pub struct IdleConnections(Mutex<Vec<(Instant, Connection)>>);

impl IdleConnections {
    pub fn put(&self, connection: Connection) {
        if connection.driver.is_some() {
            self.list().push((Instant::now(), connection));
        }
    }

    pub async fn take(&self, url: &Url) -> Option<Connection> {
        loop {
            let mut connection = self.newest(origin(url))?;
            if connection.is_usable().await {
                return Some(connection);
            }
        }
    }

    fn newest(&self, origin: &str) -> Option<Connection> {
        let (mut list, now) = (self.list(), Instant::now());
        list.retain(|(since, _)| now - *since < MAX_IDLE);
        let index = list.iter().rposition(|(_, idle)| idle.origin == origin)?;
        Some(list.remove(index).1)
    }

    fn list(&self) -> MutexGuard<'_, Vec<(Instant, Connection)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Opens a TCP connection to the URL's host and port.
pub async fn connect(url: &Url) -> io::Result<TcpStream> {
    let port = url.port_or_known_default().unwrap_or_default();
    let stream = match is_loopback(url) {
        true => route::connect_to_loopback(host(url), port).await?,
        false => TcpStream::connect((host(url), port)).await?,
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

fn origin(url: &Url) -> &str {
    &url[..Position::BeforePath]
}

#[cfg(test)]
mod tests {
    use super::super::short_reads::LONGEST_READ;
    use super::*;
    use hyper::body::Body;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    #[tokio::test]
    async fn a_body_that_has_piled_up_is_still_read_in_small_pieces() {
        const LENGTH: usize = 2 << 20;
        let (ours, mut theirs) = tokio::io::duplex(2 * LENGTH);
        tokio::spawn(async move {
            theirs.read_u8().await?;
            let response = format!("HTTP/1.1 200 \r\n\r\n{}", "x".repeat(LENGTH));
            theirs.write_all(response.as_bytes()).await
        });
        let url = Url::parse("http://localhost/").unwrap();
        let mut connection = Connection::over(ours, &url).await.unwrap();
        let mut body = connection.send(hyper::Request::default()).await.unwrap().into_body();
        let mut next_frame = |context: &mut Context<'_>| {
            connection.drive(context);
            Pin::new(&mut body).poll_frame(context)
        };
        let mut sizes = Vec::new();
        while let Some(frame) = poll_fn(&mut next_frame).await {
            sizes.push(frame.unwrap().into_data().unwrap().len());
        }
        assert_eq!(sizes.iter().sum::<usize>(), LENGTH);
        assert!(sizes.iter().all(|size| *size as u64 <= LONGEST_READ), "{sizes:?}");
    }
}
