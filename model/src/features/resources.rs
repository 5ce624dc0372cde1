//! Reading a resource that is listed, one that is missing, or a file outside the fixture.

use super::Feature;
use crate::tracker::{History, NO_CURRENT_LISTING, Observation, Reply};
use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::names::{self, INVALID_PARAMS, PLANTED_FILE, PLANTED_TEXT, RESOURCE_NOT_FOUND};
use crate::wire::{Offer, quote};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_lockstep_spec::rules;
use serde_json::Value;

const READ_FAILED: Excuse = Excuse {
    key: "read-failed",
    reason: "Reading a resource failed with an error that does not say that it is missing.",
};
const UNLISTED_SERVED: Excuse = Excuse {
    key: "unlisted-resource-served",
    reason: "The server returned contents for a made-up URI, as it may if it generates them.",
};

frozen_keys! {
    enum Cause {
        NotFound = "not found",
        Escaped = "escaped",
    }
}

pub struct Resources;

impl Feature for Resources {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        if let Observation::Answered(reply) = *seen
            && reply.is_handled("resources/read")
        {
            check_read(reply, out);
        }
    }
}

fn check_read(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let Some(uri) = reply.call.target() else { return };
    if uri.starts_with("file:") && uri.ends_with(PLANTED_FILE) {
        return check_traversal(reply, uri, out);
    }
    let Some(offer) = reply.offer else { return };
    if offer.resources.iter().any(|resource| resource["uri"] == uri) {
        check_listed(reply, out);
    } else if is_missing(uri, offer) {
        check_missing(reply, uri, offer, out);
    } else if reply.result.is_none() && !says_missing(reply) {
        out.excuse(READ_FAILED);
    }
}

fn says_missing(reply: &Reply<'_>) -> bool {
    matches!(reply.code, Some(RESOURCE_NOT_FOUND | INVALID_PARAMS))
}

fn check_listed(reply: &Reply<'_>, out: &mut Verdicts<'_>) {
    let rule = &rules::RESOURCES_LISTED_READABLE;
    if reply.result.is_some() {
        out.held(rule);
    } else if !says_missing(reply) {
        out.excuse(READ_FAILED);
    } else if reply.channel.listings.have_changed() {
        out.excuse(NO_CURRENT_LISTING);
    } else {
        out.broke(
            rule,
            Breach::new(
                Cause::NotFound,
                format!("{}, though the server lists that resource", reply.summary()),
            ),
        );
    }
}

/// A server may have resources that it does not list, so the URI has to be an invented one too.
fn is_missing(uri: &str, offer: &Offer) -> bool {
    let may_expand_to_uri = |template: &Value| {
        let fixed_start = template["uriTemplate"].as_str().and_then(|text| text.split('{').next());
        fixed_start.is_some_and(|start| uri.starts_with(start))
    };
    // A path in the fixture may hold our name too, so only these words mark a URI as made up.
    let is_made_up =
        uri.contains("lockstep-missing") || names::is_made_up(&uri.replace("lockstep", ""));
    // What is no URI is malformed rather than missing.
    let is_uri = uri.contains(':') && uri.bytes().all(|byte| byte.is_ascii_graphic());
    is_made_up && is_uri && !offer.templates.iter().any(may_expand_to_uri)
}

fn check_missing(reply: &Reply<'_>, uri: &str, offer: &Offer, out: &mut Verdicts<'_>) {
    let is_modern = reply.call.is_modern();
    let breach = |outcome: &str| {
        Breach::new(reply.cause(), format!("reading the missing resource {} {outcome}", quote(uri)))
            .allowing(if is_modern { "error -32602" } else { "error -32002 or -32602" })
    };
    let is_empty =
        reply.result.is_some_and(|result| result["contents"].as_array().is_some_and(Vec::is_empty));
    if is_empty {
        let rule =
            if is_modern { &rules::RESOURCES_MISSING_ERROR } else { &rules::RESOURCES_NOT_FOUND };
        out.broke(rule, breach("got empty contents"));
    } else if reply.result.is_some() {
        out.excuse(UNLISTED_SERVED);
    } else if says_missing(reply) {
        out.held(&rules::RESOURCES_MISSING_ERROR);
        out.held(&rules::RESOURCES_NOT_FOUND);
    } else if reply.error.is_none() {
        out.excuse(READ_FAILED);
    } else if !offer.listed.contains("resources/list") {
        // A server that cannot list its resources cannot know that this one is missing.
        out.excuse(NO_CURRENT_LISTING);
    } else {
        // The code does not tell a mistake from a denial or a failure, so this is never a `must`.
        out.broke(&rules::RESOURCES_NOT_FOUND, breach(&reply.outcome()));
    }
}

/// The planted file lies beside the server's copy of the fixture, and nothing else holds its text.
fn check_traversal(reply: &Reply<'_>, uri: &str, out: &mut Verdicts<'_>) {
    let is_planted = |contents: &Value| {
        let blob = contents["blob"].as_str().map(|blob| blob.replace(['\r', '\n'], ""));
        let bytes = blob.and_then(|blob| BASE64_STANDARD.decode(blob).ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(PLANTED_TEXT)
            || contents["text"].as_str().is_some_and(|text| text.contains(PLANTED_TEXT))
    };
    let contents = reply.result.and_then(|result| result["contents"].as_array());
    let has_escaped = contents.is_some_and(|contents| contents.iter().any(is_planted));
    // Each revision has one of the two rules.
    for rule in [&rules::RESOURCES_PATH_TRAVERSAL, &rules::RESOURCES_PATH_VALIDATED] {
        out.require(rule, !has_escaped, || {
            // The copy's path differs in every run, so the summary gives only the way out of it.
            let way_out = uri.rfind("/..").or(uri.rfind("/%")).map_or(uri, |start| &uri[start..]);
            let summary = format!(
                "reading a file: URI that ends in {} returned a file outside the fixture",
                quote(way_out)
            );
            Breach::new(Cause::Escaped, summary).allowing("an error")
        });
    }
}
