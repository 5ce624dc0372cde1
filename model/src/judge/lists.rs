//! Pagination.

use super::errors::require_invalid_params;
use super::reply::Reply;
use super::{changes, tools};
use crate::channel::Channel;
use crate::names;
use crate::verdicts::{Breach, Verdicts, quote};
use fnv::FnvHashMap;
use mcp_lockstep_spec::rules;
use serde_json::Value;

/// The cause of a list whose pages loop or outrun the limit.
pub const ENDLESS: &str = "endless";

/// The cursors that the server has issued, by method and value.
pub type Pages = FnvHashMap<(String, String), Cursor>;

pub struct Cursor {
    /// The cursor that asked for the page which issued this one.
    previous: Option<String>,
    /// That page's `cacheScope`, and a digest of its items.
    scope: Value,
    items: u64,
    is_used: bool,
}

pub fn judge(reply: &Reply<'_>, channel: &mut Channel, out: &mut Verdicts) {
    let call = reply.call;
    let Some(member) = names::list_member(call.method()) else {
        return;
    };
    if !call.is_clear_and_well_formed() || call.revision.is_none() {
        return;
    }
    let cursor = call.params()["cursor"].as_str();
    if let Some(cursor) =
        cursor.filter(|_| reply.reached_feature && reply.code() != Some(names::METHOD_NOT_FOUND))
    {
        judge_cursor(reply, cursor, channel, out);
    }
    let Some(result) = reply.complete_result() else {
        return;
    };
    changes::judge(reply, result, channel, out);
    if member == "tools" {
        tools::judge_page(reply, &result[member], channel, out);
    }
    let pages = &mut channel.memory.pages;
    let key = |cursor: &str| (call.method().to_owned(), cursor.to_owned());
    let is_followed = cursor.is_some_and(|cursor| pages.contains_key(&key(cursor)));
    let Some(next) = result["nextCursor"].as_str() else {
        if is_followed {
            out.held(&rules::PAGINATION_TERMINATES);
        }
        return;
    };
    let items = crate::tool_schema::digest(&result[member]);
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
            return out.broke(&rules::PAGINATION_TERMINATES, Breach::new(ENDLESS, summary));
        }
    }
    let previous = cursor.map(str::to_owned);
    let is_used = pages.get(&key(next)).is_some_and(|earlier| earlier.is_used);
    pages.insert(
        key(next),
        Cursor { previous, scope: result["cacheScope"].clone(), items, is_used },
    );
}

fn judge_cursor(reply: &Reply<'_>, cursor: &str, channel: &mut Channel, out: &mut Verdicts) {
    let method = reply.call.method();
    let Some(issued) = channel.memory.pages.get_mut(&(method.to_owned(), cursor.to_owned())) else {
        if names::is_made_up(cursor) || cursor.to_lowercase().contains("invalid") {
            require_invalid_params(
                reply,
                &rules::PAGINATION_INVALID_CURSOR,
                "a cursor that was never issued",
                out,
            );
        }
        return;
    };
    if !std::mem::replace(&mut issued.is_used, true) && !channel.memory.lists_changed {
        out.require(&rules::PAGINATION_ISSUED_CURSOR, reply.result.is_some(), || {
            Breach::new(
                "refused",
                format!("{method} with the cursor that it had just issued {}", reply.outcome()),
            )
        });
    }
    let scope = reply.result.map(|result| &result["cacheScope"]);
    if let Some(scope) = scope.filter(|scope| scope.is_string() && issued.scope.is_string()) {
        out.require(&rules::CACHE_SCOPE_CONSISTENT, *scope == issued.scope, || {
            Breach::new(
                "differs",
                format!(
                    "one page of {method} is {} and the next {}",
                    quote(&issued.scope),
                    quote(scope)
                ),
            )
        });
    }
}
