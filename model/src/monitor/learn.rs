//! Learns facts about a server from a trace.

use super::live::Monitor;
use crate::tracker::Call;
use crate::wire::names::{
    self, META_CAPABILITIES, META_SERVER_INFO, META_VERSION, SESSION_HEADER, UNSUPPORTED_VERSION,
};
use crate::wire::{Event, Facts};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::Value;
use std::sync::Arc;

impl Facts {
    /// Adds what a trace shows. A revision whose lists were never asked for gets an offer with
    /// capabilities alone.
    pub fn learn(&mut self, transport: Transport, events: &[Event]) {
        let mut monitor = Monitor::new(transport, Arc::default());
        for event in events {
            monitor.observe(event);
            if let Event::Head { status: 200..300, headers, .. } = event {
                self.sessions |= headers.get(SESSION_HEADER).is_some();
            }
        }
        for call in &monitor.tracker.history.calls {
            let Some(reply) = call.reply() else { continue };
            match call.meta(META_VERSION).and_then(Value::as_str) {
                Some(version) => self.learn_inline(version, call.method(), reply),
                None => self.learn_legacy(call.revision, call.method(), &reply["result"]),
            }
            self.learn_client(call, &reply["result"]);
        }
        self.tidy_lists();
    }

    /// Notes what the client declared in the request that opened a revision.
    fn learn_client(&mut self, call: &Call, result: &Value) {
        let (revision, declared) = match call.method() {
            "initialize" => (
                result["protocolVersion"].as_str().and_then(names::legacy_revision),
                call.params().get("capabilities"),
            ),
            "server/discover" => (Some(Revision::MODERN), call.meta(META_CAPABILITIES)),
            _ => return,
        };
        let offer = revision.and_then(|revision| self.offers.get_mut(&revision));
        if let Some((offer, declared)) = offer.zip(declared.and_then(Value::as_object)) {
            offer.client_capabilities = declared.clone();
        }
    }

    fn learn_legacy(&mut self, revision: Option<Revision>, method: &str, result: &Value) {
        let agreed = result["protocolVersion"].as_str();
        if let Some(agreed) =
            agreed.filter(|_| method == "initialize").and_then(names::legacy_revision)
        {
            self.offers.entry(agreed).or_default().capabilities = result["capabilities"].clone();
            self.server = result.get("serverInfo").cloned().or(self.server.take());
        } else if let Some(offer) = revision.and_then(|revision| self.offers.get_mut(&revision)) {
            self.always_typed |= result.get("resultType").is_some();
            offer.add_page(method, result);
        }
    }

    fn learn_inline(&mut self, version: &str, method: &str, reply: &Value) {
        let (result, error) = (&reply["result"], &reply["error"]);
        let listed = match error["code"].as_i64() {
            Some(UNSUPPORTED_VERSION) => &error["data"]["supported"],
            _ => &result["supportedVersions"],
        };
        let listed = listed.as_array().into_iter().flatten().filter_map(Value::as_str);
        self.advertised.extend(listed.map(str::to_owned));
        if !error.is_null() {
            self.refused_inline.extend(names::legacy_revision(version));
        }
        // A handshake server may serve the request too, but not with these members.
        let discovered = result.get("supportedVersions").is_some();
        let typed = result.get("resultType").is_some() && result.get("ttlMs").is_some();
        if version != Revision::MODERN.as_str() || !(discovered || typed || self.is_modern()) {
            return;
        }
        self.omits_result_type |= result.is_object() && result.get("resultType").is_none();
        let offer = self.offers.entry(Revision::MODERN).or_default();
        offer.add_page(method, result);
        if discovered {
            offer.capabilities = result["capabilities"].clone();
        }
        if self.server.is_none() {
            self.server = result["_meta"].get(META_SERVER_INFO).cloned();
        }
    }
}
