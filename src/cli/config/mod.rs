//! `lockstep.toml`: each key is a flag of `fuzz`, so that the file and the flags cannot drift apart.

pub mod servers;
mod spelling;
mod variables;

use super::suggest::did_you_mean;
use super::{Cli, fuzz};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, CommandFactory};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::read_text;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::{Spanned, Value};

const DEFAULT_FILE: &str = "lockstep.toml";
const FORMAT: i64 = 1;

/// The ids of the flags that each name a target.
const TARGETS: [&str; 3] = ["stdio", "http", "server"];
/// The flags that say how to reach one target, and so must not be applied to another.
const TARGET_DETAILS: [&str; 7] =
    ["spawn", "env", "cwd", "token", "header", "expired_token", "foreign_token"];

/// The flags whose values have names. The command line's come last, and so override one by one.
const BY_NAME: [&str; 2] = ["env", "header"];

/// A key of the file: its flag's id and long name, and the values to give that flag.
struct Entry {
    id: String,
    long: String,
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
        None if Path::new(DEFAULT_FILE).exists() => read(Path::new(DEFAULT_FILE))?,
        None => Vec::new(),
    };
    if names_another_target(given, &entries) {
        entries.retain(|entry| !TARGETS.iter().chain(&TARGET_DETAILS).any(|id| entry.id == *id));
    }
    let is_overridden = |id: &str| match id {
        "mcp_config" => [id, "stdio", "http"].iter().any(|id| is_given(given, id)),
        "stdio" | "http" => is_given(given, id) || is_given(given, "mcp_config"),
        _ => is_given(given, id) && !BY_NAME.contains(&id),
    };
    entries.retain(|entry| takes(&entry.id) && !is_overridden(&entry.id));
    Ok(entries.iter().flat_map(Entry::words).collect())
}

/// An empty variable is how CI passes a secret that is not set.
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
    let words = |text: &String| shell_words::split(text).ok();
    let typed = TARGETS.into_iter().find_map(|id| Some((id, words(given.get_one(id)?))));
    let filed = entries.iter().find(|entry| TARGETS.contains(&entry.id.as_str()));
    let filed = filed.map(|entry| (entry.id.as_str(), entry.values.first().and_then(words)));
    typed.zip(filed).is_some_and(|(typed, filed)| typed != filed)
}

fn read(path: &Path) -> Result<Vec<Entry>, Failure> {
    let text = read_text(path)?;
    // Only the line's number is shown, since the line may hold a token.
    let bad = |offset: usize, cause: &str| {
        let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Failure::Usage(format!("{}:{line}: {cause}", path.display()))
    };
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|error| bad(error.span().map_or(0, |span| span.start), error.message()))?;
    let mut keys = Vec::from_iter(table);
    // The format goes first, since a newer one explains any key that is unknown.
    keys.sort_by_key(|(key, _)| (key.get_ref() != "format", key.span().start));
    let mut reader = Reader::new(path.parent().unwrap_or(Path::new("")));
    for (key, value) in keys {
        reader.add(key.get_ref(), &value).map_err(|cause| bad(key.span().start, &cause))?;
    }
    Ok(reader.finish())
}

struct Reader<'a> {
    folder: &'a Path,
    flags: clap::Command,
    entries: Vec<Entry>,
}

impl<'a> Reader<'a> {
    fn new(folder: &'a Path) -> Self {
        let flags = fuzz::Args::augment_args(clap::Command::new("").no_binary_name(true));
        Self { folder, flags, entries: Vec::new() }
    }

    fn add(&mut self, key: &str, value: &Value) -> Result<(), String> {
        if key == "format" {
            return match value.as_integer() {
                Some(FORMAT) => Ok(()),
                _ => Err(format!(
                    "the file has format {value}, and this mcp-lockstep reads format {FORMAT}"
                )),
            };
        }
        let (flag, long) = self.flag(key, value)?;
        let values = spelling::values(flag, value, self.folder)
            .map_err(|cause| format!("`{key}` {cause}"))?;
        let id = flag.get_id().to_string();
        self.entries.push(Entry { id, long: long.to_owned(), values });
        // Checked together with the keys before it, so that a conflict has a line too.
        let words = self.entries.iter().flat_map(Entry::words);
        let checked = self.flags.clone().try_get_matches_from(words);
        checked.map(drop).map_err(|error| {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Vec::from_iter(cause.split_whitespace()).join(" ")
        })
    }

    fn flag(&self, key: &str, value: &Value) -> Result<(&Arg, &str), String> {
        let known = || {
            let flags = self.flags.get_arguments().filter(|flag| flag.get_id() != "config");
            flags.filter_map(|flag| Some((flag, flag.get_long()?)))
        };
        known().find(|(_, long)| *long == key.replace('_', "-")).ok_or_else(|| {
            let mut hint = did_you_mean(key, known().map(|(_, long)| long));
            if hint.is_empty() && value.is_table() {
                hint = "; the keys go at the top of the file, under no [section]".to_owned();
            }
            format!("unknown key `{key}`{hint}")
        })
    }

    /// The file's commands run in its folder, as its paths start there.
    fn finish(mut self) -> Vec<Entry> {
        let has = |id: &str| self.entries.iter().any(|entry| entry.id == id);
        if (has("stdio") || has("spawn")) && !has("cwd") && self.folder != Path::new("") {
            let values = vec![self.folder.to_string_lossy().into_owned()];
            self.entries.push(Entry { id: "cwd".into(), long: "cwd".into(), values });
        }
        self.entries
    }
}

impl Entry {
    fn words(&self) -> impl Iterator<Item = OsString> {
        self.values.iter().map(|value| format!("--{}={value}", self.long).into())
    }
}
