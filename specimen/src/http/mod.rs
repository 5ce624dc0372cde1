//! The specimen on HTTP: accepts connections, and passes each request to its transport.

mod auth;
mod headers;
mod http_sse;
mod recordings;
mod responses;
mod resumption;
mod server;
mod sessions;
mod streamable;
mod streams;

pub use auth::Authorization;
pub use server::endpoint;

use super::Config;
use super::crashes::Exit;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use mcp_lockstep_spec::Transport;
use recordings::Recordings;
use responses::Response;
use server::Server;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::unbounded_channel;

/// Serves until a fault ends the process.
pub async fn listen(
    listener: TcpListener,
    config: Config,
    transport: Transport,
    authorization: Authorization,
) -> Exit {
    let (exit, mut exits) = unbounded_channel();
    let server = Arc::new(Server {
        config: config.with_shared_store(),
        transport,
        authorization,
        sessions: Arc::default(),
        requests: AtomicU64::new(0),
        is_stuck: AtomicBool::new(false),
        events: Arc::default(),
        recordings: Recordings::default(),
        tasks: Arc::default(),
        exit,
    });
    loop {
        tokio::select! {
            Some(exit) = exits.recv() => return exit,
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => drop(tokio::spawn(server.clone().connection(socket))),
                Err(cause) => return Exit::new(1, format!("cannot accept a connection: {cause}")),
            },
        }
    }
}

impl Server {
    async fn connection(self: Arc<Self>, socket: TcpStream) {
        socket.set_nodelay(true).ok();
        let service = service_fn(|request| self.handle(request));
        // A broken connection ends only itself.
        http1::Builder::new().serve_connection(TokioIo::new(socket), service).await.ok();
    }

    async fn handle(&self, request: Request<Incoming>) -> hyper::Result<Response> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        if let Some(response) = self.early_response(&head, body.len()) {
            return Ok(response);
        }
        Ok(match self.transport {
            Transport::Sse => self.http_sse(&head, &body).await,
            _ => self.streamable(&head, &body).await,
        })
    }
}
