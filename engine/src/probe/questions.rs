//! What the probe sends: the plainest opening of a revision, then a request for each list.

use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub const LISTS: [&str; 4] =
    ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];

/// Above the ids that a set-up script is likely to use.
const FIRST_ID: usize = 101;

/// The script, and how many of its steps come before the lists.
pub fn script(client: &Profile, revision: Revision, lists: &[&str]) -> (Script, usize) {
    let mut asker = Asker {
        info: (client.client_info.clone()).unwrap_or_else(|| json!({"name": "c", "version": "1"})),
        capabilities: (client.client_capabilities.clone()).unwrap_or_else(|| json!({})),
        steps: Vec::new(),
    };
    let inline = revision.is_modern().then_some(revision);
    if inline.is_some() {
        asker.request("server/discover", inline);
    } else {
        asker.handshake(revision);
        asker.steps.extend_from_slice(&client.setup);
    }
    let opening = asker.steps.len();
    for method in lists {
        asker.request(method, inline).follow = true;
    }
    if inline.is_some() {
        // A server may advertise a handshake revision that it serves only through `_meta`.
        for legacy in Revision::ALL.into_iter().filter(|it| !it.is_modern()) {
            asker.request("tools/list", Some(legacy)).wait = false;
        }
    }
    (Script::of(asker.steps), opening)
}

pub fn is_declared(list: &str, capabilities: &Value) -> bool {
    let feature = list.split('/').next().unwrap_or_default();
    capabilities.get(feature).is_some()
}

struct Asker {
    info: Value,
    capabilities: Value,
    steps: Vec<Step>,
}

impl Asker {
    fn handshake(&mut self, revision: Revision) {
        let params = json!({
            "protocolVersion": revision,
            "capabilities": self.capabilities,
            "clientInfo": self.info,
        });
        self.push("initialize", params);
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.steps.push(Step::send(initialized));
    }

    /// `inline` is the revision to name in the request's own `_meta`.
    fn request(&mut self, method: &str, inline: Option<Revision>) -> &mut Step {
        let params = inline.map_or(json!({}), |revision| {
            json!({"_meta": {
                META_VERSION: revision,
                "io.modelcontextprotocol/clientInfo": self.info,
                META_CAPABILITIES: self.capabilities,
            }})
        });
        self.push(method, params)
    }

    fn push(&mut self, method: &str, params: Value) -> &mut Step {
        let id = FIRST_ID + self.steps.len();
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.steps.push_mut(Step::send(request))
    }
}
