//! The `mcp-lockstep` command.

mod cli;
mod export;
mod pin;
mod record;

fn main() -> std::process::ExitCode {
    cli::main()
}
