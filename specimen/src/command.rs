//! The `specimen` command.

use super::crashes::Exit;
use super::http::Authorization;
use super::{Config, FAULTS, NOTES_FAULTS, NOTES_STYLES, STYLES, http, stdio};
use crate::error::Error;
use mcp_lockstep_spec::Transport;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use tokio::io::{stdin, stdout};
use tokio::net::TcpListener;
use tokio::runtime::Builder;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Args {
    /// Switch on a fault; may be repeated
    #[arg(long = "fault", value_name = "NAME")]
    pub faults: Vec<String>,
    /// Behave in an odd but legal way; may be repeated
    #[arg(long = "style", value_name = "NAME")]
    pub styles: Vec<String>,
    /// Serve Streamable HTTP on this loopback port; 0 picks a free one
    #[arg(long, value_name = "PORT", group = "web")]
    pub http: Option<u16>,
    /// Serve the HTTP+SSE transport of 2024-11-05 on this loopback port
    #[arg(long, value_name = "PORT", group = "web")]
    pub sse: Option<u16>,
    /// Refuse HTTP requests that lack this bearer token, and publish OAuth metadata
    #[arg(long, value_name = "TOKEN", requires = "web")]
    pub require_token: Option<String>,
    /// Serve the notes application from this file, which several processes may share
    #[arg(long, value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// Print the faults and styles
    #[arg(long)]
    pub list: bool,
}

/// Serves until the client leaves or a fault ends it, and gives the exit status.
pub fn main(args: Args) -> Result<u8, Error> {
    if args.list {
        return match list(&mut io::stdout().lock()) {
            // A closed pipe is the reader's choice.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Io(format!("cannot write to stdout: {cause}")))
            }
            _ => Ok(0),
        };
    }
    let mut config = Config::new(&args.faults, &args.styles)?;
    if let Some(path) = &args.store {
        config = config.with_store_file(path)?;
    } else if config.style("notes-shared-store") {
        return Err(Error::Usage("the style `notes-shared-store` needs --store".into()));
    }
    let needs_token = args.faults.iter().find(|name| name.starts_with("auth."));
    if let (Some(fault), None) = (needs_token, &args.require_token) {
        return Err(Error::Usage(format!("the fault `{fault}` needs --require-token")));
    }
    let cannot_start = |cause| Error::Io(format!("the specimen cannot start: {cause}"));
    let runtime = Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let exit = match (args.http, args.sse) {
        (Some(port), _) => runtime.block_on(listen(port, Transport::Http, config, args)),
        (_, Some(port)) => {
            let config = config.with_style("only-2024-11-05");
            runtime.block_on(listen(port, Transport::Sse, config, args))
        }
        _ => Ok(runtime.block_on(stdio::serve_lines(config, stdin(), stdout())).err()),
    };
    // After a crash a thread is still blocked on stdin, and must not be waited for.
    runtime.shutdown_background();
    Ok(exit.map_err(cannot_start)?.map_or(0, |exit| {
        eprintln!("{}", exit.stderr);
        exit.status
    }))
}

async fn listen(
    port: u16,
    transport: Transport,
    config: Config,
    args: Args,
) -> io::Result<Option<Exit>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let endpoint = http::endpoint(transport);
    writeln!(io::stdout(), "listening on {origin}{endpoint}")?;
    let authorization =
        Authorization { token: args.require_token, config: config.clone(), origin, endpoint };
    Ok(Some(http::listen(listener, config, transport, authorization).await))
}

fn list(out: &mut impl Write) -> io::Result<()> {
    for fault in FAULTS.iter().chain(NOTES_FAULTS) {
        writeln!(out, "--fault {:<41} {}", fault.name, fault.effect)?;
    }
    for style in STYLES.iter().chain(NOTES_STYLES) {
        writeln!(out, "--style {:<41} {}", style.name, style.effect)?;
    }
    Ok(())
}
