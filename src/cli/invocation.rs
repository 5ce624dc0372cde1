//! The command that the user typed, without its credentials, so that it can be suggested again or
//! written to `lockstep.toml`.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches};
use mcp_lockstep_engine::campaign::{own_command, replay_flags};
use mcp_lockstep_engine::platform::join_command;
use mcp_lockstep_engine::secrets::Secrets;
use mcp_lockstep_engine::settings::Settings;

/// The kinds of value that may hold a credential. Of these flags, only the target's are repeated,
/// in their safe form.
const SENSITIVE: [&str; 6] = ["COMMAND", "URL", "ORIGIN", "NAME=VALUE", "T", "'K: V'"];
/// The ids of the arguments that name a target.
const TARGETS: [&str; 5] = ["stdio", "http", "server", "mcp_config", "trailing_command"];
/// The flags that are about one run, and not about how to test the server.
const OF_ONE_RUN: [&str; 5] = ["seed", "update_baseline", "quiet", "verbose", "json"];

/// A command as the user typed it, before `lockstep.toml` added to it.
#[derive(Default)]
pub struct Typed {
    pub command: clap::Command,
    pub given: ArgMatches,
}

#[derive(Default)]
pub struct Invocation {
    pub command: clap::Command,
    /// Each flag's long name, with its value. A switch has `true` or `false`.
    pub flags: Vec<(String, String)>,
    /// The names of the headers, whose values are withheld.
    pub headers: Vec<String>,
    /// The words after `--`.
    pub server: Vec<String>,
}

impl Invocation {
    /// `settings` are those that the command gave.
    pub fn new(typed: &Typed, settings: &Settings) -> Self {
        let Typed { command, given } = typed;
        let is_typed = |flag: &&Arg| {
            given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let typed = Vec::from_iter(command.get_arguments().filter(is_typed));
        let is_among = |ids: &[&str], flag: &Arg| ids.contains(&flag.get_id().as_str());
        let mut invocation = Self { command: command.clone(), ..Self::default() };
        if typed.iter().any(|flag| is_among(&TARGETS, flag)) {
            invocation.add_target(replay_flags(settings));
        }
        let headers = given.try_get_many::<String>("header").ok().flatten().into_iter().flatten();
        let names = headers.filter_map(|header| header.split_once(':'));
        invocation.headers = names.map(|(name, _)| name.trim().to_owned()).collect();
        let secrets = Secrets::of(settings);
        for flag in typed.into_iter().filter(|it| !is_among(&OF_ONE_RUN, it) && !is_sensitive(it)) {
            let Some(long) = flag.get_long().filter(|long| !invocation.has(long)) else { continue };
            for value in given.get_raw(flag.get_id().as_str()).into_iter().flatten() {
                let value = secrets.redact_except_words(&value.to_string_lossy());
                invocation.flags.push((long.to_owned(), value));
            }
        }
        invocation
    }

    fn add_target(&mut self, words: Vec<String>) {
        let mut words = words.into_iter();
        while let Some(flag) = words.next().filter(|word| word != "--") {
            let value = if flag == "--sandbox" { None } else { words.next() };
            let name = flag.trim_start_matches('-').to_owned();
            self.flags.push((name, value.unwrap_or_else(|| true.to_string())));
        }
        self.server = words.collect();
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|(name, _)| name == flag)
    }

    /// The same flags, and then `more`, under another command or the same.
    pub fn line(&self, command: &str, more: &[&str]) -> String {
        let flags = self.flags.iter().flat_map(|(name, value)| match value.as_str() {
            "true" if self.is_switch(name) => vec![format!("--{name}")],
            _ if self.is_switch(name) || value.starts_with('-') => {
                vec![format!("--{name}={value}")]
            }
            _ => vec![format!("--{name}"), value.clone()],
        });
        let mut words = [own_command(), vec![command.to_owned()]].concat();
        words.extend(flags.chain(more.iter().map(|word| word.to_string())));
        if !self.server.is_empty() {
            words.extend(["--".to_owned()].into_iter().chain(self.server.clone()));
        }
        join_command(words)
    }

    pub fn flag_named(&self, long: &str) -> Option<&Arg> {
        self.command.get_arguments().find(|flag| flag.get_long() == Some(long))
    }

    pub fn is_switch(&self, long: &str) -> bool {
        self.flag_named(long).is_some_and(|flag| kind(flag) == "BOOL")
    }
}

fn is_sensitive(flag: &Arg) -> bool {
    SENSITIVE.contains(&kind(flag))
}

fn kind(flag: &Arg) -> &str {
    flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}
