//! What complete listings show: which names a server lacks, and whether its lists depend on the
//! requests that came before.

use super::reply::Reply;
use crate::channel::Channel;
use crate::client::http::Flaw;
use crate::facts::MOST_ITEMS;
use crate::names::{self, META_CAPABILITIES, META_CLIENT_INFO};
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Excuse, Offer};
use mcp_lockstep_spec::rules;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

pub const NO_CURRENT_LISTING: Excuse = Excuse {
    key: "no-current-listing",
    reason: "No complete and current listing showed whether the server has the tool, prompt or \
             resource that a request named.",
};
/// Confirmation looks for this excuse in a run that only lists and waits.
pub const LIST_CHANGES_BY_ITSELF: Excuse = Excuse {
    key: "list-changes-by-itself",
    reason: "A list changed with no other request in between, as it may over time.",
};
const CONTENT_WAS_WRITTEN: Excuse = Excuse {
    key: "list-changed-by-writing-tool",
    reason: "The prompts or resources changed after a call of a tool that may create or delete them.",
};
const OTHER_CLIENT: Excuse = Excuse {
    key: "list-for-another-client",
    reason: "A list differed for a request with other client capabilities or details.",
};

/// The lists that 2026-07-28 wants to be the same whatever came before.
const LISTS: [&str; 3] = ["tools/list", "prompts/list", "resources/list"];

/// The listings of one channel, by method.
#[derive(Default)]
pub struct Listings {
    complete: BTreeMap<&'static str, Listing>,
    /// Listings whose pages are being followed, each with the cursor of its next page.
    partial: BTreeMap<&'static str, (Listing, String)>,
    /// The lists that were seen to change with time alone.
    volatile: BTreeSet<&'static str>,
    activity: Activity,
}

struct Listing {
    keys: BTreeSet<String>,
    /// What a 2026-07-28 request said of its client. A list may depend on that.
    client: Value,
    /// As it was when the first page came.
    activity: Activity,
}

/// Counts of what may have changed a list.
#[derive(Clone, Copy, Default)]
struct Activity {
    /// Answered requests that do more than list or describe.
    requests: usize,
    /// Successful calls of tools that do not claim to be read-only.
    writes: usize,
    /// Any call of such a tool has been answered. Its effect may come late, or despite an error.
    may_have_written: bool,
    announcements: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Listed,
    /// A complete listing lacks the name, and nothing suggests that it has been added since.
    Absent,
    InDoubt,
}

/// Whether the server has the tool or prompt `name`. `method` lists them.
pub fn presence(reply: &Reply<'_>, channel: &Channel, method: &str, name: &str) -> Presence {
    let listings = &channel.memory.listings;
    let (is_listed, since, is_same_client) = match (listings.complete.get(method), reply.offer()) {
        (Some(own), _) => (own.keys.contains(name), own.activity, own.client == client_of(reply)),
        (None, Some(offer)) => {
            let items = offer.list(method);
            let is_listed = items.iter().any(|item| item["name"] == name);
            if !is_listed && (!offer.listed.contains(method) || items.len() >= MOST_ITEMS) {
                return Presence::InDoubt;
            }
            let declared =
                reply.call.meta(META_CAPABILITIES).or(channel.client_capabilities.last());
            let is_same = declared.is_none_or(|it| offer.was_made_to_client_with(it));
            (is_listed, Activity::default(), is_same)
        }
        (None, None) => return Presence::InDoubt,
    };
    let now = listings.activity;
    let is_current = (now.writes, now.announcements) == (since.writes, since.announcements);
    let was_listed = |offer: &Offer| offer.list(method).iter().any(|item| item["name"] == name);
    if is_listed {
        Presence::Listed
    } else if reply.offer().is_some_and(was_listed) {
        // Another process listed it, so this list comes and goes.
        Presence::InDoubt
    } else if (is_current && is_same_client) || names::is_made_up(name) {
        // Whatever has changed, it has not added a name that was invented not to exist.
        Presence::Absent
    } else {
        Presence::InDoubt
    }
}

fn client_of(reply: &Reply<'_>) -> Value {
    json!([reply.call.meta(META_CAPABILITIES), reply.call.meta(META_CLIENT_INFO)])
}

