//! The `mcp-lockstep` command.

mod cli;
mod export;
mod pin;
mod record;

fn main() -> std::process::ExitCode {
    mcp_lockstep_engine::target::run_if_sandbox_init();
    cli::main()
}
