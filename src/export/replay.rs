//! A repro's test: the script, and the flags with which `mcp-lockstep replay` runs it.

use super::credentials::{SECRET_HOLE, header_variable, variable_for};
use super::fault::Fault;
use super::traced::TracedScript;
use mcp_lockstep_core::script::{Kind, Script};
use mcp_lockstep_engine::secrets::safe_url;
use mcp_lockstep_engine::settings::{Limits, Settings};
use regex::Captures;
use std::collections::BTreeSet;
use std::time::Duration;

/// Enough to show a fault that comes one time in three, in all but one of 3,000 tests.
const INTERMITTENT_ROUNDS: usize = 20;

pub struct Replay {
    /// The script's lines.
    pub script: Vec<String>,
    /// The flags for `replay`, except those that the test's environment can change.
    pub flags: Vec<String>,
    /// In seconds; empty to calibrate it on the server.
    pub timeout: String,
    /// Each `--header` as `NAME=VARIABLE`, separated by spaces.
    pub headers: String,
    pub rounds: usize,
}

/// Also returns the variables that the script takes its secrets from.
pub fn plan(traced: &TracedScript) -> (Replay, BTreeSet<String>) {
    let settings = traced.settings;
    let mut script = traced.masked.clone();
    let variables = take_secrets_from_variables(&mut script);
    // `replay` fails on the rule that a repro names, whatever its level and any baseline.
    if let Some(fault) = traced.fault
        && script.header.broken_rule().is_none()
    {
        script.header.kind = Some(Kind::Repro);
        script.header.rule = Some(fault.violation.rule.id.to_owned());
    }
    let header = |(name, _): &(String, String)| format!("{name}={}", header_variable(name));
    let passed_on = traced.server.withheld_variables.iter().map(|name| format!("--env={name}"));
    let replay = Replay {
        script: script.to_jsonl().lines().map(str::to_owned).collect(),
        flags: flags(settings).into_iter().chain(passed_on).collect(),
        timeout: settings.timeout.map(|it| it.as_secs_f64().ceil().to_string()).unwrap_or_default(),
        headers: Vec::from_iter(settings.credentials.headers.iter().map(header)).join(" "),
        rounds: if traced.fault.as_ref().is_some_and(Fault::is_intermittent) {
            INTERMITTENT_ROUNDS
        } else {
            1
        },
    };
    (replay, variables)
}

/// A test starts the server through a shell, so `replay` no longer sees the arguments of its command.
/// A hole that one of those would fill is renamed for a variable. `replay` fills the other holes itself.
fn take_secrets_from_variables(script: &mut Script) -> BTreeSet<String> {
    let mut variables = BTreeSet::new();
    let mut rename = |hole: &Captures| {
        let (whole, [name, encoding]) = hole.extract();
        if !name.starts_with("argument.") && !name.starts_with("witness.") {
            return whole.to_owned();
        }
        variables.insert(variable_for(name));
        format!("{{secret:{}{encoding}}}", variable_for(name))
    };
    for step in &mut script.steps {
        step.rewrite_texts(&mut |text, _| Some(SECRET_HOLE.replace_all(text, &mut rename).into()));
    }
    variables
}

/// The settings that decide what `replay` sends and how it judges the answers.
fn flags(settings: &Settings) -> Vec<String> {
    fn changed<T: PartialEq>(value: T, usual: T) -> Option<T> {
        (value != usual).then_some(value)
    }
    let duration = |value: Duration| humantime::format_duration(value).to_string();
    let (limits, usual) = (&settings.limits, Limits::default());
    let single = [
        // The repro is already minimal, and a test must not change the project's baseline.
        ("shrink-time", Some("0s".to_owned())),
        ("update-baseline", Some("false".to_owned())),
        ("sandbox", settings.sandbox.then(|| "true".to_owned())),
        ("ca-file", settings.ca_file.as_ref().map(|path| path.display().to_string())),
        ("remote", settings.remote.map(|it| it.to_string())),
        ("rate", settings.rate.map(|it| it.to_string())),
        ("oversized", settings.oversized.map(|it| it.to_string())),
        ("startup-timeout", changed(limits.startup, usual.startup).map(duration)),
        (
            "max-message-size",
            changed(limits.message_bytes, usual.message_bytes).map(|it| it.to_string()),
        ),
        ("max-case-size", changed(limits.case_bytes, usual.case_bytes).map(|it| it.to_string())),
        ("max-pages", changed(limits.pages, usual.pages).map(|it| it.to_string())),
    ];
    let revisions = settings.revisions.iter().map(|it| ("revision", Some(it.as_str().to_owned())));
    let origins = settings.allow_origins.iter().map(|it| ("allow-origin", Some(safe_url(it))));
    let all = single.into_iter().chain(revisions).chain(origins);
    all.filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))).collect()
}
