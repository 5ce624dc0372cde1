//! The target that the flags name.

use super::TargetFlags;
use crate::cli::client_config::{self, Overrides, holds_arguments};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_engine::platform::split_command;
use mcp_lockstep_engine::secrets::is_identifier;
use mcp_lockstep_engine::settings::{Command, Target};
use mcp_lockstep_engine::target::FIXTURE_HOLE;
use std::path::PathBuf;

impl TargetFlags {
    /// The target, and the headers that its `mcpServers` entry gives. `given_headers` names those
    /// that flags give instead.
    pub(super) fn target(
        &self,
        given_headers: Vec<String>,
    ) -> Result<(Target, Vec<(String, String)>), Failure> {
        let (mut target, headers) = match (&self.stdio, &self.http) {
            (Some(line), _) => (Target::Stdio(command("--stdio", line)?), Vec::new()),
            (_, Some(url)) => {
                (Target::Http { url: url.trim().to_owned(), spawn: None }, Vec::new())
            }
            _ if !self.trailing_command.is_empty() => (Target::Stdio(self.trailing()?), Vec::new()),
            _ if self.is_listed() => {
                let overrides = Overrides { variables: self.env.clone(), headers: given_headers };
                client_config::target(
                    self.mcp_config.as_deref(),
                    self.server.as_deref(),
                    &overrides,
                )?
            }
            _ => {
                return Err(Failure::usage(
                    "no target: end with `-- COMMAND`, give --http URL or --server NAME, or put one in lockstep.toml",
                ));
            }
        };
        match (&mut target, &self.spawn) {
            (_, None) => {}
            (Target::Http { spawn, .. }, Some(line)) => *spawn = Some(command("--spawn", line)?),
            _ => {
                return Err(Failure::usage(
                    "--spawn starts an HTTP server, and this target is a stdio one",
                ));
            }
        }
        if let Target::Stdio(command) | Target::Http { spawn: Some(command), .. } = &mut target {
            for assignment in &self.env {
                command.env.push(variable(assignment, &command.env)?);
            }
            command.cwd = self.working_directory(self.cwd.clone().or(command.cwd.take()))?;
        }
        Ok((target, headers))
    }

    fn trailing(&self) -> Result<Command, Failure> {
        let words = self.trailing_command.clone();
        if holds_arguments(&words[0], &self.cwd.clone().unwrap_or_default()) {
            return Err(Failure::usage(
                "the first word after `--` holds a program and its arguments; leave out the quotes around them",
            ));
        }
        Ok(Command { words, ..Command::default() })
    }

    /// Checks that the folder exists. One below `{fixture}` is looked for in the original fixture.
    pub(super) fn working_directory(
        &self,
        given: Option<PathBuf>,
    ) -> Result<Option<PathBuf>, Failure> {
        const ROLE: &str = "the server's working directory";
        // A configuration file puts its own folder in front of every relative path.
        let parts = given.iter().flat_map(|path| path.iter());
        let in_copy: PathBuf = parts.skip_while(|part| *part != FIXTURE_HOLE).collect();
        let Ok(inner) = in_copy.strip_prefix(FIXTURE_HOLE) else {
            return folder(ROLE, given);
        };
        let original = self.fixture.as_ref();
        let original = original.ok_or_else(|| {
            Failure::Usage(format!("{ROLE} holds {{fixture}}, which needs --fixture"))
        })?;
        folder(ROLE, Some(original.join(inner)))?;
        Ok(Some(in_copy))
    }

    fn is_listed(&self) -> bool {
        self.server.is_some() || self.mcp_config.is_some()
    }

    /// The flags that name a target from an `mcpServers` file again, for a finding's replay command.
    pub(super) fn listing_flags(&self) -> Option<Vec<String>> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let single = [
            ("--server", self.server.clone()),
            ("--mcp-config", path(&self.mcp_config)),
            ("--spawn", self.spawn.clone()),
            ("--cwd", path(&self.cwd)),
        ];
        let variables = self.env.iter().map(|pair| ("--env", Some(pair.clone())));
        let flags = single.into_iter().chain(variables);
        let words = flags.filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        self.is_listed().then(|| words.flatten().collect())
    }
}

pub fn command(flag: &str, line: &str) -> Result<Command, Failure> {
    match split_command(line) {
        Ok(words) if words.is_empty() => Err(Failure::Usage(format!("{flag} needs a command"))),
        Ok(words) => Ok(Command { words, ..Command::default() }),
        Err(cause) => Err(Failure::Usage(format!("cannot split the command of {flag}: {cause}"))),
    }
}

pub fn folder(flag: &str, path: Option<PathBuf>) -> Result<Option<PathBuf>, Failure> {
    match path {
        Some(path) if !path.is_dir() => {
            Err(Failure::Usage(format!("{flag}: there is no folder {}", path.display())))
        }
        path => Ok(path),
    }
}

/// `NAME=VALUE`, or a bare `NAME`, which insists that the variable has a value already: among the
/// `earlier` ones, as from lockstep.toml, or else in our own environment.
pub(super) fn variable(
    assignment: &str,
    earlier: &[(String, String)],
) -> Result<(String, String), Failure> {
    match assignment.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        None if is_identifier(assignment) => {
            let name = assignment.to_owned();
            let given = earlier.iter().rev().find(|(known, _)| *known == name);
            match given.map(|(_, value)| value.clone()).or_else(|| std::env::var(&name).ok()) {
                Some(value) => Ok((name, value)),
                None => Err(Failure::Usage(format!(
                    "--env {name}: the variable is not set; set it, or write --env {name}=VALUE"
                ))),
            }
        }
        _ => Err(Failure::usage("--env takes NAME=VALUE, or the NAME of a variable that is set")),
    }
}
