//! A script under construction, and the well-formed messages that operations start from.

use super::case::LIVENESS;
use super::choices::Choices;
use super::inventory::Inventory;
use super::messages::with_params;
use crate::profile::Profile;
use crate::script::{Action, Script, Step};
use mcp_lockstep_model::names::{META_CAPABILITIES, META_CLIENT_INFO, META_VERSION};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub struct ScriptDraft<'a> {
    pub choices: Choices,
    pub profile: &'a Profile,
    pub inventory: Inventory<'a>,
    pub steps: Vec<Step>,
    /// The revision that new steps speak.
    pub revision: Revision,
    /// The capabilities that the client declares.
    pub capabilities: Value,
    /// The HTTP session that new steps belong to.
    pub session: Option<String>,
    /// Whether each new step waits for its reply, instead of being pipelined.
    pub waits: bool,
    /// The last number given to an id, a label or a session.
    serial: u64,
    /// The ids, tokens and other things that a script may use only once.
    used: BTreeSet<String>,
    /// About how many items the lists asked for so far will bring.
    pub items_listed: usize,
    /// Set by the tour, to decide what the next call of [`Self::variant`] returns.
    pub forced_variant: Option<usize>,
    /// How many variants there were when one was last forced.
    pub variant_count: usize,
}

impl<'a> ScriptDraft<'a> {
    pub fn new(profile: &'a Profile, revision: Revision) -> Self {
        let configured = profile.client_capabilities.clone();
        Self {
            inventory: Inventory::new(profile, revision, &mut Choices::simplest()),
            choices: Choices::simplest(),
            profile,
            steps: Vec::new(),
            revision,
            capabilities: configured.unwrap_or_else(|| json!({})),
            session: None,
            waits: true,
            serial: 0,
            used: BTreeSet::new(),
            items_listed: 0,
            forced_variant: None,
            variant_count: 0,
        }
    }

    pub fn finish(self) -> Script {
        Script::of(self.steps)
    }

    pub fn is_modern(&self) -> bool {
        self.revision.is_modern()
    }

    pub fn is_stdio(&self) -> bool {
        self.profile.transport == Transport::Stdio
    }

    pub fn is_streamable(&self) -> bool {
        self.profile.transport == Transport::Http
    }

    /// An operation's main choice: the search draws it, and the tour takes each in turn.
    pub fn variant(&mut self, count: usize) -> usize {
        let Some(variant) = self.forced_variant.take() else {
            return self.choices.below(count);
        };
        self.variant_count = count;
        variant
    }

    pub fn variant_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.variant(options.len())]
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn is_first_use(&mut self, thing: &str) -> bool {
        self.used.insert(thing.to_owned())
    }

    pub fn fresh_name(&mut self) -> String {
        format!("s{}", self.next_serial())
    }

    pub fn client_info(&self) -> Value {
        let configured = self.profile.client_info.clone();
        configured.unwrap_or_else(|| json!({"name": "c", "version": "1"}))
    }

    /// A request without per-request `_meta`. Null params are left out.
    pub fn bare_request(&mut self, method: &str, params: Value) -> Value {
        with_params(json!({"jsonrpc": "2.0", "id": self.next_serial(), "method": method}), params)
    }

    pub fn modern_request(&mut self, method: &str, params: Value) -> Value {
        let mut request = self.bare_request(method, params);
        self.add_modern_meta(&mut request);
        request
    }

    /// A request as the case's revision writes it.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        if self.is_modern() {
            self.modern_request(method, params)
        } else {
            self.bare_request(method, params)
        }
    }

    /// `params` and `_meta` must each be an object, or absent.
    pub fn add_modern_meta(&self, request: &mut Value) {
        let meta = &mut request["params"]["_meta"];
        meta[META_VERSION] = json!(Revision::MODERN);
        meta[META_CAPABILITIES] = self.capabilities.clone();
        if let Some(client) = &self.profile.client_info {
            meta[META_CLIENT_INFO] = client.clone();
        }
    }

    /// The request that every server of the revision answers.
    pub fn plain_request(&mut self) -> Value {
        let method = if self.is_modern() { "server/discover" } else { "ping" };
        self.request(method, Value::Null)
    }

    pub fn push(&mut self, tag: &'static str, action: Action) -> &mut Step {
        let (wait, session) = (self.waits, self.session.clone());
        let index = self.steps.len();
        self.steps.push(Step { tag, wait, session, ..Step::new(action) });
        &mut self.steps[index]
    }

    pub fn send(&mut self, tag: &'static str, message: Value) -> &mut Step {
        self.push(tag, Action::Send(message))
    }

    /// Waits even when other steps are pipelined, for a step whose effect later ones rely on.
    pub fn send_and_wait(&mut self, tag: &'static str, message: Value) -> &mut Step {
        let step = self.send(tag, message);
        step.wait = true;
        step
    }

    /// Sends a request for a tool, a prompt or a resource. If it is modern and waited for, the
    /// runner also answers the rounds of input that the server asks for.
    pub fn send_with_rounds(&mut self, tag: &'static str, request: Value) -> &mut Step {
        let is_modern = self.is_modern();
        let step = self.send(tag, request);
        step.follow = is_modern && step.wait;
        step
    }

    pub fn send_raw(&mut self, tag: &'static str, bytes: impl Into<Vec<u8>>) -> &mut Step {
        self.push(tag, Action::Raw(bytes.into()))
    }

    pub fn send_request(&mut self, tag: &'static str, method: &str, params: Value) -> &mut Step {
        let request = self.request(method, params);
        self.send(tag, request)
    }

    pub fn send_http(&mut self, tag: &'static str, method: &str) -> &mut Step {
        let method = method.to_owned();
        let step = self.push(tag, Action::Http { method, url: None });
        step.wait = true;
        step
    }

    /// Returns the label, by which later steps can refer to that step.
    pub fn label_last_step(&mut self) -> String {
        let label = self.fresh_name();
        if let Some(step) = self.steps.last_mut() {
            step.label = Some(label.clone());
        }
        label
    }

    /// Sends the plain request and waits, to show that the server is alive. Asks for a list
    /// instead if the plain request is itself known to be fatal.
    pub fn check_liveness(&mut self) {
        let request = self.plain_request();
        let profile = self.profile;
        if profile.is_muted(self.send_and_wait(LIVENESS, request)) {
            self.steps.pop();
            self.send_request("alive.list", "tools/list", Value::Null).wait = true;
        }
    }

    /// Asks for a list and waits, to show whether the session serves ordinary requests.
    pub fn check_serving(&mut self) {
        self.send_request("list.witness", self.inventory.served_list(), Value::Null).wait = true;
    }

    /// Plays steps, one at a time, in a new HTTP session that has had no handshake yet.
    pub fn in_new_session(&mut self, play: impl FnOnce(&mut Self)) {
        let name = self.fresh_name();
        self.in_session(&name, play);
    }

    pub fn in_session(&mut self, name: &str, play: impl FnOnce(&mut Self)) {
        let session = self.session.replace(name.to_owned());
        let waits = std::mem::replace(&mut self.waits, true);
        play(self);
        (self.session, self.waits) = (session, waits);
    }
}
