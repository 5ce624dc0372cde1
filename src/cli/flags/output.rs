//! How much a command prints.

use crate::cli::console::{self, Detail};
use clap::{ArgAction, Args};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Print only the last line
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set, overrides_with = "verbose")]
    quiet: Option<bool>,
    /// Print every finding in full, and why each rule was not verified
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    verbose: Option<bool>,
    /// Print report.json, and nothing else
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set)]
    json: Option<bool>,
}

impl OutputFlags {
    /// Takes effect for the rest of the process.
    pub fn apply(&self) {
        console::set_detail(match (self.json, self.quiet, self.verbose) {
            (Some(true), ..) => Detail::Json,
            (_, Some(true), _) => Detail::Quiet,
            (.., Some(true)) => Detail::Verbose,
            _ => Detail::Normal,
        });
    }
}
