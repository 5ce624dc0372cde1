//! The flags that name the server to compare with.

use super::resolve::header;
use super::target::{command, variable};
use super::{Flags, TargetFlags};
use clap::{Args, ValueHint};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_engine::settings::{Against, Credentials, Settings, Target};
use mcp_lockstep_engine::target::Address;
use std::path::{Path, PathBuf};

pub const HOW_TO_NAME_IT: &str = "give --against-stdio 'COMMAND' or --against-http URL";

#[derive(Args)]
#[command(next_help_heading = "The server to compare with")]
pub struct AgainstFlags {
    /// Compare with this server, over stdio
    #[arg(long, value_name = "COMMAND", group = "against", conflicts_with = "against_spawn")]
    against_stdio: Option<String>,
    /// Compare with the server at this URL, which may hold {port} with --against-spawn
    #[arg(long, value_name = "URL", group = "against")]
    against_http: Option<String>,
    /// Start, restart and stop that HTTP server with this command, which may hold {port}
    #[arg(long, value_name = "COMMAND", requires = "against_http")]
    against_spawn: Option<String>,
    /// Add a variable to its environment, after those of --env
    #[arg(long, value_name = "NAME=VALUE", requires = "against")]
    against_env: Vec<String>,
    /// Start it in this folder [default: that of --cwd]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, requires = "against")]
    against_cwd: Option<PathBuf>,
    /// Send it this header [default: --token and --header, if it is on loopback or the target's origin]
    #[arg(long, value_name = "'K: V'", requires = "against_http")]
    against_header: Vec<String>,
}

impl AgainstFlags {
    /// The settings of `flags`, with the server to compare with if there is one.
    pub fn settings(&self, flags: Flags) -> Result<Settings, Failure> {
        let target = self.target(&flags.target)?;
        let mut settings = flags.settings()?;
        if let Some(target) = target {
            let credentials = self.credentials(&target, &settings)?;
            settings.against = Some(Against { target, credentials });
        }
        Ok(settings)
    }

    fn target(&self, shared: &TargetFlags) -> Result<Option<Target>, Failure> {
        let started = |flag, line: &String| {
            let mut command = command(flag, line)?;
            for assignment in shared.env.iter().chain(&self.against_env) {
                command.env.push(variable(assignment, &command.env)?);
            }
            command.cwd =
                shared.working_directory(self.against_cwd.clone().or(shared.cwd.clone()))?;
            Ok::<_, Failure>(command)
        };
        Ok(match (&self.against_stdio, &self.against_http) {
            (Some(line), _) => Some(Target::Stdio(started("--against-stdio", line)?)),
            (_, Some(url)) => {
                let spawn = self.against_spawn.as_ref().map(|it| started("--against-spawn", it));
                Some(Target::Http { url: url.trim().to_owned(), spawn: spawn.transpose()? })
            }
            _ => None,
        })
    }

    /// The target's credentials are not handed to another remote host unasked.
    fn credentials(&self, other: &Target, settings: &Settings) -> Result<Credentials, Failure> {
        let address = |target: &Target| Address::parse(target.url()?).ok();
        let (own, theirs) = (address(&settings.target), address(other));
        let is_same_origin = own.as_ref().zip(theirs.as_ref()).is_some_and(|(own, theirs)| {
            !own.chooses_port() && own.url().origin() == theirs.url().origin()
        });
        if is_same_origin && settings.target.command().or(other.command()).is_some() {
            return Err(Failure::usage(
                "the two servers run side by side, so each needs a port of its own; write {port}",
            ));
        }
        if self.against_header.is_empty()
            && (is_same_origin || theirs.is_none_or(|it| it.is_loopback()))
        {
            return Ok(settings.credentials.clone());
        }
        let headers = self.against_header.iter().map(|line| header(line));
        Ok(Credentials { headers: headers.collect::<Result<_, _>>()?, ..Credentials::default() })
    }
}

/// A repro of `diff` shows nothing on one server, and would pass.
pub fn require_for(script: &Script, path: &Path, settings: &Settings) -> Result<(), Failure> {
    let is_of_diff = script.header.broken_rule().is_some_and(mcp_lockstep_core::diff::is_its_rule);
    if is_of_diff && settings.against.is_none() {
        let cause = format!("it shows a difference between two servers; {HOW_TO_NAME_IT}");
        return Err(Failure::bad_file(path, cause));
    }
    Ok(())
}
