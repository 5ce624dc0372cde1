//! How an export reaches the server. What may hold a secret is left to the export's environment.

use mcp_lockstep_engine::secrets::{SafeCommand, safe_url};
use mcp_lockstep_engine::settings::{Command, Settings};
use std::collections::BTreeSet;

/// A part of the target that the export holds, or that a variable has to give when it runs.
pub enum Setting<T> {
    Written(T),
    /// With `[redacted]` in place of what may be a secret.
    Withheld(String),
}

pub struct Server {
    /// None for a server that is already running.
    pub command: Option<Setting<Command>>,
    /// None for stdio.
    pub url: Option<Setting<String>>,
    pub fixture: Option<String>,
    /// The server's own variables whose values are withheld.
    pub withheld_variables: Vec<String>,
}

impl Server {
    pub fn of(settings: &Settings) -> Self {
        let mut withheld_variables = Vec::new();
        let command = settings.target.command().map(|command| {
            let safe = SafeCommand::of(command);
            let mut env = Vec::new();
            for (name, value) in safe.env {
                match value {
                    Some(value) => env.push((name, value)),
                    None => withheld_variables.push(name),
                }
            }
            let shown = Command { words: safe.words, env, cwd: safe.cwd };
            match shown.words == command.words {
                true => Setting::Written(shown),
                false => {
                    Setting::Withheld(shell_line(&shown, |word| shell_words::quote(word).into()))
                }
            }
        });
        let url = settings.target.url().map(|url| match safe_url(url) {
            shown if shown == url => Setting::Written(shown),
            shown => Setting::Withheld(shown),
        });
        let fixture = settings.fixture.as_ref().map(|path| path.display().to_string());
        Self { command, url, fixture, withheld_variables }
    }

    /// The variables that replace a withheld command or URL, each with what can be shown of it.
    fn withheld_settings(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let command = self.command.as_ref().and_then(Setting::withheld);
        let url = self.url.as_ref().and_then(Setting::withheld);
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

impl<T> Setting<T> {
    pub fn written(&self) -> Option<&T> {
        match self {
            Self::Written(value) => Some(value),
            Self::Withheld(_) => None,
        }
    }

    fn withheld(&self) -> Option<&str> {
        match self {
            Self::Written(_) => None,
            Self::Withheld(shown) => Some(shown),
        }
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
