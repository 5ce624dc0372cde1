//! Replays repros on a server that the user named with `--witness`.

use super::outcome;
use crate::probe::{Probed, probe};
use crate::runner::Runner;
use crate::secrets::SafeCommand;
use crate::settings::{Command, Settings, Target};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::Transport;
use tokio::sync::OnceCell;

pub(super) struct Witness {
    name: String,
    settings: Settings,
    runner: Result<Runner, Failure>,
    probed: OnceCell<Result<Probed, Failure>>,
}

impl Witness {
    /// A command that holds `{port}` serves HTTP there. It gets none of the target's credentials.
    pub fn new(command: &Command, of: &Settings) -> Self {
        let target = if command.words.iter().any(|word| word.contains("{port}")) {
            Target::Http { url: "http://127.0.0.1:{port}/mcp".into(), spawn: Some(command.clone()) }
        } else {
            Target::Stdio(command.clone())
        };
        let settings = Settings {
            allow_tools: of.allow_tools.clone(),
            deny_tools: of.deny_tools.clone(),
            sandbox: of.sandbox,
            fixture: of.fixture.clone(),
            timeout: of.timeout,
            limits: of.limits.clone(),
            ..Settings::new(target)
        };
        Self {
            name: SafeCommand::of(command).line(),
            runner: Runner::new(&settings),
            settings,
            probed: OnceCell::new(),
        }
    }

    pub async fn evidence(
        &self,
        repro: &Script,
        shown: &Trace,
        violation: Option<&Violation>,
    ) -> String {
        let behaviour = match self.replay(repro, violation).await {
            Ok(trace) => conduct(&trace, shown, violation),
            Err(reason) => format!("was not asked: {reason}"),
        };
        format!("The witness `{}` {behaviour}.", self.name)
    }

    async fn replay(&self, repro: &Script, violation: Option<&Violation>) -> Result<Trace, String> {
        let probing =
            async || probe(self.runner.as_ref().map_err(Failure::clone)?, &self.settings).await;
        let probed = self.probed.get_or_init(probing).await;
        let probed = probed.as_ref().map_err(Failure::to_string)?;
        let transport = probed.runner.transport();
        if let Some(violation) = violation {
            if !violation.rule.transports.contains(&transport) {
                return Err(other_transport(transport));
            }
            let facts = &probed.options.facts;
            if violation.revision.is_modern() && !facts.serves(violation.revision) {
                return Err(format!("it does not serve {}", violation.revision));
            }
        }
        if repro.header.transport.is_some_and(|only| only != transport) {
            return Err(other_transport(transport));
        }
        if let Some(tool) = forbidden_call(repro, probed) {
            let is_denied = probed.profile.denied.contains(tool);
            let why = if is_denied {
                "is barred by --deny-tool"
            } else {
                "needs --sandbox or --allow-tool"
            };
            return Err(format!("its tool {tool} {why}"));
        }
        let run = probed.runner.run(repro, &probed.options).await;
        run.map_err(|failure| failure.to_string())
    }

    pub async fn shutdown(&self) {
        if let Ok(runner) = &self.runner {
            runner.shutdown().await;
        }
    }
}

fn other_transport(own: Transport) -> String {
    let needed = match own {
        Transport::Stdio => "HTTP; put {port} in its command",
        Transport::Http | Transport::Sse => "another transport",
    };
    format!("the case is about {needed}")
}

/// A tool that is harmless on the target may have a namesake here that is not.
fn forbidden_call<'a>(repro: &Script, witness: &'a Probed) -> Option<&'a str> {
    let offers = witness.options.facts.offers.values();
    let listed = offers.flat_map(|offer| offer.tools.iter());
    let mut names = listed.filter_map(|tool| tool["name"].as_str());
    let called = mcp_lockstep_core::shrink::tools_called(&repro.steps);
    names.find(|name| called.contains(*name) && !witness.profile.callable.contains(*name))
}

fn conduct(trace: &Trace, shown: &Trace, violation: Option<&Violation>) -> String {
    let (step, same) = match violation {
        Some(wanted) => {
            let mut seen = trace.judgement.violations.iter();
            (wanted.step, seen.any(|seen| seen.is_form_of(wanted)))
        }
        None => {
            let step = shown.unmet.first().map(|unmet| unmet.step);
            (step, trace.unmet.iter().any(|u| Some(u.step) == step))
        }
    };
    let conduct = match (same, violation) {
        (true, Some(_)) => "does the same",
        (false, Some(_)) => "does not do the same",
        (true, None) => "does not meet the expectation either",
        (false, None) => "meets the expectation",
    };
    match step {
        Some(step) if step >= trace.steps_run => "stopped before the step in question".to_owned(),
        Some(step) => format!("{conduct} ({})", outcome::describe(&trace.answer(step))),
        None => conduct.to_owned(),
    }
}
