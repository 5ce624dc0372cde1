//! The target that the flags name.

use super::TargetFlags;
use super::resolve::{command, folder, usage};
use crate::cli::config::servers;
use crate::failure::Failure;
use crate::settings::Target;
use std::path::PathBuf;

impl TargetFlags {
    /// The target, and the headers that its `mcpServers` entry gives.
    pub(super) fn target(&self) -> Result<(Target, Vec<(String, String)>), Failure> {
        let (mut target, headers) = match (&self.stdio, &self.http) {
            (Some(line), _) => (Target::Stdio(command("--stdio", line)?), Vec::new()),
            (_, Some(url)) => {
                (Target::Http { url: url.trim().to_owned(), spawn: None }, Vec::new())
            }
            _ if self.is_listed() => {
                servers::target(self.mcp_config.as_deref(), self.server.as_deref())?
            }
            _ => {
                return Err(usage(
                    "no target: give --stdio 'COMMAND', --http URL or --server NAME, or put one in lockstep.toml",
                ));
            }
        };
        match (&mut target, &self.spawn) {
            (_, None) => {}
            (Target::Http { spawn, .. }, Some(line)) => *spawn = Some(command("--spawn", line)?),
            _ => {
                return Err(usage("--spawn starts an HTTP server, and this target is a stdio one"));
            }
        }
        if let Target::Stdio(command) | Target::Http { spawn: Some(command), .. } = &mut target {
            for assignment in &self.env {
                command.env.push(variable(assignment)?);
            }
            command.cwd =
                folder("the server's working directory", self.cwd.clone().or(command.cwd.take()))?;
        }
        Ok((target, headers))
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

fn variable(assignment: &str) -> Result<(String, String), Failure> {
    match assignment.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(usage("--env takes NAME=VALUE")),
    }
}
