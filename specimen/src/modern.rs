//! What 2026-07-28 adds: per-request `_meta`, discovery and subscriptions.

use super::call::{Call, Outcome};
use super::lifecycle::capabilities;
use super::logging;
use super::meta::{CAPABILITIES, LOG_LEVEL, SUBSCRIPTION, VERSION};
use super::session::{Phase, Session};
use super::tasks;
use super::wire::{INVALID_REQUEST, Request, RpcError, UNSUPPORTED_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::{Map, Value, json};

const LIST_FILTERS: [(&str, &str); 3] = [
    ("toolsListChanged", "notifications/tools/list_changed"),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    ("resourcesListChanged", "notifications/resources/list_changed"),
];

/// Whether a server of both eras takes the request as a modern one.
pub fn has_modern_meta(request: &Request) -> bool {
    let carries = |key| request.params["_meta"].get(key).is_some();
    request.method != "initialize" && (carries(VERSION) || carries(CAPABILITIES))
}

impl Session {
    pub fn admit_modern(&mut self, call: &Call) -> Result<(), RpcError> {
        if call.method == "initialize" {
            return Err(no_handshake(call));
        }
        let one_era = call.config.style("one-era");
        if one_era && self.revision.is_some() {
            return Err(RpcError::new(INVALID_REQUEST, "a handshake chose the era"));
        }
        self.check_meta(call)?;
        if one_era {
            self.phase = Phase::ModernOnly;
        }
        self.last_meta = Some(call.params["_meta"].clone());
        Ok(())
    }

    fn check_meta(&self, call: &Call) -> Result<(), RpcError> {
        let meta = &call.params["_meta"];
        let lax =
            |always, later| call.fault(always) || call.fault(later) && self.last_meta.is_some();
        let missing = |key| RpcError::invalid(format!("_meta lacks {key}"));
        let version = meta[VERSION].as_str().ok_or_else(|| missing(VERSION))?;
        if !meta[CAPABILITIES].is_object() && !lax("meta.required", "meta.required:remembered") {
            return Err(missing(CAPABILITIES));
        }
        if version != Revision::MODERN.as_str()
            && !lax("version.unsupported-error", "version.unsupported-error:remembered")
        {
            return Err(unsupported(version));
        }
        match meta.get(LOG_LEVEL) {
            Some(level) => logging::severity(call, level).map(drop),
            None => Ok(()),
        }
    }
}

fn unsupported(version: &str) -> RpcError {
    RpcError::new(UNSUPPORTED_VERSION, "unsupported protocol version")
        .with(json!({"supported": [Revision::MODERN], "requested": version}))
}

fn no_handshake(call: &Call) -> RpcError {
    match call.fault("version.named-on-initialize") {
        true => RpcError::invalid("there is no handshake"),
        false => RpcError::invalid(format!("only {} is served", Revision::MODERN)),
    }
}

pub fn discover(call: &Call) -> Value {
    let versions: Vec<_> = call.config.revisions().collect();
    let listed = match call.config.style("lists-modern-alone") {
        true => &[Revision::MODERN],
        false => &versions[..],
    };
    json!({"supportedVersions": listed, "capabilities": capabilities(&call.config, Revision::MODERN)})
}

/// Opens a subscription. Everything that it watches changes once straight away, so that the client
/// has notifications to check.
pub fn listen(call: &Call) -> Outcome {
    let asked = &call.params["notifications"];
    if !asked.is_object() {
        return Err(call.malformed("/notifications", "an object"));
    }
    if asked.get("taskIds").is_some() && call.config.style("tasks") {
        tasks::require_extension(call)?;
    }
    let (agreed, mut changes) = match call.config.style("no-capabilities") {
        true => Default::default(),
        false => accept_filter(asked),
    };
    if call.fault("subscriptions.filter") && !agreed.contains_key("toolsListChanged") {
        changes.push(("notifications/tools/list_changed", String::new()));
    }
    let tagged =
        |members: &str, id: &str| format!(r#"{{{members}"_meta":{{"{SUBSCRIPTION}":{id}}}}}"#);
    if !call.fault("subscriptions.acknowledged") {
        let members = format!(r#""notifications":{},"#, Value::Object(agreed));
        call.notify("notifications/subscriptions/acknowledged", tagged(&members, &call.id.0));
    }
    let wrong_id = call.fault("subscriptions.id");
    for (method, members) in changes {
        let id = if wrong_id { r#""stream""# } else { &call.id.0 };
        call.notify(method, tagged(&members, id));
    }
    if call.fault("subscriptions.graceful-end") {
        call.abandon();
    }
    Ok(None)
}

/// Returns the part of the filter that the server accepts, and a notification for each accepted
/// item: its method, and the JSON text of its params other than `_meta`.
fn accept_filter(asked: &Value) -> (Map<String, Value>, Vec<(&'static str, String)>) {
    let mut agreed = Map::new();
    let mut changes = Vec::new();
    for (filter, method) in LIST_FILTERS {
        if asked[filter] == true {
            agreed.insert(filter.into(), json!(true));
            changes.push((method, String::new()));
        }
    }
    if let Some(uris) = asked["resourceSubscriptions"].as_array() {
        let exists = |uri: &&Value| uri.as_str().is_some_and(super::resources::exists);
        let uris: Vec<_> = uris.iter().filter(exists).collect();
        let update = |uri| ("notifications/resources/updated", format!(r#""uri":{uri},"#));
        changes.extend(uris.iter().map(update));
        agreed.insert("resourceSubscriptions".into(), json!(uris));
    }
    (agreed, changes)
}
