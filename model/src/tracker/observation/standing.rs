//! Whether an observation can be held against the server.

use crate::verdicts::Excuse;
use mcp_lockstep_spec::Rule;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It can be held against any rule.
    Decisive,
    /// Its outcome says nothing against the server, for this reason. Its form may still be checked.
    Excused(Excuse),
    /// Only the rule for its special case applies: it answers an invalid request, it has both or
    /// neither of `result` and `error`, or it is an error for a cancelled request.
    OwnRuleOnly,
}

impl From<Option<Excuse>> for Standing {
    fn from(excuse: Option<Excuse>) -> Self {
        excuse.map_or(Self::Decisive, Self::Excused)
    }
}

/// What the lifecycle or the revision asks of the answer to one request.
#[derive(Clone, Copy)]
pub enum Obligation {
    /// Serving and refusing are both right.
    None,
    /// A refusal breaks this rule.
    Serve(&'static Rule),
    /// A result breaks this rule.
    Refuse(&'static Rule),
    /// The request was refused, which is allowed for this reason.
    Waived(Excuse),
    /// The same, and so the rule could not be verified.
    Unverified(&'static Rule, Excuse),
}
