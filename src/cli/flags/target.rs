//! The target that the flags name.

use super::TargetFlags;
use super::resolve::{command, folder, usage};
use crate::cli::config::servers;
use crate::failure::Failure;
use crate::settings::Target;

impl TargetFlags {
    /// The target, and the headers that its `mcpServers` entry gives.
    pub(super) fn target(&self) -> Result<(Target, Vec<(String, String)>), Failure> {
        let (mut target, headers) = match (&self.stdio, &self.http) {
            (Some(line), _) => (Target::Stdio(command("--stdio", line)?), Vec::new()),
            (_, Some(url)) => (
                Target::Http {
                    url: url.trim().to_owned(),
                    spawn: None,
                },
                Vec::new(),
            ),
            _ if self.server.is_some() || self.mcp_config.is_some() => {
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
                return Err(usage(
                    "--spawn starts an HTTP server, and this target is a stdio one",
                ));
            }
        }
        if let Target::Stdio(command)
        | Target::Http {
            spawn: Some(command),
            ..
        } = &mut target
        {
            for assignment in &self.env {
                command.env.push(variable(assignment)?);
            }
            command.cwd = folder(
                "the server's working directory",
                self.cwd.clone().or(command.cwd.take()),
            )?;
        }
        Ok((target, headers))
    }

    /// The flags that name the same target again, for a finding's replay command.
    pub(super) fn words(&self) -> Vec<String> {
        let texts = [
            ("--stdio", &self.stdio),
            ("--http", &self.http),
            ("--spawn", &self.spawn),
            ("--server", &self.server),
        ];
        let paths = [
            ("--mcp-config", &self.mcp_config),
            ("--cwd", &self.cwd),
            ("--config", &self.config),
        ];
        let texts = texts
            .into_iter()
            .filter_map(|(flag, text)| Some((flag, text.clone()?)));
        let paths = paths
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?.display().to_string())));
        let variables = self.env.iter().filter(|assignment| {
            let name = assignment.split('=').next().unwrap_or_default();
            !crate::secrets::is_secret_name(name)
        });
        let flags = texts
            .chain(paths)
            .chain(variables.map(|assignment| ("--env", assignment.clone())));
        flags
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .collect()
    }
}

fn variable(assignment: &str) -> Result<(String, String), Failure> {
    match assignment.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(usage("--env takes NAME=VALUE")),
    }
}
