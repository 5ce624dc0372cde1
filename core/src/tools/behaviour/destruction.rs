//! A tool with `destructiveHint: false` removes and overwrites nothing. This finds the reads that
//! show the same thing before such a call and after it.

use super::history::History;
use super::named_value::NamedValue;
use super::{lost_text, lost_values, replacement};
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::failed_read::{self, READ_REFUSED};
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb};
use mcp_lockstep_model::Excuse;
use mcp_lockstep_spec::rules;

const NO_LOSS_SEEN: Excuse = Excuse {
    key: "no-loss-seen",
    reason: "A tool's name or description suggests that it replaces things, but no read showed a loss. \
             It may change something that we cannot follow.",
};

/// Words for a part of the state that moves on as more is added.
const VIEWS: [&str; 11] = [
    "next", "current", "latest", "last", "newest", "active", "pending", "recent", "open",
    "preview", "top",
];
/// A server with one of these in the name of a tool keeps what is replaced.
const HISTORIES: [&str; 5] = ["history", "versions", "revisions", "undo", "revert"];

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

pub fn check(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    let call = &history.calls[index];
    let Some(tool) = call.tool.as_ref().filter(|it| call.worked && it.says_non_destructive())
    else {
        return;
    };
    let (rule, reads) = (&rules::TOOLS_NON_DESTRUCTIVE, history.reads_after(index));
    if replacement::is_suggested(tool) {
        verdicts.unverified.push((rule, NO_LOSS_SEEN));
    }
    for before in history.reads_before(index).filter(|it| it.worked && shows_items(it)) {
        let Some(after) = reads.clone().find(|it| it.asks_the_same_as(before)) else { continue };
        let addition = Addition { history, index, call, tool, before, after };
        let was_refused =
            !failed_read::shows_state(after) || reads.clone().any(failed_read::says_busy);
        let losses = [lost_text::find(&addition), lost_values::find(&addition)];
        match losses.into_iter().flatten().min_by_key(|it| matches!(it, Loss::Doubtful(_))) {
            None if before.markers_recalled().next().is_some() => verdicts.held.push(rule),
            None => {}
            Some(_) if was_refused => verdicts.unverified.push((rule, READ_REFUSED)),
            Some(Loss::Doubtful(excuse)) => verdicts.unverified.push((rule, excuse)),
            Some(Loss::Certain { cause, writers, deed }) => {
                let accusation = Accusation {
                    rule,
                    cause,
                    culprits: &[call],
                    shown_by: after,
                    with: &[writers, vec![before]].concat(),
                    summary: format!(
                        "`{}` has destructiveHint: false, but it {deed} that `{}` showed just before",
                        call.name(),
                        before.name()
                    ),
                    allowed: "only additions, or destructiveHint: true",
                };
                verdicts.accuse(accusation, history.calls, history.facts);
            }
        }
    }
}

impl Addition<'_> {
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

    /// Whether the call may have added a part to an item that shows only its newest. It may if some
    /// count rose by one, or if another tool reads such parts or a history.
    pub fn may_keep_it_elsewhere(&self) -> bool {
        let [before, after] = [self.before, self.after].map(NamedValue::shown_by);
        let sent = NamedValue::sent_by(self.call);
        let is_edit_count = |it: &NamedValue| {
            replacement::is_announced(self)
                && names::has_any(&it.name, &["version", "revision", "rev"])
        };
        let has_risen = |new: &NamedValue| {
            let is_one_less = |old: &NamedValue| {
                old.name == new.name
                    && old.number().is_some_and(|it| Some(it + 1.0) == new.number())
            };
            let is_sent = |it: &NamedValue| it.value == new.value && new.name.ends_with(&it.name);
            !before.contains(new) && !sent.iter().any(is_sent) && before.iter().any(is_one_less)
        };
        let item = self.nouns_of_read();
        let is_part = |noun: &String| self.tool.nouns.contains(noun) && !item.contains(noun);
        let reads_parts = |tool: &Listing<'_>| tool.is_reader() && tool.nouns.iter().any(is_part);
        after.iter().any(|it| has_risen(it) && !is_edit_count(it))
            || Listing::by_name(self.history.facts).values().any(reads_parts)
            || self.has_tool_named(&HISTORIES)
    }
}

pub fn names_a_view(text: &str) -> bool {
    names::has_any(&names::split(text), &VIEWS)
}

/// A search, a filter, or a view such as "the next job" is meant to show other things over time.
fn shows_items(read: &Call<'_>) -> bool {
    let is_plain = |tool: &Listing<'_>| {
        matches!(tool.verb, Verb::Get | Verb::List) && !names::has_any(&tool.nouns, &VIEWS)
    };
    read.tool.as_ref().is_some_and(is_plain)
        && read.argument_values().len() == read.addresses().len()
}
