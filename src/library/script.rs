use super::Error;
use mcp_lockstep_core::script;
use mcp_lockstep_core::transcript;
use std::fmt;
use std::str::FromStr;

/// What a client sends, step by step. It parses from, and displays as, the script format.
#[derive(Clone, PartialEq)]
pub struct Script(pub(super) script::Script);

impl Script {
    /// The name in messages of a script that came from no file.
    pub(super) const NAME: &str = "script";

    pub(super) fn generated(mut script: script::Script) -> Self {
        script.header.kind = Some(script::Kind::Generated);
        Self(script)
    }
}

/// Scripts that assume nothing of the server, and call no tool. Each takes only the bytes that it
/// needs, so a script can be one field of a larger input.
impl<'a> arbitrary::Arbitrary<'a> for Script {
    fn arbitrary(entropy: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        entropy.arbitrary().map(Self::generated)
    }
}

impl FromStr for Script {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        transcript::parse(Self::NAME, text.as_bytes()).map(Self).map_err(Error)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.to_jsonl())
    }
}

/// The same as `Display`, so that the failing case which proptest prints can be replayed.
impl fmt::Debug for Script {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
