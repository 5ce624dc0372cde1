//! The `specimen` command.

use super::{Config, FAULTS, STYLES, stdio};
use crate::failure::Failure;
use std::io::{self, Write};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Args {
    /// Switch on a fault; may be repeated
    #[arg(long = "fault", value_name = "NAME")]
    pub faults: Vec<String>,
    /// Behave in an odd but legal way; may be repeated
    #[arg(long = "style", value_name = "NAME")]
    pub styles: Vec<String>,
    /// Print the faults and styles
    #[arg(long)]
    pub list: bool,
}

/// Serves until the client leaves or a fault ends it, and gives the exit status.
pub async fn main(args: Args) -> Result<u8, Failure> {
    if args.list {
        // A closed pipe is the reader's choice.
        list(&mut io::stdout().lock()).ok();
        return Ok(0);
    }
    let config = Config::new(&args.faults, &args.styles)?;
    let ending = stdio::converse(config, tokio::io::stdin(), tokio::io::stdout()).await;
    let Err(exit) = ending else { return Ok(0) };
    eprintln!("{}", exit.last_words);
    // Returning would wait for the thread that is blocked on stdin.
    std::process::exit(exit.status.into())
}

fn list(out: &mut impl Write) -> io::Result<()> {
    for fault in FAULTS {
        writeln!(out, "--fault {:<38}{}", fault.name, fault.effect)?;
    }
    for style in STYLES {
        writeln!(out, "--style {:<38}{}", style.name, style.effect)?;
    }
    Ok(())
}
