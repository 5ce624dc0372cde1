//! The handshake of the four legacy revisions, and what is refused around it.

use super::Config;
use super::call::Call;
use super::meta::server_info;
use super::session::{Phase, Session};
use super::tasks;
use super::wire::{INVALID_PARAMS, INVALID_REQUEST, RpcError};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

impl Session {
    pub fn admit_legacy(&mut self, call: &Call) -> Result<(), RpcError> {
        let refuse = |code, message| {
            let code = if call.config.style("code-zero") { 0 } else { code };
            Err(RpcError::new(code, message))
        };
        match (call.method.as_str(), self.phase) {
            ("initialize", Phase::New) => Ok(()),
            ("initialize", _) if call.fault("lifecycle.init-once") => Ok(()),
            ("initialize", _) => {
                self.store_closed |= call.fault("lifecycle.state-kept");
                refuse(INVALID_REQUEST, "already initialized")
            }
            ("ping", Phase::New) if !call.fault("lifecycle.early-ping") => Ok(()),
            (_, Phase::New) if call.fault("lifecycle.pre-handshake-refusal") => Ok(()),
            // The code also suits a modern client that left out its `_meta`.
            (_, Phase::New) => refuse(INVALID_PARAMS, "initialize must come first"),
            _ => Ok(()),
        }
    }

    pub fn initialize(&mut self, call: &Call) -> Result<Value, RpcError> {
        if call.fault("lifecycle.handshake-served") && self.history.served("ping") > 0 {
            return Err(RpcError::new(INVALID_REQUEST, "initialize must be the first request"));
        }

        let asked = call.text("/protocolVersion")?;
        call.text("/clientInfo/name")?;
        call.text("/clientInfo/version")?;
        if !call.params["capabilities"].is_object() {
            return Err(call.malformed("/capabilities", "an object"));
        }
        let revision = negotiate(&self.config, asked)?;
        let echo = call.fault("lifecycle.version-negotiation") && Revision::parse(asked).is_none();
        self.revision = Some(revision);
        self.client_capabilities = call.params["capabilities"].clone();
        if self.phase == Phase::New {
            self.phase = Phase::Initializing;
        }
        Ok(json!({
            "protocolVersion": if echo { asked } else { revision.as_str() },
            "capabilities": capabilities(&self.config, revision),
            "serverInfo": server_info(),
        }))
    }

    pub fn after_initialize(&mut self) {
        let has_roots = self.client_capabilities["roots"].is_object();
        if has_roots && self.config.fault("lifecycle.early-server-request") {
            let request = self.client_requests.request("roots/list", json!({}), None);
            self.push(request);
        }
    }

    pub fn initialized(&mut self) {
        if self.phase != Phase::Initializing {
            return;
        }
        self.phase = Phase::Ready;
        if self.config.style("pings-client") {
            let request = self.client_requests.request("ping", json!({}), None);
            self.push(request);
        }
    }
}

fn negotiate(config: &Config, asked: &str) -> Result<Revision, RpcError> {
    let dropped = |r| r == Revision::V2025_06_18 && config.fault("discover.versions-work");
    let served = || config.revisions().filter(|&r| !r.is_modern() && !dropped(r));
    let counter_offer = if config.style("error-for-unknown-version") {
        None
    } else if config.fault("lifecycle.latest-version") {
        served().next()
    } else {
        served().last()
    };
    let same = served().find(|revision| revision.as_str() == asked);
    same.or(counter_offer).ok_or_else(|| {
        let supported: Vec<_> = served().collect();
        RpcError::invalid("unsupported protocol version")
            .with(json!({"supported": supported, "requested": asked}))
    })
}

pub fn capabilities(config: &Config, revision: Revision) -> Value {
    let hidden = |name| match name {
        "prompts" if config.fault("capability.undeclared") => true,
        "logging" if config.fault("logging.capability") => true,
        "resources" if config.fault("tools.embedded-capability") => true,
        _ => config.style("no-capabilities"),
    };
    let all = [
        ("tools", json!({"listChanged": true})),
        ("resources", json!({"subscribe": true, "listChanged": true})),
        ("prompts", json!({"listChanged": true})),
        ("completions", json!({})),
        ("logging", json!({})),
    ];
    let all = all.into_iter().chain(tasks::capability(config, revision));
    all.filter(|(name, _)| !hidden(name)).collect()
}
