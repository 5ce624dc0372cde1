//! The command that replays a repro, built from the safe description of the target.

use crate::platform::join_command;
use crate::secrets::{REDACTED, SafeTarget, Secrets, safe_url};
use crate::settings::Settings;
use std::path::Path;

const AGAINST_FLAGS: [&str; 5] =
    ["--against-stdio", "--against-http", "--against-spawn", "--against-env", "--against-cwd"];

/// Ready to paste in the folder that the run was started from.
pub fn replay_command(settings: &Settings, repro: &Path) -> String {
    let start = ["replay".to_owned(), repro.display().to_string()];
    join_command(own_command().into_iter().chain(start).chain(replay_flags(settings)))
}

/// The words that start this program in the user's shell. An npm project's dependency is on `PATH`
/// only while npm runs it. A copy in npx's own cache is no dependency, so npx would not find it again.
pub fn own_command() -> Vec<String> {
    let program = std::env::current_exe().unwrap_or_default();
    let is_in = |folder: &str| program.iter().any(|part| part == folder);
    let is_run_by_npm = std::env::var_os("npm_command").is_some();
    let launcher = (is_run_by_npm && is_in("node_modules") && !is_in("_npx")).then_some("npx");
    launcher.into_iter().chain(["mcp-lockstep"]).map(String::from).collect()
}

/// The words after the script's path in a `replay` of it on the same target. They hold no secret.
pub fn replay_flags(settings: &Settings) -> Vec<String> {
    let target = SafeTarget::of(&settings.target);
    let mut described = target.flags();
    let trailing = target.command.filter(|_| settings.has_trailing_command);
    described.retain(|(flag, _)| trailing.is_none() || *flag != "--stdio");
    let mut flags = match &settings.target_flags {
        Some(typed) => listing_flags(typed, &described),
        None if described.is_empty() && trailing.is_none() => {
            vec![("--stdio", "YOUR_SERVER".to_owned())]
        }
        None => described,
    };
    if let Some(against) = &settings.against {
        let described = SafeTarget::of(&against.target).flags().into_iter();
        // The other server gets the target's variables and folder unless it has its own.
        let own = described.filter(|it| !["--env", "--cwd"].contains(&it.0) || !flags.contains(it));
        let renamed = own.filter_map(|(flag, value)| {
            Some((*AGAINST_FLAGS.iter().find(|it| it.ends_with(&flag[1..]))?, value))
        });
        flags.extend(Vec::from_iter(renamed));
    }
    for (flag, file) in [("--fixture", &settings.fixture), ("--ca-file", &settings.ca_file)] {
        flags.extend(file.as_deref().map(|path| (flag, path.display().to_string())));
    }
    flags.extend(settings.allow_origins.iter().map(|origin| ("--allow-origin", safe_url(origin))));
    flags.extend(
        settings.timeout.map(|it| ("--timeout", humantime::format_duration(it).to_string())),
    );
    // A repro holds its values, apart from the secret ones.
    for (name, value) in &settings.values {
        let text = value.to_string();
        if Secrets::of(settings).redact(&text) != text {
            flags.push(("--value", format!("{name}={REDACTED}")));
        }
    }
    let words = flags.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]);
    // The repro may call a tool that only the sandbox made safe.
    let words = words.chain(settings.sandbox.then(|| "--sandbox".to_owned()));
    // These come last, since every word after `--` is the server's.
    let trailing = trailing.map(|command| [vec!["--".to_owned()], command.words].concat());
    words.chain(trailing.into_iter().flatten()).collect()
}

/// The flags that name an entry of a client's file. The values of `--spawn` and `--env` may hold
/// secrets, so they are taken from the description.
fn listing_flags<'a>(typed: &'a [String], described: &[(&str, String)]) -> Vec<(&'a str, String)> {
    let variable = |assignment: &str| assignment.split('=').next().map(str::to_owned);
    let safe = |[flag, value]: &'a [String; 2]| {
        let mut same_flag = described.iter().rev().filter(|(it, _)| it == flag).map(|(_, it)| it);
        let value = match flag.as_str() {
            "--spawn" => same_flag.next()?.clone(),
            // With no command to start, the variable can still fill a placeholder in the file.
            "--env" => {
                same_flag.find(|it| variable(it) == variable(value)).cloned().or(variable(value))?
            }
            _ => value.clone(),
        };
        Some((flag.as_str(), value))
    };
    typed.as_chunks().0.iter().filter_map(safe).collect()
}
