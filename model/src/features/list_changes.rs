//! Lists that change. In the handshake revisions a server that declared `listChanged` has to
//! announce a change. In 2026-07-28 a list must not depend on the requests that came before.

use super::Feature;
use crate::tracker::{Channel, History, Listing, Observation, PerChannel, Reply};
use crate::verdicts::{Breach, Excuse, Subject, Verdicts, frozen_keys};
use crate::wire::{Exchange, names, quote};
use mcp_lockstep_spec::{Revision, rules};
use std::collections::{BTreeMap, BTreeSet};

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

/// The capabilities that have a list, which is also the member of its result.
const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

frozen_keys! {
    enum Cause {
        Unannounced { list: &'static str } = "{list}",
        Unstable { method: &'static str } = "{method}",
    }
}

#[derive(Default)]
pub struct ListChanges {
    /// By the name of the list. The rule holds only on stdio, which has one channel.
    announcements: BTreeMap<&'static str, Announcement>,
    /// The methods whose lists were seen to change with time alone.
    volatile: PerChannel<BTreeSet<&'static str>>,
}

enum Announcement {
    /// None is due while the list has these names, which were in its first listing.
    NotDue(BTreeSet<String>),
    /// A later listing differed. Servers delay the notice to batch changes, so it is waited for.
    Due(Subject),
    Judged,
}

impl Announcement {
    fn due_at(&self, exchange: Exchange) -> Option<Subject> {
        match self {
            Self::Due(subject) if subject.exchange == Some(exchange) => Some(*subject),
            _ => None,
        }
    }
}

impl Feature for ListChanges {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply) => self.compare_with_first_listing(reply, out),
            Observation::Notified(incoming) if incoming.method.ends_with("/list_changed") => {
                if let Some(list) = list_named(incoming.method.split('/').nth(1)) {
                    self.announcements.insert(list, Announcement::Judged);
                    out.held(&rules::CAPABILITY_LIST_CHANGED);
                }
            }
            Observation::Deadline(exchange) => self.report_unannounced(exchange, out),
            Observation::Relisted { method, channel, earlier, later }
                if out.subject().revision == Some(Revision::MODERN) =>
            {
                check_stable(
                    self.volatile.of(channel),
                    &history.channels[channel],
                    method,
                    [earlier, later],
                    out,
                )
            }
            _ => {}
        }
    }

    fn awaits(&self, exchange: Exchange) -> bool {
        self.announcements.values().any(|it| it.due_at(exchange).is_some())
    }
}

impl ListChanges {
    /// Compares only lists that fit on one page, since items may move between pages.
    fn compare_with_first_listing(&mut self, reply: &Reply<'_>, out: &Verdicts<'_>) {
        let call = reply.call;
        let Some(list) = list_named(names::list_member(call.method())) else { return };
        let Some(result) = reply.complete_result() else { return };
        let is_promised = reply.capabilities.is_some_and(|it| it[list]["listChanged"] == true)
            && out.revision_for(&rules::CAPABILITY_LIST_CHANGED).is_some();
        let is_whole = call.params()["cursor"].is_null() && result["nextCursor"].is_null();
        if !(is_promised
            && is_whole
            && reply.is_handled(call.method())
            && reply.channel.handshakes == 1)
        {
            return;
        }
        let items = result[list].as_array().into_iter().flatten();
        let names = items.filter_map(|item| item["name"].as_str()).map(str::to_owned).collect();
        let next = match self.announcements.get(list) {
            None => Announcement::NotDue(names),
            Some(Announcement::NotDue(first)) if *first != names => {
                Announcement::Due(call.subject())
            }
            Some(_) => return,
        };
        self.announcements.insert(list, next);
    }

    fn report_unannounced(&mut self, exchange: Exchange, out: &mut Verdicts<'_>) {
        for (list, announcement) in &mut self.announcements {
            let Some(subject) = announcement.due_at(exchange) else { continue };
            *announcement = Announcement::Judged;
            let summary =
                format!("the list of {list} changed with no notifications/{list}/list_changed");
            let breach = Breach::new(Cause::Unannounced { list }, summary);
            out.about(subject).broke(&rules::CAPABILITY_LIST_CHANGED, breach.timed_out());
        }
    }
}

fn list_named(name: Option<&str>) -> Option<&'static str> {
    LISTS.into_iter().find(|list| Some(*list) == name)
}

fn check_stable(
    volatile: &mut BTreeSet<&'static str>,
    channel: &Channel,
    method: &'static str,
    [earlier, later]: [&Listing; 2],
    out: &mut Verdicts<'_>,
) {
    let (rule, activity) = (&rules::MODERN_LIST_STABLE, channel.listings.activity);
    let had_requests = activity.requests > earlier.activity.requests;
    let Some(key) = later.keys.symmetric_difference(&earlier.keys).next() else {
        if had_requests {
            out.held(rule);
        }
        return;
    };
    if earlier.client != later.client {
        return out.excuse(OTHER_CLIENT);
    }
    // With no request in flight, none can be at work unseen.
    if !had_requests && channel.open.is_empty() {
        volatile.insert(method);
        out.retract(|found| {
            found.rule.id == rule.id && found.has_cause(Cause::Unstable { method })
        });
    }
    let (kind, _) = names::list_member(method).and_then(names::item_kind).unwrap_or_default();
    if !had_requests || volatile.contains(method) {
        out.leave_unverified(rule, LIST_CHANGES_BY_ITSELF);
    } else if kind != "tool" && activity.may_have_written {
        out.excuse(CONTENT_WAS_WRITTEN);
    } else {
        let change = if later.keys.contains(key) { "gained" } else { "lost" };
        let summary = format!(
            "{method} {change} the {kind} {} after another request on the same connection",
            quote(key)
        );
        let breach = Breach::new(Cause::Unstable { method }, summary);
        out.broke(rule, breach.allowing("the same set as before"));
    }
}
