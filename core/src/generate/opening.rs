//! How a case begins: the handshake, the inputs of the lifecycle table, and the user's set-up.

use super::case::OPENING;
use super::draft::ScriptDraft;
use super::messages::{ROOTS_CHANGED, notification, remove};
use crate::profile::Profile;
use crate::script::{Action, Step};
use mcp_lockstep_model::lifecycle::Input;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};

/// Versions that no server can support. The first is the canonical one.
pub const UNKNOWN_VERSIONS: [&str; 6] =
    ["1999-01-01", "2099-01-01", "lockstep-garbage", "", "2025-01-01", "1.0"];

const INITIALIZED: &str = "notifications/initialized";

pub fn all_capabilities(revision: Revision) -> Value {
    let mut capabilities = json!({"roots": {}, "sampling": {}});
    if revision >= Revision::V2025_11_25 {
        capabilities["elicitation"] = json!({"form": {}, "url": {}});
    } else if revision >= Revision::V2025_06_18 {
        capabilities["elicitation"] = json!({});
    }
    capabilities
}

/// The newest revision of an era, among those that the run speaks.
pub fn newest(profile: &Profile, modern: bool) -> Option<Revision> {
    let revisions = profile.revisions.iter().copied();
    revisions.filter(|r| r.is_modern() == modern).max()
}

/// Whether the input may be sent. Inputs of an era that the server does not serve are still tried,
/// but not those of an era that the user left out.
pub fn is_allowed(profile: &Profile, input: Input) -> bool {
    let may_speak = |modern| {
        let mut served = profile.facts.offers.keys();
        newest(profile, modern).is_some() || served.all(|r| r.is_modern() != modern)
    };
    match input {
        Input::Delete => profile.transport == Transport::Http,
        Input::Modern | Input::ModernMalformed => {
            profile.transport != Transport::Sse && may_speak(true)
        }
        _ => may_speak(false),
    }
}

impl ScriptDraft<'_> {
    /// Declares every capability that a client can have, unless the user chose which to declare.
    pub fn declare_all_capabilities(&mut self) {
        if self.profile.client_capabilities.is_none() {
            self.capabilities = all_capabilities(self.revision);
        }
    }

    /// Opens a session as an ordinary client does, and adds the user's set-up steps.
    pub fn open(&mut self) {
        self.handshake();
        self.set_up(true);
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let params = json!({
            "protocolVersion": version,
            "capabilities": self.capabilities,
            "clientInfo": self.client_info(),
        });
        self.bare_request("initialize", params)
    }

    pub fn handshake_revision(&self) -> Revision {
        if self.is_modern() {
            newest(self.profile, false).unwrap_or(Revision::LATEST_LEGACY)
        } else {
            self.revision
        }
    }

    /// Adds nothing in the modern era, which has no handshake.
    pub fn handshake(&mut self) {
        if !self.is_modern() {
            self.input(Input::Initialize).tag = OPENING;
            self.input(Input::Initialized).tag = OPENING;
        }
    }

    /// Shows whether an HTTP server still takes new clients.
    pub fn check_liveness_in_new_session(&mut self) {
        self.in_new_session(|draft| {
            draft.handshake();
            draft.check_liveness();
        });
    }

    /// Sends one input of the lifecycle table, and waits for it.
    pub fn input(&mut self, input: Input) -> &mut Step {
        let (tag, message) = match input {
            Input::Delete => return self.send_http("lifecycle.delete", "DELETE"),
            Input::Initialize => {
                let version = self.handshake_revision().as_str();
                ("lifecycle.initialize", self.initialize(version))
            }
            Input::InitializeUnknown => {
                let version = self.variant_of(&UNKNOWN_VERSIONS);
                ("lifecycle.unknown-version", self.initialize(version))
            }
            Input::InitializeMalformed => ("lifecycle.malformed", self.malformed_initialize()),
            Input::Initialized => ("lifecycle.initialized", notification(INITIALIZED, Value::Null)),
            Input::Ping => ("lifecycle.ping", self.bare_request("ping", Value::Null)),
            Input::Request => {
                let method = self.inventory.served_list();
                ("lifecycle.request", self.bare_request(method, Value::Null))
            }
            Input::Notification => {
                ("lifecycle.notification", notification(ROOTS_CHANGED, Value::Null))
            }
            Input::Modern => {
                let list = self.inventory.served_list();
                let method = self.variant_of(&["server/discover", list]);
                ("lifecycle.modern", self.modern_request(method, Value::Null))
            }
            Input::ModernMalformed => ("lifecycle.modern-malformed", self.malformed_modern()),
        };
        self.send_and_wait(tag, message)
    }

    fn malformed_initialize(&mut self) -> Value {
        let mut request = self.initialize(self.handshake_revision().as_str());
        let member = self.variant_of(&["protocolVersion", "capabilities", "clientInfo", ""]);
        match request["params"].get_mut(member) {
            Some(value) if self.choices.one_in(2) => {
                *value = json!(self.choices.one_of([Some(1), None]))
            }
            Some(_) => remove(&mut request["params"], member),
            None => remove(&mut request, "params"),
        }
        request
    }

    fn malformed_modern(&mut self) -> Value {
        let fault = self.variant(2 + UNKNOWN_VERSIONS.len());
        let list = self.inventory.served_list();
        let method = self.choices.one_of([list, "server/discover"]);
        let mut request = self.modern_request(method, Value::Null);
        let meta = &mut request["params"]["_meta"];
        match UNKNOWN_VERSIONS.get(fault) {
            Some(version) => meta[META_VERSION] = json!(version),
            None if fault == UNKNOWN_VERSIONS.len() => remove(meta, META_CAPABILITIES),
            None => remove(meta, META_VERSION),
        }
        request
    }

    /// Adds the user's set-up steps. After an odd opening the server may rightly refuse them, so
    /// then nothing is expected of them.
    pub fn set_up(&mut self, is_opening_plain: bool) {
        for step in &self.profile.setup {
            let mut step = Step { tag: OPENING, ..step.clone() };
            if let Action::Send(message) = &mut step.action {
                if matches!(message["method"].as_str(), Some("initialize" | INITIALIZED)) {
                    continue;
                }
                self.adopt(message);
            }
            if !is_opening_plain {
                (step.expect, step.until) = (None, false);
            }
            self.steps.push(step);
        }
    }

    /// Fits a request that the user wrote to this case's ids and era.
    fn adopt(&mut self, message: &mut Value) {
        if message.get("method").is_none() || message.get("id").is_none() {
            return;
        }
        message["id"] = json!(self.next_serial());
        let is_open = |value: &Value| value.is_object() || value.is_null();
        let params = &message["params"];
        if self.is_modern() && is_open(params) && is_open(&params["_meta"]) {
            self.add_modern_meta(message);
        }
    }
}
