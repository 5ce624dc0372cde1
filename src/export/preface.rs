//! What an export says about itself: the reasoning, the citations and any warnings.

use super::server::Server;
use super::traced::TracedScript;
use crate::pin::distinct;

/// Every export holds this sentence, so that a later export knows that it may replace the file.
pub const SIGNATURE: &str = "Exported by mcp-lockstep.";

pub struct Preface {
    pub reasons: Vec<String>,
    pub cites: Vec<String>,
    /// For a repro, what the server did wrong.
    pub seen: Option<String>,
    pub caveats: Vec<String>,
}

impl Preface {
    pub fn of(traced: &TracedScript) -> Self {
        let (script, violation) = (traced.script, traced.fault.map(|fault| fault.violation));
        let rule = violation.map(|found| {
            format!("{} ({}): {}", found.rule.id, found.rule.level.as_str(), found.rule.text)
        });
        let cite = violation.and_then(|found| found.rule.citation(found.revision));
        let cite = cite.map(|cited| cited.url.to_owned());
        let steps = || script.steps.iter();
        let own_why = script.header.why.iter().filter(|_| violation.is_none());
        let reasons = rule.iter().chain(own_why).chain(steps().flat_map(|step| &step.why));
        let own_cites = script.header.cites.iter().chain(steps().flat_map(|step| &step.cites));
        let redact = |text: &String| traced.secrets.redact_except_words(text);
        let mismatch = traced.fault.and_then(|fault| fault.mismatch(script));
        Self {
            reasons: distinct(reasons).iter().map(redact).collect(),
            cites: distinct(cite.iter().chain(own_cites)).iter().map(redact).collect(),
            seen: violation.map(|found| traced.secrets.redact(&found.summary)),
            caveats: Vec::from_iter(mismatch),
        }
    }

    /// The explanation that a test shows when it fails.
    pub fn why(&self) -> String {
        let first = self.reasons.iter().take(1).chain(self.cites.first());
        first.cloned().collect::<Vec<_>>().join(" ")
    }

    /// The paragraphs of a test's opening comment.
    pub fn comment(&self, usage: &str, server: &Server) -> Vec<String> {
        let seen = self.seen.iter().map(|seen| format!("When this test was written: {seen}"));
        let variables = match server.url {
            Some(_) => {
                "MCP_URL names another server, and MCP_COMMAND starts it (or nothing, if empty). Credentials come from MCP_TOKEN and the MCP_HEADER_ variables."
            }
            None => "MCP_COMMAND starts another server.",
        };
        let help = format!(
            "{SIGNATURE} {usage} {variables} MCP_TIMEOUT is the seconds to wait for an answer."
        );
        let about = self.caveats.iter().chain(&self.reasons).chain(&self.cites).cloned();
        about.chain(seen).chain([String::new(), help]).collect()
    }
}
