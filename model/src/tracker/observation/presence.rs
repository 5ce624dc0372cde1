//! Decides from complete listings whether a server has a tool or a prompt.

use super::reply::Reply;
use crate::tracker::state::Activity;
use crate::wire::names::{self, META_CAPABILITIES};
use crate::wire::{MOST_ITEMS, Offer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Listed,
    /// A complete listing lacks the name, and nothing suggests that it has been added since.
    Absent,
    InDoubt,
}

impl Reply<'_> {
    /// Whether the server has the tool or prompt `name`. `method` lists them.
    pub fn presence(&self, method: &str, name: &str) -> Presence {
        let listings = &self.channel.listings;
        let (is_listed, since, is_same_client) = match (listings.complete.get(method), self.offer) {
            (Some(own), _) => (own.keys.contains(name), own.activity, own.client == self.client()),
            (None, Some(offer)) => {
                let items = offer.list(method);
                let is_listed = items.iter().any(|item| item["name"] == name);
                if !is_listed && (!offer.listed.contains(method) || items.len() >= MOST_ITEMS) {
                    return Presence::InDoubt;
                }
                let declared =
                    self.call.meta(META_CAPABILITIES).or(self.channel.client_capabilities.last());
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
        } else if self.offer.is_some_and(was_listed) {
            // Another process listed it, so this list comes and goes.
            Presence::InDoubt
        } else if (is_current && is_same_client) || names::is_made_up(name) {
            // Whatever has changed, it has not added a name that was invented not to exist.
            Presence::Absent
        } else {
            Presence::InDoubt
        }
    }
}
