//! Cursors, and the pages that they lead to.

use super::Feature;
use crate::tool_schema;
use crate::tracker::{DECLINED, History, Observation, PerChannel, Reply};
use crate::verdicts::{Breach, Excuse, SharedCause, Verdicts, frozen_keys};
use crate::wire::{names, quote};
use fnv::FnvHashMap;
use mcp_lockstep_spec::rules;
use serde_json::Value;

const FOREIGN_CURSOR: Excuse = Excuse {
    key: "cursor-may-be-valid",
    reason: "The server served a cursor that it may have issued earlier, or may take for an offset.",
};
const EXPIRED_CURSOR: Excuse = Excuse {
    key: "cursor-may-have-expired",
    reason: "The server refused a cursor that had been used, or whose list had changed since.",
};

frozen_keys! {
    enum Cause {
        Endless = "endless",
        ScopeDiffers = "differs",
    }
}

#[derive(Default)]
pub struct Pagination(PerChannel<Pages>);

/// The cursors that the server has issued, by method and value.
type Pages = FnvHashMap<(String, String), Cursor>;

struct Cursor {
    /// The cursor that asked for the page which issued this one.
    previous: Option<String>,
    /// That page's `cacheScope`, and a digest of its items.
    scope: Value,
    items: u64,
    is_used: bool,
}

impl Feature for Pagination {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        if let Observation::Answered(reply) = *seen {
            check(reply, self.0.of(reply.call.channel), out);
        }
    }
}

fn check(reply: &Reply<'_>, pages: &mut Pages, out: &mut Verdicts<'_>) {
    let call = reply.call;
    let Some(member) = names::list_member(call.method()) else {
        return;
    };
    if !call.is_clear_and_well_formed() || call.revision.is_none() {
        return;
    }
    let cursor = call.params()["cursor"].as_str();
    if let Some(cursor) =
        cursor.filter(|_| reply.reached_handler && reply.code != Some(names::METHOD_NOT_FOUND))
    {
        check_cursor(reply, cursor, pages, out);
    }
    let Some(result) = reply.complete_result() else {
        return;
    };
    let key = |cursor: &str| (call.method().to_owned(), cursor.to_owned());
    let is_followed = cursor.is_some_and(|cursor| pages.contains_key(&key(cursor)));
    let Some(next) = result["nextCursor"].as_str() else {
        if is_followed {
            out.held(&rules::PAGINATION_TERMINATES);
        }
        return;
    };
    let items = tool_schema::digest(&result[member]);
    if let Some(cursor) = cursor.filter(|_| is_followed) {
        // A cursor may be a handle that stays the same, so a loop is the same page coming round again.
        let chain = std::iter::successors(Some(cursor), |cursor| {
            pages.get(&key(cursor))?.previous.as_deref()
        });
        let repeats = pages.get(&key(next)).is_some_and(|earlier| earlier.items == items);
        if repeats && chain.take(pages.len()).any(|earlier| earlier == next) {
            let summary = format!(
                "{} leads back to the cursor {}, so its pages never end",
                call.method(),
                quote(&result["nextCursor"])
            );
            return out.broke(&rules::PAGINATION_TERMINATES, Breach::new(Cause::Endless, summary));
        }
    }
    let previous = cursor.map(str::to_owned);
    let is_used = pages.get(&key(next)).is_some_and(|earlier| earlier.is_used);
    pages.insert(
        key(next),
        Cursor { previous, scope: result["cacheScope"].clone(), items, is_used },
    );
}

/// Whether a cursor that was not issued here was rightly served. One from an earlier session leads
/// to a later page, whereas one that is ignored leads to the start of the list.
fn may_be_valid(reply: &Reply<'_>, cursor: &str) -> bool {
    let (Some(result), false) = (reply.result, names::is_made_up(cursor)) else {
        return false;
    };
    let method = reply.call.method();
    let first = names::list_member(method).map(|member| &result[member][0]);
    let starts_the_list = reply.offer.is_some_and(|offer| {
        first == Some(offer.list(method).first().unwrap_or(&Value::Null))
            && (offer.listed.contains(method) || !offer.list(method).is_empty())
    });
    cursor.is_empty() || cursor.parse::<u64>().is_ok() || !starts_the_list
}

fn check_cursor(reply: &Reply<'_>, cursor: &str, pages: &mut Pages, out: &mut Verdicts<'_>) {
    let method = reply.call.method();
    let Some(issued) = pages.get_mut(&(method.to_owned(), cursor.to_owned())) else {
        if may_be_valid(reply, cursor) {
            return out.excuse(FOREIGN_CURSOR);
        }
        let rule = &rules::PAGINATION_INVALID_CURSOR;
        return reply.require_invalid_params(rule, "a cursor that was never issued", out);
    };
    let is_fresh =
        !std::mem::replace(&mut issued.is_used, true) && !reply.channel.listings.have_changed();
    if reply.result.is_some() {
        out.held(&rules::PAGINATION_ISSUED_CURSOR);
    } else if !is_fresh {
        out.excuse(EXPIRED_CURSOR);
    } else if reply.has_own_code() {
        out.excuse(DECLINED);
    } else {
        let summary =
            format!("{method} with the cursor that it had just issued {}", reply.outcome());
        out.broke(&rules::PAGINATION_ISSUED_CURSOR, Breach::new(SharedCause::Refused, summary));
    }
    let scope = reply.result.map(|result| &result["cacheScope"]);
    if let Some(scope) = scope.filter(|scope| scope.is_string() && issued.scope.is_string()) {
        out.require(&rules::CACHE_SCOPE_CONSISTENT, *scope == issued.scope, || {
            Breach::new(
                Cause::ScopeDiffers,
                format!(
                    "one page of {method} is {} and the next {}",
                    quote(&issued.scope),
                    quote(scope)
                ),
            )
        });
    }
}
