//! A call of a tool with `destructiveHint: false`, and what it may have lost.

use super::history::History;
use crate::tools::call::Call;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use mcp_lockstep_model::Excuse;

/// Words for a part of the state that moves on as more is added.
const VIEWS: [&str; 11] = [
    "next", "current", "latest", "last", "newest", "active", "pending", "recent", "open",
    "preview", "top",
];

/// A call that says it only adds, between two equal reads.
pub struct Addition<'a> {
    pub history: &'a History<'a>,
    pub index: usize,
    pub call: &'a Call<'a>,
    pub tool: &'a Listing<'a>,
    pub before: &'a Call<'a>,
    pub after: &'a Call<'a>,
}

/// Something that we stored, and that the second read no longer shows.
pub enum Loss<'a> {
    /// The server may still hold it.
    Doubtful(Excuse),
    Certain {
        cause: &'static str,
        /// The earlier calls that it takes to see the loss.
        writers: Vec<&'a Call<'a>>,
        /// What the tool did, such as "removed text".
        deed: String,
    },
}

impl Addition<'_> {
    /// Whether the reads get or list items as they are. A search, a filter, or a view such as "the
    /// next job" is meant to show other things over time, and a resource may be any of those.
    pub fn reads_plainly(&self) -> bool {
        let is_plain = |tool: &Listing<'_>| {
            matches!(tool.verb, Verb::Get | Verb::List) && !names_a_view(&tool.nouns.join(" "))
        };
        self.before.tool.as_ref().is_some_and(is_plain)
            && self.before.argument_values().len() == self.before.addresses().len()
    }

    /// Whether the reads get one item, and not a list, which may hide an item that still exists.
    pub fn reads_one_item(&self) -> bool {
        self.before.tool.as_ref().is_some_and(|tool| tool.verb == Verb::Get)
    }

    /// Whether the read has parameters that we did not use, such as a filter, a limit or a version.
    pub fn read_has_options(&self) -> bool {
        let schema = self.before.tool.as_ref().map(|tool| &tool.json["inputSchema"]);
        let parameters = schema.and_then(|it| it["properties"].as_object());
        parameters.is_some_and(|it| it.len() > self.before.addresses().len())
    }

    pub fn nouns_of_read(&self) -> &[String] {
        self.before.tool.as_ref().map_or(&[], |tool| &tool.nouns)
    }

    /// Whether the name of any of the server's tools has one of these words.
    pub fn has_tool_named(&self, words: &[&str]) -> bool {
        let tools = Listing::by_name(self.history.facts);
        tools.keys().any(|name| names::has_any(&names::split(name), words))
    }
}

pub fn names_a_view(text: &str) -> bool {
    names::has_any(&names::split(text), &VIEWS)
}
