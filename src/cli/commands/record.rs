use crate::cli::flags::Flags;
use crate::cli::{Outcome, console, runtime};
use crate::record::record;
use mcp_lockstep_core::failure::Failure;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Where to save the script
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// With --http, the loopback port or address for the client [default: a free port]
    #[arg(long, value_name = "PORT", value_parser = loopback)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> Outcome {
    let mut settings = args.flags.settings()?;
    settings.pass_stderr = true;
    if args.listen.is_some() && settings.target.url().is_none() {
        let advice = "--listen needs --http; on stdio, have the client start this command";
        return Err(Failure::Usage(advice.into()));
    }
    let listen = args.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    let announce =
        |url: &str| console::say(&format!("Recording until Ctrl-C. Connect the client to {url}"));
    runtime::run(&settings, async |stop| {
        let recorded = record(&settings, &args.output, listen, announce, stop).await?;
        if let Some(status) = recorded.server_ended {
            console::note(&format!("The server ended with {status}."));
        }
        console::note(&match recorded.steps {
            0 => "The client sent nothing, so nothing was saved.".to_owned(),
            steps => format!("Steps saved to {}: {steps}", args.output.display()),
        });
        Ok(0)
    })
}

fn loopback(text: &str) -> Result<SocketAddr, String> {
    let on_port = text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    match on_port.or_else(|_| text.replace("localhost", "127.0.0.1").parse::<SocketAddr>()) {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => {
            Err("the proxy adds your credentials to requests, so it listens on loopback only"
                .into())
        }
        Err(_) => Err("expected a port, or an address such as 127.0.0.1:3001".into()),
    }
}
