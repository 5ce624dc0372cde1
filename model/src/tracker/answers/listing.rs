//! Keeps a channel's listings up to date with its answers.

use crate::tracker::observation::{Observation, Observer, Reply};
use crate::tracker::state::{Call, Flaw, Form, History, Listing, Listings};
use crate::wire::names;
use serde_json::Value;
use std::collections::BTreeSet;

/// The lists whose items are remembered.
const LISTS: [&str; 3] = ["tools/list", "prompts/list", "resources/list"];

/// What one answer means for the listings.
pub enum Effect {
    None,
    /// A request that does more than list or describe was answered.
    Activity {
        may_write: bool,
        is_write: bool,
    },
    Page {
        method: &'static str,
        client: [Value; 2],
    },
}

impl Effect {
    pub fn of(reply: &Reply<'_>) -> Self {
        let call = reply.call;
        if names::list_member(call.method()).is_none() && call.method() != "server/discover" {
            let may_write = reply.may_write();
            return Self::Activity { may_write, is_write: may_write && reply.is_write() };
        }
        let is_page =
            reply.reached_handler && call.form == Form::Legal && reply.complete_result().is_some();
        match LISTS.into_iter().find(|method| *method == call.method()) {
            // What is listed may depend on the credentials.
            Some(method) if is_page && !call.has_flaw(Flaw::Credential) => {
                Self::Page { method, client: reply.client() }
            }
            _ => Self::None,
        }
    }

    pub fn apply(self, history: &mut History, to: &mut dyn Observer, index: usize) {
        let call = &history.calls[index];
        let listings = &mut history.channels[call.channel].listings;
        match self {
            Self::None => {}
            Self::Activity { may_write, is_write } => {
                listings.activity.requests += 1;
                listings.activity.writes += usize::from(is_write);
                listings.activity.may_have_written |= may_write;
            }
            Self::Page { method, client } => {
                let Some(listing) = add_page(listings, call, method, client) else { return };
                let Some(earlier) = &listings.complete.insert(method, listing) else { return };
                let channel = call.channel;
                let later = &history.channels[channel].listings.complete[method];
                to.observe(
                    history,
                    call.subject(),
                    Observation::Relisted { method, channel, earlier, later },
                );
            }
        }
    }
}

/// Adds the page that answers the call, and returns the listing if that completes it.
fn add_page(
    listings: &mut Listings,
    call: &Call,
    method: &'static str,
    client: [Value; 2],
) -> Option<Listing> {
    let mut listing = match call.params()["cursor"].as_str() {
        None => Listing { keys: BTreeSet::new(), client, activity: listings.activity },
        Some(cursor) => {
            listings.partial.get(method).filter(|(_, next)| next == cursor)?;
            listings.partial.remove(method)?.0
        }
    };
    let (page, member) = (&call.reply()?["result"], names::list_member(method)?);
    let (_, key) = names::item_kind(member)?;
    let keys = page[member].as_array()?.iter().filter_map(|item| item[key].as_str());
    listing.keys.extend(keys.map(str::to_owned));
    let Some(next) = page["nextCursor"].as_str() else {
        return Some(listing);
    };
    listings.partial.insert(method, (listing, next.to_owned()));
    None
}
