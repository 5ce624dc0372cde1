//! From the words of the command line, and of `lockstep.toml`, to a command.

use super::{Cli, Command, config, console};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::{Secrets, is_secret_name, safe_argument};
use std::ffi::OsString;

/// None if the user asked only for help or the version, which has then been printed.
pub fn command(mut words: Vec<OsString>) -> Result<Option<Command>, Failure> {
    if let Some(args) = specimen(&words) {
        return Ok(Some(Command::Specimen(args)));
    }
    let mut matches = match Cli::command().try_get_matches_from(&words) {
        Ok(matches) => matches,
        Err(shown)
            if !shown.use_stderr()
                || shown.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            console::say(shown.render().ansi().to_string().trim_end());
            return match shown.use_stderr() {
                true => Err(Failure::Usage("no command given".into())),
                false => Ok(None),
            };
        }
        Err(error) => return Err(usage(&error, &words)),
    };
    if let Some((name, given)) = matches.subcommand() {
        // After the command's name, where a `--` cannot have ended the flags yet.
        words.splice(2..2, config::flags_for(name, given)?);
        matches = reparse(&words)?;
    }
    let cli = Cli::from_arg_matches(&matches).map_err(|error| usage(&error, &words))?;
    Ok(Some(cli.command))
}

fn reparse(words: &[OsString]) -> Result<ArgMatches, Failure> {
    Cli::command().try_get_matches_from(words).map_err(|error| usage(&error, words))
}

/// Spares the specimen, which a run starts thousands of times, the building of every other command.
fn specimen(words: &[OsString]) -> Option<mcp_lockstep_specimen::Args> {
    let words =
        words.get(1..).filter(|rest| rest.first().is_some_and(|name| name == "specimen"))?;
    let command =
        <mcp_lockstep_specimen::Args as clap::Args>::augment_args(clap::Command::new("specimen"));
    FromArgMatches::from_arg_matches(&command.try_get_matches_from(words).ok()?).ok()
}

fn usage(error: &clap::Error, words: &[OsString]) -> Failure {
    let mut text = error.to_string();
    // A stray word is most often a piece of the server's command that lacks its flag or its quotes.
    if let Some(ContextValue::String(stray)) = error.get(ContextKind::InvalidArg)
        && error.kind() == ErrorKind::UnknownArgument
        && !stray.starts_with('-')
    {
        text = text.replace(&format!("'{stray}'"), &format!("'{}'", safe_argument(stray)));
    }
    let text = text.trim_start_matches("error: ").trim_end();
    Failure::Usage(suspected_secrets(words).redact(text))
}

/// Every word after a flag that takes a credential, up to the next flag: one that lacks its quotes,
/// as in `--header Authorization: Bearer T`, is just what clap would echo.
fn suspected_secrets(words: &[OsString]) -> Secrets {
    let mut secrets = Secrets::default();
    let mut is_credential = false;
    for word in words.iter().map(|word| word.to_string_lossy()) {
        let mut value = &*word;
        if let Some(flag) = word.strip_prefix("--") {
            let name;
            (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            is_credential = ["header", "env"].contains(&name) || is_secret_name(name);
        }
        if is_credential || value.contains("://") {
            secrets.add(value);
        }
    }
    secrets
}
