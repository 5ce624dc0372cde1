//! Serves [`server::Server`] on stdio, or on Streamable HTTP when given a port. With `tasks`
//! as its first argument, it serves [`tasks::Server`] instead.

mod http;
mod server;
mod tasks;

use rmcp::ServiceExt;
use std::error::Error;
use std::net::Ipv4Addr;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).peekable();
    let has_tasks = arguments.next_if_eq("tasks").is_some();
    let Some(port) = arguments.next() else {
        let (input, output) = (tokio::io::stdin(), tokio::io::stdout());
        if has_tasks {
            tasks::Server::default().serve((input, output)).await?.waiting().await?;
        } else {
            server::serve(tokio::io::join(input, output)).await;
        }
        return Ok(());
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?)).await?;
    if has_tasks {
        http::serve(tasks::Server::default(), listener).await?;
    } else {
        http::serve(server::Server::default(), listener).await?;
    }
    Ok(())
}
