//! Serves [`server::Server`] on stdio, or on Streamable HTTP when given a port. With `tasks`
//! as its first argument, it serves [`tasks::Server`] instead.

mod server;
mod tasks;

use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::{ServerHandler, ServiceExt};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use std::error::Error;
use std::net::Ipv4Addr;
use std::sync::Arc;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let has_tasks = arguments.next_if_eq("tasks").is_some();
    let stdio = tokio::io::join(tokio::io::stdin(), tokio::io::stdout());
    match (has_tasks, arguments.next()) {
        (true, Some(port)) => serve_http(tasks::Server::default(), port.parse()?).await?,
        (false, Some(port)) => serve_http(server::Server::default(), port.parse()?).await?,
        (true, None) => drop(tasks::Server::default().serve(tokio::io::split(stdio)).await?.waiting().await),
        (false, None) => server::serve(stdio).await,
    }
    Ok(())
}

async fn serve_http(handler: impl ServerHandler + Clone, port: u16) -> std::io::Result<()> {
    let service = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default(),
    );
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}
