//! `lockstep.toml`: each key is a flag of `fuzz`, so that the file and the flags cannot drift apart.

mod values;

use super::commands::Cli;
use super::flags::CONFIG_FILE;
use super::suggest::did_you_mean;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{ParseError, read_text};
use mcp_lockstep_engine::platform::split_command;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::{Spanned, Value};

const FORMAT: i64 = 1;

/// The ids of the flags that each name a target.
const TARGETS: [&str; 3] = ["stdio", "http", "server"];
/// The id of the words after `--`, which are another way to write `stdio`.
const TRAILING_COMMAND: &str = "trailing_command";
/// The flags that say how to reach one target, and so must not be applied to another.
const TARGET_DETAILS: [&str; 7] =
    ["spawn", "env", "cwd", "token", "header", "expired_token", "foreign_token"];

/// The flags for which the file's values and the command line's are both kept. Variables and headers
/// of the command line override by name, because they come last. A denied tool stays denied.
const COMBINED: [&str; 4] = ["env", "header", "deny_tool", "value"];

/// A key of the file, as the id of its flag and the values to give that flag.
struct Entry {
    id: String,
    values: Vec<String>,
}

/// The flags that the configuration adds to `command`, whose own flags are `given`.
pub fn flags_for(command: &str, given: &ArgMatches) -> Result<Vec<OsString>, Failure> {
    let cli = Cli::command();
    let takes = |id: &str| {
        let command = cli.find_subcommand(command);
        command.is_some_and(|command| command.get_arguments().any(|flag| flag.get_id() == id))
    };
    if !takes("config") {
        return Ok(Vec::new());
    }
    let mut entries = match given.get_one::<PathBuf>("config") {
        Some(path) => read(path)?,
        None if Path::new(CONFIG_FILE).exists() => read(Path::new(CONFIG_FILE))?,
        None => Vec::new(),
    };
    if names_another_target(given, &entries) {
        entries.retain(|entry| !TARGETS.iter().chain(&TARGET_DETAILS).any(|id| entry.id == *id));
    }
    let is_overridden = |id: &str| match id {
        "mcp_config" | "stdio" | "spawn" if is_given(given, TRAILING_COMMAND) => true,
        "mcp_config" => [id, "stdio", "http"].iter().any(|id| is_given(given, id)),
        "stdio" | "http" => is_given(given, id) || is_given(given, "mcp_config"),
        _ => is_given(given, id) && !COMBINED.contains(&id),
    };
    entries.retain(|entry| takes(&entry.id) && !is_overridden(&entry.id));
    Ok(entries.iter().flat_map(Entry::words).collect())
}

/// Whether the user gave this flag. An empty variable does not count, because that is how CI passes
/// a secret that is not set.
fn is_given(given: &ArgMatches, id: &str) -> bool {
    match given.value_source(id) {
        Some(ValueSource::CommandLine) => true,
        Some(ValueSource::EnvVariable) => {
            given.get_raw(id).into_iter().flatten().any(|value| !value.is_empty())
        }
        _ => false,
    }
}

fn names_another_target(given: &ArgMatches, entries: &[Entry]) -> bool {
    let words = |text: &String| split_command(text).ok();
    let typed = TARGETS.into_iter().find_map(|id| Some((id, words(given.get_one(id)?))));
    let trailing = given.get_many::<String>(TRAILING_COMMAND);
    let typed = typed.or(trailing.map(|words| ("stdio", Some(words.cloned().collect()))));
    let filed = entries.iter().find(|entry| TARGETS.contains(&entry.id.as_str()));
    let filed = filed.map(|entry| (entry.id.as_str(), entry.values.first().and_then(words)));
    typed.zip(filed).is_some_and(|(typed, filed)| typed != filed)
}

fn read(path: &Path) -> Result<Vec<Entry>, Failure> {
    let text = read_text(path)?;
    let bad =
        |offset, cause: &str| ParseError::at_offset(&text, offset, cause).in_file(path.display());
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        ParseError::of_syntax(&text, error.span(), error.message()).in_file(path.display())
    })?;
    let mut keys = Vec::from_iter(table);
    // `format` is checked first, because a newer format would explain any unknown key.
    keys.sort_by_key(|(key, _)| (key.get_ref() != "format", key.span().start));
    let folder = path.parent().unwrap_or(Path::new(""));
    let fuzz = Cli::command().find_subcommand("fuzz").cloned().expect("fuzz is a command");
    let fuzz = fuzz.no_binary_name(true);
    let mut entries = Vec::new();
    for (key, value) in keys {
        let bad = |cause: String| bad(key.span().start, &cause);
        entries.extend(entry(&fuzz, key.get_ref(), &value, folder).map_err(bad)?);
        // The keys are checked one more at a time, so that a conflict between two has a line too.
        let checked = fuzz.clone().try_get_matches_from(entries.iter().flat_map(Entry::words));
        checked.map_err(|error| bad(first_paragraph(&error)))?;
    }
    // Relative paths in the file start at its folder, so its commands run there too.
    let has = |id: &str| entries.iter().any(|entry| entry.id == id);
    if (has("stdio") || has("spawn")) && !has("cwd") && folder != Path::new("") {
        entries.push(Entry { id: "cwd".into(), values: vec![folder.display().to_string()] });
    }
    Ok(entries)
}

/// The entry for one key. The key `format` is only checked, and gives none.
fn entry(
    fuzz: &clap::Command,
    key: &str,
    value: &Value,
    folder: &Path,
) -> Result<Option<Entry>, String> {
    if key == "format" {
        return match value.as_integer() {
            Some(FORMAT) => Ok(None),
            None => Err("`format` has to be a whole number, without quotes".into()),
            Some(_) => Err(format!(
                "the file has format {value}, and this mcp-lockstep reads format {FORMAT}"
            )),
        };
    }
    let known = || fuzz.get_arguments().filter(|flag| flag.get_id() != "config");
    let Some(flag) = known().find(|flag| flag.get_long() == Some(&key.replace('_', "-"))) else {
        let mut hint = did_you_mean(key, known().filter_map(Arg::get_long));
        if hint.is_empty() && value.is_table() {
            hint = "; the keys go at the top of the file, under no [section]".to_owned();
        }
        return Err(format!("unknown key `{key}`{hint}"));
    };
    let values = values::of(flag, value, folder).map_err(|cause| format!("`{key}` {cause}"))?;
    Ok(Some(Entry { id: flag.get_id().to_string(), values }))
}

/// The cause of the error on one line, without the usage that clap adds.
fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Vec::from_iter(cause.split_whitespace()).join(" ")
}

impl Entry {
    fn words(&self) -> impl Iterator<Item = OsString> {
        self.values.iter().map(|value| format!("--{}={value}", self.id.replace('_', "-")).into())
    }
}
