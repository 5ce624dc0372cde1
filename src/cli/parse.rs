//! Parses the command line, together with the flags that `lockstep.toml` adds to it.

use super::commands::{Cli, Command};
use super::invocation::Typed;
use super::{config, console};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, FromArgMatches};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::secrets::{Secrets, is_secret_name, safe_argument};
use std::ffi::OsString;

/// None if the user asked only for help or the version, which has then been printed.
pub fn command(mut words: Vec<OsString>) -> Result<Option<(Command, Typed)>, Failure> {
    if let Some(args) = specimen(&words) {
        return Ok(Some((Command::Specimen(args), Typed::default())));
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
    let mut typed = Typed::default();
    if let Some((name, given)) = matches.subcommand() {
        typed.command = Cli::command().find_subcommand(name).cloned().unwrap_or_default();
        typed.given = given.clone();
        let is_last = |at| at + 1 == words.len();
        if words.iter().position(|word| word == "--").is_some_and(is_last) && takes_target(&words) {
            return Err(Failure::usage("nothing follows `--`; put the server's command there"));
        }
        // The file's flags go right after the command's name, which is before any `--`.
        words.splice(2..2, config::flags_for(name, given)?);
        matches = Cli::command().try_get_matches_from(&words).map_err(|it| usage(&it, &words))?;
    }
    let cli = Cli::from_arg_matches(&matches).map_err(|error| usage(&error, &words))?;
    Ok(Some((cli.command, typed)))
}

/// A fast path for `specimen`, which a run starts thousands of times: it skips building the parsers
/// of all the other commands.
fn specimen(words: &[OsString]) -> Option<mcp_lockstep_specimen::Args> {
    let words =
        words.get(1..).filter(|rest| rest.first().is_some_and(|name| name == "specimen"))?;
    let command =
        <mcp_lockstep_specimen::Args as clap::Args>::augment_args(clap::Command::new("specimen"));
    FromArgMatches::from_arg_matches(&command.try_get_matches_from(words).ok()?).ok()
}

fn takes_target(words: &[OsString]) -> bool {
    let cli = Cli::command();
    let command = words.get(1).and_then(|name| cli.find_subcommand(name));
    command.is_some_and(|command| command.get_arguments().any(clap::Arg::is_last_set))
}

fn usage(error: &clap::Error, words: &[OsString]) -> Failure {
    let mut text = error.to_string();
    // A stray word is most often a piece of the server's command that lacks its flag or its quotes.
    if let Some(ContextValue::String(stray)) = error.get(ContextKind::InvalidArg)
        && error.kind() == ErrorKind::UnknownArgument
        && !stray.starts_with('-')
    {
        text = text.replace(&format!("'{stray}'"), &format!("'{}'", safe_argument(stray)));
        if takes_target(words) {
            text = text.replacen('\n', "; put `--` before the server's command\n", 1);
        }
    }
    let text = text.trim_start_matches("error: ").trim_end();
    Failure::Usage(suspected_secrets(words).redact(text))
}

/// The words to redact from a usage error: all those after a flag that takes a credential, up to
/// the next flag. If the quotes are missing, as in `--header Authorization: Bearer T`, clap would
/// echo them.
fn suspected_secrets(words: &[OsString]) -> Secrets {
    let mut secrets = Secrets::default();
    let mut is_credential = false;
    for word in words.iter().map(|word| word.to_string_lossy()) {
        let mut value = &*word;
        if let Some(flag) = word.strip_prefix("--") {
            let name;
            (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            is_credential = ["header", "env"].contains(&name.trim_start_matches("against-"))
                || is_secret_name(name);
        }
        if is_credential || value.contains("://") {
            secrets.add(value);
        }
    }
    secrets
}
