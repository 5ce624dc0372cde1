//! Chooses the command that a run ends by suggesting, when the author has no bug of their own to fix.

use super::flags;
use super::invocation::{Invocation, Typed};
use mcp_lockstep_core::finding::{NextStep, Report, ToolRow};
use mcp_lockstep_engine::settings::Settings;
use std::path::Path;

pub fn after(report: &Report, settings: &Settings, typed: &Typed) -> Option<NextStep> {
    let typed = Invocation::new(typed, settings);
    let same = typed.command.get_name();
    if report.exit_code() == 3 {
        return None;
    }
    let is_set_up =
        Path::new(flags::CONFIG_FILE).exists() || typed.has("config") || typed.has("baseline");
    let may_sandbox = cfg!(target_os = "linux") && settings.target.command().is_some();
    let (reason, command, more): (_, _, &[&str]) = match same {
        "check" if !report.passed && !is_set_up => {
            ("Set up a gate for CI that accepts what the SDK gets wrong:", "init", &[])
        }
        _ if !report.passed => {
            ("Let what the SDK gets wrong pass the gate:", same, &["--accept-inherited"])
        }
        _ if !report.tools_not_called.is_empty() && may_sandbox => {
            ("Test every tool, with no network and with writes thrown away:", same, &["--sandbox"])
        }
        _ if !report.tools_not_called.is_empty() => (
            "Name the tools that are safe to call with any input:",
            same,
            &["--allow-tool", "NAME"],
        ),
        _ if report.tools.iter().any(ToolRow::never_succeeded) => {
            ("Help the tools that never succeeded:", same, &["--value", "NAME=VALUE"])
        }
        "check" => ("Search further, with generated calls:", "fuzz", &[]),
        _ => ("Search again; each run draws other cases:", same, &[]),
    };
    Some(NextStep { reason: reason.to_owned(), command: typed.line(command, more) })
}
