//! Checks the flags against each other and the disk, and makes settings of them.

use super::target::{command, folder};
use super::{CredentialFlags, Flags, LimitFlags, ScriptFlags};
use hyper::header::{HeaderName, HeaderValue};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::settings::{Credentials, Limits, Search, Settings};
use std::path::Path;

impl ScriptFlags {
    /// The settings, and the script that the file `input` holds.
    pub fn load(self, input: &Path) -> Result<(Settings, Script), Failure> {
        Ok((self.common.settings()?, transcript::read_picking(input, &self.log_server)?))
    }
}

impl Flags {
    pub fn settings(self) -> Result<Settings, Failure> {
        self.output.apply();
        let (gate, client, limits) = (self.gate, self.client, self.limits);
        let update_baseline = gate.update_baseline.unwrap_or_default();
        if update_baseline && gate.baseline.is_none() {
            return Err(Failure::usage("--update-baseline needs --baseline FILE"));
        }
        if gate.out.exists() && !gate.out.is_dir() {
            return Err(Failure::Usage(format!("--out: {} is not a folder", gate.out.display())));
        }
        let witnesses = gate.witness.iter().map(|line| command("--witness", line));
        let (target, headers) = self.target.target(self.credentials.header_names())?;
        Ok(Settings {
            target_flags: self.target.listing_flags(),
            has_trailing_command: !self.target.trailing_command.is_empty(),
            out: Some(gate.out),
            strict: gate.strict.unwrap_or_default(),
            deny: gate.deny,
            ignore: gate.ignore,
            accept_inherited: gate.accept_inherited.unwrap_or_default(),
            allow_tools: globs("--allow-tool", client.allow_tool)?,
            deny_tools: globs("--deny-tool", client.deny_tool)?,
            sandbox: self.target.sandbox.unwrap_or_default(),
            credentials: self.credentials.credentials(headers)?,
            values: client.value,
            revisions: client.revision,
            timeout: limits.timeout,
            fixture: folder("--fixture", self.target.fixture)?,
            base_corpus: gate.corpus.clone().filter(|_| gate.working_corpus.is_some()),
            corpus: gate.working_corpus.or(gate.corpus),
            baseline: gate.baseline,
            update_baseline,
            witnesses: witnesses.collect::<Result<_, _>>()?,
            setup: client.setup,
            client_info: client.client_info,
            client_capabilities: client.client_capabilities,
            ca_file: self.credentials.ca_file,
            allow_origins: self.credentials.allow_origin,
            remote: limits.remote,
            rate: limits.rate,
            oversized: limits.oversized,
            pass_stderr: false,
            limits: limits.limits(),
            search: Search {
                jobs: client.jobs,
                shrink_time: limits.shrink_time,
                ..Search::default()
            },
            ..Settings::new(target)
        })
    }
}

impl CredentialFlags {
    fn header_names(&self) -> Vec<String> {
        let names = self.header.iter().filter_map(|line| line.split(':').next()).map(str::trim);
        let has_token = self.token.as_ref().is_some_and(|token| !token.trim().is_empty());
        names.chain(has_token.then_some("authorization")).map(str::to_owned).collect()
    }

    /// `headers` are those of an `mcpServers` entry. A later header replaces one of the same name.
    fn credentials(&self, mut headers: Vec<(String, String)>) -> Result<Credentials, Failure> {
        for line in &self.header {
            let (name, value) = header(line)?;
            headers.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(&name));
            headers.push((name, value));
        }
        Ok(Credentials {
            token: token("--token", &self.token)?,
            headers,
            expired_token: token("--expired-token", &self.expired_token)?,
            foreign_token: token("--foreign-token", &self.foreign_token)?,
        })
    }
}

impl LimitFlags {
    fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            message_bytes: self.max_message_size.unwrap_or(usual.message_bytes),
            case_bytes: self.max_case_size.unwrap_or(usual.case_bytes),
            pages: self.max_pages.unwrap_or(usual.pages),
            hang: self.hang_timeout.unwrap_or(usual.hang),
            startup: self.startup_timeout.unwrap_or(usual.startup),
        }
    }
}

/// An empty token counts as none, because that is how CI passes a secret that is not set.
fn token(flag: &str, given: &Option<String>) -> Result<Option<String>, Failure> {
    match given.as_deref().map(str::trim) {
        None | Some("") => Ok(None),
        Some(token) if HeaderValue::from_str(token).is_ok() => Ok(Some(token.to_owned())),
        Some(_) => {
            Err(Failure::Usage(format!("{flag} holds a character that no HTTP header can carry")))
        }
    }
}

pub(super) fn header(line: &str) -> Result<(String, String), Failure> {
    line.split_once(':')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .filter(|(name, value)| HeaderName::try_from(name).is_ok() && HeaderValue::from_str(value).is_ok())
        .ok_or_else(|| Failure::usage("--header takes 'Name: value', on one line (the value given is not shown, as it may be a secret)"))
}

fn globs(flag: &str, patterns: Vec<String>) -> Result<Vec<String>, Failure> {
    for pattern in &patterns {
        globset::Glob::new(pattern).map_err(|cause| Failure::Usage(format!("{flag}: {cause}")))?;
    }
    Ok(patterns)
}
