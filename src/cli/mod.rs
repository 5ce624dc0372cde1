//! The command line. `commands` has a file for each command, and the rest is what they share.

mod client_config;
mod commands;
mod config;
mod console;
mod flags;
mod gate;
mod invocation;
mod next_step;
mod parse;
mod placeholders;
mod report_folder;
mod runtime;
mod suggest;

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::Secrets;
use std::process::ExitCode;

/// A command's exit code, or the error that kept it from reaching a verdict.
type Outcome = Result<u8, Failure>;

pub fn main() -> ExitCode {
    console::report_panics(Secrets::default());
    let words = Vec::from_iter(std::env::args_os());
    let out = report_folder::of(&words);
    let withdraw_pass = || out.as_deref().map_or(Ok(()), mcp_lockstep_core::report::withdraw_pass);
    let run = || {
        withdraw_pass()?;
        parse::command(words)?.map_or(Ok(0), |(command, typed)| command.run(&typed))
    };
    let outcome = std::panic::catch_unwind(run)
        .unwrap_or_else(|_| Err(Failure::Untestable("stopped by an internal error".into())));
    let report = |failure: Failure| {
        console::error(&failure.to_string());
        // The command may have failed after it wrote reports of its own.
        let _ = withdraw_pass();
        failure.exit_code()
    };
    let code = outcome.unwrap_or_else(report);
    // Lost output turns a success into a failure, but does not hide a failed gate.
    let lost_output = console::stdout_failure().map(report);
    ExitCode::from(lost_output.filter(|_| code == 0).unwrap_or(code))
}
