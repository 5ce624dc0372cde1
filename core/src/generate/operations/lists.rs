//! Lists and their pages.

use super::operation::Operation;
use crate::generate::draft::ScriptDraft;
use crate::generate::inventory::{LISTS, List};
use crate::script::Step;
use serde_json::{Value, json};

pub const OPERATIONS: &[Operation] = &[
    Operation::legal(60, plain),
    Operation::legal(12, all_pages).when(has_lists).in_every_revision(),
    Operation::legal(12, first_page).when(has_lists),
    Operation::legal(4, issued_cursor).when(has_lists),
    Operation::legal(4, bad_cursor).when(has_lists),
    Operation::legal(2, odd_cursor).when(has_lists).search_only(),
    Operation::illegal(2, undeclared).when(|draft| !lists(draft, false).is_empty()),
];

/// Keeps the replies to one case within bounds, however much the server lists.
const MAX_ITEMS_LISTED: usize = 2000;

/// The lists whose capability the server declares, or else all the others.
fn lists(draft: &ScriptDraft<'_>, declared: bool) -> Vec<List> {
    let lists = LISTS.into_iter();
    lists.filter(|list| draft.inventory.declares(list.capability) == declared).collect()
}

fn has_lists(draft: &ScriptDraft<'_>) -> bool {
    !lists(draft, true).is_empty()
}

/// Fetches every page of each list, so that the model can compare them with the next time that this
/// is done. Only 2026-07-28 forbids the requests in between to change the lists.
pub fn list_everything(draft: &mut ScriptDraft<'_>) {
    let Some(offer) = draft.inventory.offer.filter(|_| draft.is_modern()) else {
        return;
    };
    for method in ["tools/list", "prompts/list", "resources/list"] {
        if offer.listed.contains(method)
            && draft.inventory.declares(method.trim_end_matches("/list"))
        {
            let step = draft.send_request(method, method, Value::Null);
            (step.follow, step.wait) = (true, true);
        }
    }
}

/// Sends nothing once the case has listed enough. The tag is the method, so that one list can be
/// muted without the others.
fn ask<'c>(draft: &'c mut ScriptDraft<'_>, list: List, params: Value) -> Option<&'c mut Step> {
    let length = draft.inventory.offer.map_or(0, list.length);
    if length > 0 && draft.items_listed > MAX_ITEMS_LISTED {
        return None;
    }
    draft.items_listed += length;
    Some(draft.send_request(list.method, list.method, params))
}

fn plain(draft: &mut ScriptDraft<'_>) {
    let request = draft.plain_request();
    draft.send("plain", request);
}

fn undeclared(draft: &mut ScriptDraft<'_>) {
    let list = draft.variant_of(&lists(draft, false));
    draft.send_request("list.undeclared", list.method, Value::Null);
}

fn first_page(draft: &mut ScriptDraft<'_>) {
    let list = draft.variant_of(&lists(draft, true));
    ask(draft, list, json!({}));
}

fn all_pages(draft: &mut ScriptDraft<'_>) {
    let list = draft.variant_of(&lists(draft, true));
    if let Some(step) = ask(draft, list, Value::Null) {
        (step.follow, step.wait) = (true, true);
    }
}

/// Uses a cursor twice: a client may fetch a page again.
fn issued_cursor(draft: &mut ScriptDraft<'_>) {
    let list = draft.variant_of(&lists(draft, true));
    let Some(step) = ask(draft, list, Value::Null) else {
        return;
    };
    step.wait = true;
    let cursor = json!({"$from": draft.label_last_step(), "pointer": "/result/nextCursor"});
    for _ in 0..2 {
        draft.send_request("cursor.issued", list.method, json!({"cursor": cursor}));
    }
}

fn bad_cursor(draft: &mut ScriptDraft<'_>) {
    with_cursor(draft, "cursor.bad", "lockstep-bad-cursor");
}

/// Cursors that a server may take for an offset, or for none.
fn odd_cursor(draft: &mut ScriptDraft<'_>) {
    let cursor = draft.choices.one_of(["", "0", "-1", "999999", "\u{1f980}", "e30="]);
    with_cursor(draft, "cursor.odd", cursor);
}

fn with_cursor(draft: &mut ScriptDraft<'_>, tag: &'static str, cursor: &str) {
    let list = draft.variant_of(&lists(draft, true));
    if let Some(step) = ask(draft, list, json!({"cursor": cursor})) {
        step.tag = tag;
    }
}
