use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding;
use mcp_lockstep_core::report::{ending, terminal};
use std::fmt;

/// The outcome of a run. It displays as the command line would print it.
#[derive(Clone, Debug)]
#[must_use = "a run that fails the gate is still `Ok`"]
pub struct Report(pub(super) finding::Report);

/// One cause on which the server and the model disagree.
#[derive(Clone, Copy, Debug)]
pub struct Finding<'a>(&'a finding::Finding);

/// The server could not be tested, or an input was bad.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(super) Failure);

impl Report {
    /// Whether the command line would exit 0.
    pub fn passed(&self) -> bool {
        self.0.exit_code() == 0
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        self.0.findings.iter().map(Finding)
    }

    /// Panics with the findings unless the gate passed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "\n{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = terminal::opening(&self.0.target, self.0.seed);
        // A caller that gave no `out` has no other way to see why the gate failed.
        let shown =
            self.0.findings.iter().filter(|it| it.fails_gate || terminal::needs_attention(it));
        text.extend(shown.map(|finding| terminal::finding(finding, None)));
        text +=
            &[ending::overview(&self.0, None, None, false), ending::outcome(&self.0)].join("\n");
        write!(out, "{}", anstream::adapter::strip_str(&text))
    }
}

impl<'a> Finding<'a> {
    /// The same for the same cause in every run; what a baseline lists.
    pub fn id(self) -> &'a str {
        &self.0.id
    }

    pub fn rule(self) -> &'a str {
        &self.0.rule
    }

    pub fn summary(self) -> &'a str {
        &self.0.summary
    }

    /// Whether a bare server on the same SDK fails in the same way.
    pub fn is_inherited(self) -> bool {
        self.0.is_inherited()
    }

    pub fn fails_gate(self) -> bool {
        self.0.fails_gate
    }
}
