//! Lists and their pages.

use super::Move;
use crate::generate::case::Case;
use crate::script::Step;
use mcp_lockstep_model::Offer;
use serde_json::{Value, json};

pub const MOVES: &[Move] = &[
    Move::legal(60, plain),
    Move::legal(12, all_pages).when(has_lists).everywhere(),
    Move::legal(12, first_page).when(has_lists),
    Move::legal(4, issued_cursor).when(has_lists),
    Move::legal(4, bad_cursor).when(has_lists),
    Move::legal(2, odd_cursor).when(has_lists).untoured(),
    Move::illegal(2, undeclared).when(|case| !lists(case, false).is_empty()),
];

/// Keeps the replies to one case within bounds, however much the server lists.
const MAX_ITEMS_LISTED: usize = 2000;

#[derive(Clone, Copy)]
struct List {
    method: &'static str,
    capability: &'static str,
    length: fn(&Offer) -> usize,
}

const LISTS: [List; 4] = [
    List { method: "tools/list", capability: "tools", length: |offer| offer.tools.len() },
    List { method: "prompts/list", capability: "prompts", length: |offer| offer.prompts.len() },
    List {
        method: "resources/list",
        capability: "resources",
        length: |offer| offer.resources.len(),
    },
    List {
        method: "resources/templates/list",
        capability: "resources",
        length: |offer| offer.templates.len(),
    },
];

/// Those whose capability the server declares, or those whose it does not.
fn lists(case: &Case<'_>, declared: bool) -> Vec<List> {
    let lists = LISTS.into_iter();
    lists.filter(|list| case.stock.declares(list.capability) == declared).collect()
}

fn has_lists(case: &Case<'_>) -> bool {
    !lists(case, true).is_empty()
}

/// A list that the server declares, if it declares any.
pub fn served_method(case: &Case<'_>) -> &'static str {
    lists(case, true).first().unwrap_or(&LISTS[0]).method
}

/// Asks for that list and waits, to show that the session serves, or that it does not.
pub fn witness(case: &mut Case<'_>) {
    let request = case.request(served_method(case), Value::Null);
    case.send_and_wait("list.witness", request);
}

/// Follows each list to its end, for the model to compare with the next time that this is done.
/// Only 2026-07-28 wants the requests in between to change nothing.
pub fn take_stock(case: &mut Case<'_>) {
    let Some(offer) = case.stock.offer.filter(|_| case.is_modern()) else {
        return;
    };
    for method in ["tools/list", "prompts/list", "resources/list"] {
        if offer.listed.contains(method) && case.stock.declares(method.trim_end_matches("/list")) {
            let step = case.ask(method, method, Value::Null);
            (step.follow, step.wait) = (true, true);
        }
    }
}

/// Asks nothing once the case has listed enough. Each list has its own tag.
fn ask<'c>(case: &'c mut Case<'_>, list: List, params: Value) -> Option<&'c mut Step> {
    let length = case.stock.offer.map_or(0, list.length);
    if length > 0 && case.items_listed > MAX_ITEMS_LISTED {
        return None;
    }
    case.items_listed += length;
    Some(case.ask(list.method, list.method, params))
}

fn plain(case: &mut Case<'_>) {
    let request = case.plain_request();
    case.send("plain", request);
}

fn undeclared(case: &mut Case<'_>) {
    let list = case.vary(&lists(case, false));
    case.ask("list.undeclared", list.method, Value::Null);
}

fn first_page(case: &mut Case<'_>) {
    let list = case.vary(&lists(case, true));
    ask(case, list, json!({}));
}

fn all_pages(case: &mut Case<'_>) {
    let list = case.vary(&lists(case, true));
    if let Some(step) = ask(case, list, Value::Null) {
        (step.follow, step.wait) = (true, true);
    }
}

/// Uses a cursor twice: a client may fetch a page again.
fn issued_cursor(case: &mut Case<'_>) {
    let list = case.vary(&lists(case, true));
    let Some(step) = ask(case, list, Value::Null) else {
        return;
    };
    step.wait = true;
    let cursor = json!({"$from": case.label(), "pointer": "/result/nextCursor"});
    for _ in 0..2 {
        case.ask("cursor.issued", list.method, json!({"cursor": cursor}));
    }
}

fn bad_cursor(case: &mut Case<'_>) {
    with_cursor(case, "cursor.bad", "lockstep-bad-cursor");
}

/// Cursors that a server may take for an offset, or for none.
fn odd_cursor(case: &mut Case<'_>) {
    let cursor = case.dice.of(["", "0", "-1", "999999", "\u{1f980}", "e30="]);
    with_cursor(case, "cursor.odd", cursor);
}

fn with_cursor(case: &mut Case<'_>, tag: &'static str, cursor: &str) {
    let list = case.vary(&lists(case, true));
    if let Some(step) = ask(case, list, json!({"cursor": cursor})) {
        step.tag = tag;
    }
}
