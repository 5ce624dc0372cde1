//! Resources, their template, and the legacy subscriptions to them.

use super::call::{Call, Output};
use super::pagination::page;
use super::session::Session;
use super::wire::{self, INTERNAL_ERROR, RESOURCE_NOT_FOUND, RpcError};
use serde_json::{Value, json};

pub const README: &str = "specimen://files/readme";
const LOGO: &str = "specimen://files/logo";
const CHANGES: &str = "specimen://files/changes";
pub const NOTE_TEMPLATE: &str = "specimen://notes/{name}";
pub const NOTES: [&str; 3] = ["monday", "tuesday", "wednesday"];
/// The eight bytes that open a PNG file.
pub const PNG: &str = "iVBORw0KGgo=";

const PAGE_SIZE: usize = 2;

pub fn exists(uri: &str) -> bool {
    let note = uri.strip_prefix("specimen://notes/");
    [README, LOGO, CHANGES].contains(&uri) || note.is_some_and(|name| NOTES.contains(&name))
}

fn changes_uri(call: &Call) -> &'static str {
    match call.fault("resources.uri") {
        true => "recent changes",
        false => CHANGES,
    }
}

pub fn list(call: &Call) -> Result<Value, RpcError> {
    let listed = [
        json!({"uri": README, "name": "readme", "mimeType": "text/plain"}),
        json!({"uri": LOGO, "name": "logo", "mimeType": "image/png"}),
        json!({"uri": changes_uri(call), "name": "changes"}),
    ];
    page(call, "resources", &listed, PAGE_SIZE)
}

pub fn templates(call: &Call) -> Result<Value, RpcError> {
    let note = json!({"uriTemplate": NOTE_TEMPLATE, "name": "note"});
    page(call, "resourceTemplates", &[note], PAGE_SIZE)
}

pub fn read(call: &Call) -> Result<Value, RpcError> {
    let uri = call.text("/uri")?;
    if let Some(text) = read_outside(call, uri) {
        return Ok(json!({"contents": [{"uri": uri, "text": text}]}));
    }
    let found = exists(uri) || uri == changes_uri(call);
    if !found && call.is_modern() && call.fault("resources.missing-error") {
        return Ok(json!({"contents": []}));
    }
    if !found || uri == README && call.fault("resources.listed-readable") {
        return Err(not_found(call, uri));
    }
    if uri == LOGO && call.fault("server.bounded-output") {
        call.send(Output::EndlessLine);
    }
    let contents = match uri {
        LOGO => json!({"uri": uri, "mimeType": "image/png", "blob": PNG}),

        _ => json!({"uri": uri, "mimeType": "text/plain", "text": "A few words."}),
    };
    Ok(json!({"contents": [contents]}))
}

/// The fault of a server that opens whatever path it is given. So that it does no harm, it opens
/// only the file that a run plants beside the fixture.
fn read_outside(call: &Call, uri: &str) -> Option<String> {
    let fault =
        if call.is_modern() { "resources.path-traversal" } else { "resources.path-validated" };
    let path = uri.strip_prefix("file://").filter(|_| call.fault(fault))?;
    path.ends_with("/../lockstep-outside-the-fixture.txt")
        .then(|| std::fs::read_to_string(path).ok())?
}

fn not_found(call: &Call, uri: &str) -> RpcError {
    let mut refusal = RpcError::invalid("resource not found").with(json!({"uri": uri}));
    if !call.is_modern() {
        refusal.code = match call.fault_in("resources/read", "resources.not-found") {
            true => INTERNAL_ERROR,
            false => RESOURCE_NOT_FOUND,
        };
    }
    refusal
}

impl Session {
    pub fn subscribe(&mut self, call: &Call) -> Result<Value, RpcError> {
        let uri = call.text("/uri")?;
        if !exists(uri) {
            return Err(not_found(call, uri));
        }
        self.subscribed.insert(uri.to_owned());
        Ok(json!({}))
    }

    pub fn unsubscribe(&mut self, call: &Call) -> Result<Value, RpcError> {
        self.subscribed.remove(call.text("/uri")?);
        Ok(json!({}))
    }

    /// A resource changes whenever it is subscribed to or read, so that the client has
    /// notifications to check.
    pub fn report_update(&self, call: &Call) {
        let Ok(uri) = call.text("/uri") else { return };
        let wanted = self.subscribed.contains(uri) || call.fault("resources.unsubscribed-update");
        if wanted && !call.is_modern() {
            let params = json!({"uri": uri});
            self.push(wire::notification("notifications/resources/updated", params));
        }
    }
}
