use crate::cli::flags::{CONFIG_FILE, Flags};
use crate::cli::invocation::{Invocation, Typed};
use crate::cli::{Outcome, gate};
use clap::ArgAction;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_core::report::page::{COMMAND, STRONG};
use mcp_lockstep_core::report::{counted, text};
use mcp_lockstep_engine::campaign::{Job, own_command};
use mcp_lockstep_engine::secrets::REDACTED;
use mcp_lockstep_engine::settings::Settings;
use std::io::Write;
use std::path::Path;
use toml::{Table, Value};

const DEFAULT_BASELINE: &str = "lockstep-baseline.toml";
const HEADING: &str = "# The settings of mcp-lockstep. Each key is a flag: see `mcp-lockstep fuzz --help`.\nformat = 1\n";

pub fn run(mut flags: Flags, typed: &Typed) -> Outcome {
    if flags.target.config.is_some() {
        return Err(Failure::Usage(format!("init writes {CONFIG_FILE}, so it takes no --config")));
    }
    let baseline = flags.gate.baseline.get_or_insert(DEFAULT_BASELINE.into()).clone();
    for path in [Path::new(CONFIG_FILE), &baseline] {
        if path.symlink_metadata().is_ok() {
            return Err(Failure::Usage(format!(
                "{} exists, and init overwrites nothing; run `mcp-lockstep check`, or move the file",
                path.display()
            )));
        }
    }
    let mut settings = flags.settings()?;
    (settings.update_baseline, settings.adds_only_inherited) = (true, true);
    let configuration = Configuration::of(Invocation::new(typed, &settings), &settings, &baseline);
    let outcome = gate::campaign(&settings, Job::Check).and_then(|report| {
        // A baseline from half a run would leave the first `check` red for the SDK's bugs.
        let is_whole = report.incomplete.is_none() && report.exit_code() != 3;
        is_whole.then(|| create(Path::new(CONFIG_FILE), &configuration.text)).transpose()?;
        Ok((report, is_whole))
    });
    if !matches!(outcome, Ok((_, true))) {
        let _ = std::fs::remove_file(&baseline);
    }
    let (report, is_whole) = outcome?;
    let closing = match is_whole {
        true => configuration.instructions(&report, &baseline),
        false => "Nothing was written, since the server was not tested in full.".to_owned(),
    };
    gate::conclude_with(report, settings.out.as_deref(), Some(&closing))?;
    Ok(if is_whole { 0 } else { 3 })
}

/// Fails if the file has appeared meanwhile.
fn create(path: &Path, text: &str) -> Result<(), Failure> {
    let written = std::fs::File::create_new(path).and_then(|mut it| it.write_all(text.as_bytes()));
    written.map_err(|cause| Failure::unwritable(path, &cause))
}

/// The file will be committed, so it names a variable in place of each credential.
struct Configuration {
    text: String,
    variables: Vec<String>,
    is_sandboxed: bool,
}

impl Configuration {
    fn of(mut typed: Invocation, settings: &Settings, baseline: &Path) -> Self {
        let withheld = typed.flags.iter().filter(|(flag, it)| flag == "env" && !it.contains('='));
        let mut variables = Vec::from_iter(withheld.map(|(_, name)| name.clone()));
        let given = &settings.credentials;
        let tokens = [
            ("", &given.token),
            ("EXPIRED_", &given.expired_token),
            ("FOREIGN_", &given.foreign_token),
        ];
        let tokens = tokens.into_iter().filter(|(_, token)| token.is_some());
        variables.extend(tokens.map(|(kind, _)| format!("MCP_LOCKSTEP_{kind}TOKEN")));
        for header in &typed.headers {
            let variable = header.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            typed.flags.push(("header".into(), format!("{header}: ${{MCP_{variable}}}")));
            variables.push(format!("MCP_{variable}"));
        }
        if !typed.has("baseline") {
            typed.flags.push(("baseline".into(), baseline.display().to_string()));
        }
        let mut table = Table::new();
        if !typed.server.is_empty() {
            table.insert("stdio".into(), typed.server.clone().into());
        }
        for (flag, value) in typed.flags.clone() {
            if typed
                .flag_named(&flag)
                .is_some_and(|it| matches!(it.get_action(), ArgAction::Append))
            {
                let list = table.entry(flag).or_insert(Value::Array(Vec::new()));
                list.as_array_mut().into_iter().for_each(|list| list.push(value.as_str().into()));
            } else {
                let value =
                    if typed.is_switch(&flag) { (value == "true").into() } else { value.into() };
                table.insert(flag, value);
            }
        }
        Self { text: format!("{HEADING}{table}"), variables, is_sandboxed: settings.sandbox }
    }

    fn instructions(&self, report: &Report, baseline: &Path) -> String {
        let baseline = text::line(&baseline.to_string_lossy());
        let check = own_command().join(" ") + " check";
        let needs = match self.is_sandboxed {
            true => "the server, mcp-lockstep and bubblewrap",
            false => "the server and mcp-lockstep",
        };
        let mut lines = vec![format!(
            "{STRONG}Commit both new files. Add this step to CI, after those that install {needs}:{STRONG:#}"
        )];
        lines.push(format!("{COMMAND}  - name: Check the MCP server\n    run: {check}"));
        if !self.variables.is_empty() {
            lines.push("    env:".to_owned());
            lines.extend(
                self.variables.iter().map(|it| format!("      {it}: ${{{{ secrets.{it} }}}}")),
            );
        }
        lines.push(format!("{COMMAND:#}"));
        if !self.variables.is_empty() {
            let names = self.variables.join(", ");
            lines.push(format!("{CONFIG_FILE} holds no credentials, so set {names} here too."));
        }
        if self.text.contains(REDACTED) {
            lines.push(format!(
                "Fill in each {REDACTED} in {CONFIG_FILE}. It stands for a value that may be a credential."
            ));
        }
        let accepted = report.findings.iter().filter(|finding| finding.baselined).count();
        let gate = match report.findings.iter().filter(|finding| finding.fails_gate).count() {
            0 if self.text.contains(REDACTED) => {
                format!("passes once each {REDACTED} is filled in")
            }
            0 => "passes".to_owned(),
            failing => format!(
                "still fails on {}, until you fix that or accept it with `{check} --update-baseline`",
                counted(failing, "other finding")
            ),
        };
        lines.push(format!(
            "Wrote {CONFIG_FILE}, and {baseline} with {}. `{check}` {gate}.",
            counted(accepted, "inherited finding")
        ));
        lines.join("\n")
    }
}
