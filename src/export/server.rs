//! How an export reaches the server. What may hold a secret is left to the export's environment.

use mcp_lockstep_engine::secrets::{SafeCommand, SafeTarget};
use mcp_lockstep_engine::settings::{Command, Settings};
use std::collections::BTreeSet;

/// The target as it may be shown, with `[redacted]` in place of what may be a secret.
pub struct Server {
    /// None for a server that is already running.
    pub command: Option<Command>,
    /// None for stdio.
    pub url: Option<String>,
    /// Part of the command is redacted, so `MCP_COMMAND` has to give it when the export runs.
    pub is_command_withheld: bool,
    /// The same for the URL and `MCP_URL`.
    pub is_url_withheld: bool,
    pub fixture: Option<String>,
    /// The server's own variables whose values are withheld.
    pub withheld_variables: Vec<String>,
}

impl Server {
    pub fn of(settings: &Settings) -> Self {
        let SafeTarget { url, command } = SafeTarget::of(&settings.target);
        let variables = command.iter().flat_map(|command| &command.env);
        let withheld = variables.filter(|(_, value)| value.is_none());
        let own_words = settings.target.command().map(|command| &command.words);
        Self {
            is_command_withheld: command.as_ref().map(|command| &command.words) != own_words,
            is_url_withheld: url.as_deref() != settings.target.url(),
            withheld_variables: withheld.map(|(name, _)| name.clone()).collect(),
            command: command.map(|SafeCommand { words, env, cwd }| {
                let env = env.into_iter().filter_map(|(name, value)| Some((name, value?)));
                Command { words, env: env.collect(), cwd }
            }),
            url,
            fixture: settings.fixture.as_ref().map(|path| path.display().to_string()),
        }
    }

    /// The variables that replace a withheld command or URL, each with what can be shown of it.
    fn withheld_settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let command = self.command.as_ref().filter(|_| self.is_command_withheld);
        let command = command.map(|it| shell_line(it, |word| shell_words::quote(word).into()));
        let url = self.url.clone().filter(|_| self.is_url_withheld);
        command.map(|it| ("MCP_COMMAND", it)).into_iter().chain(url.map(|it| ("MCP_URL", it)))
    }

    /// The variables without which an export would test something else. `secrets` are those that
    /// fill the holes of its script.
    pub fn required(&self, mut secrets: BTreeSet<String>) -> Vec<String> {
        secrets.extend(self.withheld_variables.iter().cloned());
        secrets.extend(self.withheld_settings().map(|(name, _)| name.to_owned()));
        secrets.into_iter().collect()
    }

    /// What to tell the user of the `required` variables.
    pub fn caveats(&self, required: &[String]) -> Vec<String> {
        let names = required.join(", ");
        let all = (!names.is_empty()).then(|| {
            format!("Set {names} before you run it: the file holds no value that may be a secret.")
        });
        let each = self.withheld_settings().map(|(name, shown)| format!("{name} was: {shown}"));
        all.into_iter().chain(each).collect()
    }
}

/// A shell command that becomes the server's process. `quote` makes one word of a text.
pub fn shell_line(command: &Command, quote: impl Fn(&str) -> String) -> String {
    let assignments = command.env.iter().map(|(name, value)| format!("{name}={value}"));
    let env = command.env.first().map(|_| "env".to_owned());
    let words = env.into_iter().chain(assignments).chain(command.words.iter().cloned());
    let line = words.map(|word| quote(&word)).collect::<Vec<_>>().join(" ");
    match &command.cwd {
        Some(folder) => format!("cd {} && exec {line}", quote(&folder.to_string_lossy())),
        None => line,
    }
}
