//! The target as the user would type it again, without credentials.

use crate::secrets::Secrets;
use crate::settings::{Command, Settings, Target};
use std::path::Path;

pub fn target_label(settings: &Settings, secrets: &Secrets) -> String {
    match &settings.target {
        Target::Stdio(command) => format!("stdio: {}", command_line(command, secrets)),
        Target::Http { url, .. } => format!("http: {}", secrets.redact(url)),
        Target::InProcess(_) => "in process".to_owned(),
    }
}

/// Ready to paste in the folder that the run was started from.
pub fn replay_command(settings: &Settings, secrets: &Secrets, repro: &Path) -> String {
    let mut flags = Vec::new();
    let path = |path: &Path| path.display().to_string();
    let command = match &settings.target {
        _ if settings.target_flags.is_some() => None,
        Target::Stdio(command) => Some(("--stdio", command)),
        Target::Http { url, spawn } => {
            flags.push(("--http", url.clone()));
            spawn.as_ref().map(|command| ("--spawn", command))
        }
        Target::InProcess(_) => {
            flags.push(("--stdio", "YOUR_SERVER".to_owned()));
            None
        }
    };
    if let Some((flag, command)) = command {
        flags.push((flag, command_line(command, secrets)));
        let variables = command.env.iter().map(|(name, value)| format!("{name}={value}"));
        // A redacted value would override the right one in the user's environment.
        let public = variables.filter(|it| secrets.redact(it) == *it);
        flags.extend(public.map(|it| ("--env", it)));
        flags.extend(command.cwd.as_deref().map(|it| ("--cwd", path(it))));
    }
    for (flag, file) in [("--fixture", &settings.fixture), ("--ca-file", &settings.ca_file)] {
        flags.extend(file.as_deref().map(|it| (flag, path(it))));
    }
    flags.extend(settings.allow_origins.iter().map(|it| ("--allow-origin", it.clone())));
    flags.extend(
        settings.timeout.map(|it| ("--timeout", humantime::format_duration(it).to_string())),
    );

    let mut words = vec!["mcp-lockstep".to_owned(), "replay".to_owned(), path(repro)];
    words.extend(settings.target_flags.iter().flatten().cloned());
    words.extend(flags.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]));
    shell_words::join(words.iter().map(|word| secrets.redact(word)))
}

/// Redacts before it quotes, since quoting can change how a secret is spelt.
fn command_line(command: &Command, secrets: &Secrets) -> String {
    shell_words::join(command.words.iter().map(|word| secrets.redact(word)))
}
