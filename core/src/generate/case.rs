//! A script under construction, and the well-formed messages that moves start from.

use super::dice::Dice;
use super::stock::Stock;
use crate::profile::Profile;
use crate::script::{Action, Step};
use mcp_lockstep_model::names::{META_CAPABILITIES, META_CLIENT_INFO, META_VERSION};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The tag of the steps that a session needs before all others.
pub const OPENING: &str = "open";
/// The tag of the plain request that shows whether the server outlived the step before.
pub const LIVENESS: &str = "alive";

pub struct Case<'a> {
    pub dice: Dice<'a>,
    pub profile: &'a Profile,
    pub stock: Stock<'a>,
    pub steps: Vec<Step>,
    /// The revision that new steps speak.
    pub revision: Revision,
    /// The capabilities that the client declares.
    pub capabilities: Value,
    /// The HTTP session that new steps belong to.
    pub session: Option<String>,
    /// How many steps go out before one is waited for.
    pub window: usize,
    /// The last number given to an id, a label or a session.
    pub serial: u64,
    /// Ids, and other things that a case has only once.
    used: BTreeSet<String>,
    /// About how many items the lists asked for so far will bring.
    pub items_listed: usize,
    /// Set by the tour, to dictate the next call of [`Case::variant`].
    pub dictated: Option<usize>,
    /// How many variants the last dictated choice had.
    pub variants: usize,
}

impl<'a> Case<'a> {
    pub fn new(profile: &'a Profile, revision: Revision, mut dice: Dice<'a>) -> Self {
        let configured = profile.client_capabilities.clone();
        Self {
            stock: Stock::new(profile, revision, &mut dice),
            dice,
            profile,
            steps: Vec::new(),
            revision,
            capabilities: configured.unwrap_or_else(|| json!({})),
            session: None,
            window: 1,
            serial: 0,
            used: BTreeSet::new(),
            items_listed: 0,
            dictated: None,
            variants: 0,
        }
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

    /// A move's main choice: the search draws it, and the tour takes each in turn.
    pub fn variant(&mut self, count: usize) -> usize {
        let Some(variant) = self.dictated.take() else {
            return self.dice.below(count);
        };
        self.variants = count;
        variant
    }

    pub fn vary<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.variant(options.len())]
    }

    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn first_time(&mut self, thing: &str) -> bool {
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
        let mut request = json!({"jsonrpc": "2.0", "id": self.next_serial(), "method": method});
        if !params.is_null() {
            request["params"] = params;
        }
        request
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
        let index = self.steps.len();
        self.steps.push(Step {
            tag,
            wait: (index + 1).is_multiple_of(self.window),
            session: self.session.clone(),
            ..Step::new(action)
        });
        &mut self.steps[index]
    }

    pub fn send(&mut self, tag: &'static str, message: Value) -> &mut Step {
        self.push(tag, Action::Send(message))
    }

    /// For a step whose effect later ones rely on.
    pub fn send_and_wait(&mut self, tag: &'static str, message: Value) -> &mut Step {
        let step = self.send(tag, message);
        step.wait = true;
        step
    }

    /// For a tool call, a prompt or a resource. If it is modern and waited for, it goes on through
    /// the rounds of input that it needs.
    pub fn send_work(&mut self, tag: &'static str, request: Value) -> &mut Step {
        let is_modern = self.is_modern();
        let step = self.send(tag, request);
        step.follow = is_modern && step.wait;
        step
    }

    pub fn raw(&mut self, tag: &'static str, bytes: impl Into<Vec<u8>>) -> &mut Step {
        self.push(tag, Action::Raw(bytes.into()))
    }

    pub fn ask(&mut self, tag: &'static str, method: &str, params: Value) -> &mut Step {
        let request = self.request(method, params);
        self.send(tag, request)
    }

    pub fn http(&mut self, tag: &'static str, method: &str) -> &mut Step {
        let method = method.to_owned();
        let step = self.push(tag, Action::Http { method, url: None });
        step.wait = true;
        step
    }

    /// Labels the last step.
    pub fn label(&mut self) -> String {
        let label = self.fresh_name();
        if let Some(step) = self.steps.last_mut() {
            step.label = Some(label.clone());
        }
        label
    }

    /// Falls back on a list where the plain request is itself known to be fatal.
    pub fn check_liveness(&mut self) {
        let request = self.plain_request();
        let profile = self.profile;
        if profile.is_muted(self.send_and_wait(LIVENESS, request)) {
            self.steps.pop();
            self.ask("alive.list", "tools/list", Value::Null).wait = true;
        }
    }

    /// Plays unpipelined in a new HTTP session, which has no handshake yet.
    pub fn in_new_session(&mut self, play: impl FnOnce(&mut Self)) {
        let name = self.fresh_name();
        self.in_session(&name, play);
    }

    pub fn in_session(&mut self, name: &str, play: impl FnOnce(&mut Self)) {
        let session = self.session.replace(name.to_owned());
        let window = std::mem::replace(&mut self.window, 1);
        play(self);
        (self.session, self.window) = (session, window);
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    let mut notification = json!({"jsonrpc": "2.0", "method": method});
    if !params.is_null() {
        notification["params"] = params;
    }
    notification
}