/// Whether this is a successful call of a tool that may have changed the server's state.
pub fn is_write(reply: &Reply<'_>) -> bool {
    reply.result.is_some_and(|result| result["isError"] != true) && may_write(reply)
}

fn may_write(reply: &Reply<'_>) -> bool {
    let mut tools = reply.offer().into_iter().flat_map(|offer| offer.tools.iter());
    let name = &reply.call.params()["name"];
    reply.call.method() == "tools/call"
        && !name.as_str().is_none_or(names::is_made_up)
        && !tools.any(|tool| tool["name"] == *name && tool["annotations"]["readOnlyHint"] == true)
}

impl Listings {
    pub fn note_announcement(&mut self) {
        self.activity.announcements += 1;
    }

    /// Takes note of any reply that has been judged.
    pub fn note_reply(&mut self, reply: &Reply<'_>) {
        let method = reply.call.method();
        if names::list_member(method).is_none() && method != "server/discover" {
            self.activity.requests += 1;
            self.activity.writes += usize::from(is_write(reply));
            self.activity.may_have_written |= may_write(reply);
        }
    }

    /// Adds a page, and returns the listing if that completes it.
    fn add_page(
        &mut self,
        reply: &Reply<'_>,
        (method, key): (&'static str, &str),
        page: &Value,
    ) -> Option<Listing> {
        let mut listing = match reply.call.params()["cursor"].as_str() {
            None => {
                Listing { keys: BTreeSet::new(), client: client_of(reply), activity: self.activity }
            }
            Some(cursor) => {
                self.partial.get(method).filter(|(_, next)| next == cursor)?;
                self.partial.remove(method)?.0
            }
        };
        let items = page[names::list_member(method)?].as_array()?;
        listing.keys.extend(items.iter().filter_map(|item| item[key].as_str()).map(str::to_owned));
        let Some(next) = page["nextCursor"].as_str() else {
            return Some(listing);
        };
        self.partial.insert(method, (listing, next.to_owned()));
        None
    }
}

pub fn judge_page(reply: &Reply<'_>, page: &Value, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let method = LISTS.into_iter().find(|method| *method == call.method());
    let items = names::list_member(call.method()).and_then(names::item_kind);
    let Some((method, (kind, key))) = method.zip(items) else {
        return;
    };
    // What is listed may depend on the credentials.
    if !reply.reached_feature || call.oddities.contains(&Flaw::Credential.name()) {
        return;
    }
    let is_idle = channel.open.is_empty();
    let listings = &mut channel.memory.listings;
    let Some(listing) = listings.add_page(reply, (method, key), page) else {
        return;
    };
    if let Some(earlier) = listings.complete.remove(method).filter(|_| call.is_modern()) {
        judge_change(listings, (method, kind), [&earlier, &listing], is_idle, out);
    }
    listings.complete.insert(method, listing);
}

/// `is_idle` says that no request is in flight, so that none can be at work unseen.
fn judge_change(
    listings: &mut Listings,
    (method, kind): (&'static str, &str),
    [earlier, later]: [&Listing; 2],
    is_idle: bool,
    out: &mut Verdicts,
) {
    let rule = &rules::MODERN_LIST_STABLE;
    let had_requests = listings.activity.requests > earlier.activity.requests;
    let Some(key) = later.keys.symmetric_difference(&earlier.keys).next() else {
        if had_requests {
            out.held(rule);
        }
        return;
    };
    if earlier.client != later.client {
        return out.excuse(OTHER_CLIENT);
    }
    if !had_requests && is_idle {
        listings.volatile.insert(method);
        out.retract(|found| found.rule.id == rule.id && found.cause == method);
    }
    if !had_requests || listings.volatile.contains(method) {
        out.leave_unverified(rule, LIST_CHANGES_BY_ITSELF);
    } else if kind != "tool" && listings.activity.may_have_written {
        out.excuse(CONTENT_WAS_WRITTEN);
    } else {
        let change = if later.keys.contains(key) { "gained" } else { "lost" };
        let summary = format!(
            "{method} {change} the {kind} {} after another request on the same connection",
            quote(key)
        );
        out.broke(rule, Breach::new(method, summary).allowing("the same set as before"));
    }
}
