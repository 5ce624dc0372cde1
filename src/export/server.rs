//! How an export reaches the server. What may hold a secret is left to the export's environment.

use crate::secrets::Secrets;
use crate::settings::{Command, Settings};

/// A part of the target that the export holds, or that a variable has to give when it runs.
pub enum Setting<T> {
    Written(T),
    Withheld,
}

pub struct Server {
    /// None for a server that is already running.
    pub command: Option<Setting<Command>>,
    /// None for stdio.
    pub url: Option<Setting<String>>,
    pub fixture: Option<String>,
    /// The variables that have to be set, without which the export would test something else.
    pub required: Vec<String>,
}

impl Server {
    pub fn of(settings: &Settings, secrets: &Secrets) -> Self {
        let is_safe = |text: &String| secrets.redact(text) == *text;
        let mut required = Vec::new();
        let command = settings.target.command().map(|command| {
            required.extend(command.env.iter().map(|(name, _)| name.clone()));
            if command.words.iter().all(is_safe) {
                return Setting::Written(Command { env: Vec::new(), ..command.clone() });
            }
            required.push("MCP_COMMAND".to_owned());
            Setting::Withheld
        });
        let url = settings.target.url().map(str::to_owned).map(|url| {
            if is_safe(&url) {
                return Setting::Written(url);
            }
            required.push("MCP_URL".to_owned());
            Setting::Withheld
        });
        let fixture = settings.fixture.as_ref().map(|path| path.display().to_string());
        Self { command, url, fixture, required }
    }

    pub fn caveat(&self) -> Option<String> {
        let names = self.required.join(", ");
        (!names.is_empty()).then(|| {
            format!("Set {names} before you run it: the file holds no value that may be a secret.")
        })
    }
}

impl<T> Setting<T> {
    pub fn written(&self) -> Option<&T> {
        match self {
            Self::Written(value) => Some(value),
            Self::Withheld => None,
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
