//! What one stdio process or one HTTP session remembers, and how it takes each kind of input.

use super::Config;
use super::asking::Questions;
use super::call::{Call, Outcome, Outlet, Output, emit};
use super::crashes::{Exit, Trail};
use super::lifecycle::Phase;
use super::wire::{
    INTERNAL_ERROR, INVALID_REQUEST, Id, Input, METHOD_NOT_FOUND, Message, PARSE_ERROR, Refusal,
    Request,
};
use super::{modern, wire};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;

const REORDER_DELAY: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Session {
    pub config: Config,
    pub phase: Phase,
    /// What the handshake settled.
    pub revision: Option<Revision>,
    pub client_capabilities: Value,
    /// The `_meta` of the last modern request that was admitted.
    pub last_meta: Option<Value>,
    pub log_level: Option<usize>,
    pub subscribed: BTreeSet<String>,
    /// For messages that belong to no request: stdout, or the session's GET stream.
    pub unprompted: Option<Outlet>,
    pub questions: Questions,
    /// The latest slow call, for a transport that serves one request at a time.
    pub running: Option<JoinHandle<()>>,
    pub trail: Trail,
    pub warm_up_tries: u32,
    /// Set by faults, after which lists fail.
    pub store_closed: bool,
    requests: u64,
    open: Vec<Arc<Call>>,
    deaf: bool,
    /// All requests so far were `server/discover`, and there was one.
    is_only_discovered: bool,
    /// Set by a fault, after which no request is taken for a modern one.
    has_fallen_back: bool,
}

impl Session {
    pub fn new(config: Config, unprompted: Option<Outlet>) -> Self {
        Self { config, unprompted, trail: Trail::new(), ..Self::default() }
    }

    pub fn receive(&mut self, input: Input, outlet: &Outlet) -> Result<(), Exit> {
        self.survive_input(&input)?;
        match input {
            _ if self.deaf => {}
            Input::One(message) => self.message(message, outlet)?,
            Input::Batch(members) => self.batch(members, outlet)?,
            Input::NotJson | Input::NotUtf8 => self.unreadable(outlet),
        }
        Ok(())
    }

    pub fn announce(&self, message: String) {
        if let Some(outlet) = &self.unprompted {
            emit(outlet, Output::Message(message));
        }
    }

    fn refuse(&self, id: Option<&Id>, code: i64, message: &str, outlet: &Outlet) {
        let text = Refusal::new(code, message).response(id, &self.config);
        emit(outlet, Output::Reply(text, Some(code)));
    }

    fn unreadable(&mut self, outlet: &Outlet) {
        self.deaf = self.config.fault("server.keeps-serving");
        if self.config.fault("jsonrpc.error-code") {
            self.refuse(None, INTERNAL_ERROR, "unexpected token", outlet);
        } else if !self.config.style("silent-on-bad-json") {
            self.refuse(None, PARSE_ERROR, "not JSON", outlet);
        }
    }

    fn message(&mut self, message: Message, outlet: &Outlet) -> Result<(), Exit> {
        match message {
            Message::Request(request) => self.request(request, outlet)?,
            Message::Notification { method, params } => self.notified(&method, &params, outlet)?,
            Message::Response { id, result } => self.questions.answered(&id, result),
            Message::Invalid(id) => {
                self.refuse(id.as_ref(), INVALID_REQUEST, "not a request", outlet);
            }
        }
        Ok(())
    }

    fn batch(&mut self, members: Vec<Message>, outlet: &Outlet) -> Result<(), Exit> {
        let served = match self.revision {
            Some(Revision::V2025_03_26) => !self.config.fault("jsonrpc.batch"),
            Some(_) => self.config.fault("jsonrpc.batch-removed"),
            None => false,
        };
        if !served {
            self.refuse(None, INVALID_REQUEST, "batches are not served", outlet);
            return Ok(());
        }
        let (inner, outputs) = unbounded_channel();
        for member in members {
            match member {
                Message::Request(request) if self.is_modern(&request) => {
                    let reason = "this revision has no batches";
                    self.refuse(Some(&request.id), INVALID_REQUEST, reason, &inner);
                }
                member => self.message(member, &inner)?,
            }
        }
        tokio::spawn(join_replies(outputs, outlet.clone()));
        Ok(())
    }

    pub fn is_modern(&self, request: &Request) -> bool {
        self.phase == Phase::ModernOnly
            || self.config.latest_legacy().is_none()
            || self.config.serves_modern() && modern::claims(request) && !self.has_fallen_back
    }

    fn request(&mut self, request: Request, outlet: &Outlet) -> Result<(), Exit> {
        let revision = match self.is_modern(&request) {
            true => Revision::MODERN,
            false => self.revision.unwrap_or(Revision::LATEST_LEGACY),
        };
        let call = Call::new(request, revision, self.config.clone(), outlet.clone());
        let call = Arc::new(call);
        self.is_only_discovered =
            call.method == "server/discover" && (self.requests == 0 || self.is_only_discovered);
        let admission = match call.is_modern() {
            true => self.admit_modern(&call),
            false => self.admit_legacy(&call),
        };
        let out_of_turn = admission.is_err() && !call.is_modern();
        let outcome = admission.and_then(|()| self.serve(&call));
        self.survive_request(&call, &outcome)?;
        self.conclude(call, outcome);
        match out_of_turn && self.config.style("refuse-then-exit") {
            true => Err(Exit::new(1, "closing after a request out of turn")),
            false => Ok(()),
        }
    }

    fn conclude(&mut self, call: Arc<Call>, outcome: Outcome) {
        self.requests += 1;
        // A refusal goes at once, since on HTTP it decides the status.
        let held_back =
            self.config.style("out-of-order") && self.requests % 3 == 1 && outcome.is_ok();
        match outcome.transpose() {
            Some(answer) if held_back => {
                tokio::spawn(async move {
                    tokio::time::sleep(REORDER_DELAY).await;
                    call.reply(answer);
                });
            }
            Some(answer) => {
                let served = answer.is_ok();
                call.reply(answer);
                if served {
                    self.follow_up(&call);
                }
            }
            None => {
                self.open.retain(|call| call.is_open());
                self.open.push(call);
            }
        }
    }

    /// What the server says of its own accord once it has served a request.
    fn follow_up(&mut self, call: &Call) {
        match call.method.as_str() {
            "initialize" => self.greet(),
            "resources/unsubscribe" => self.store_closed |= call.fault("lifecycle.request-served"),
            "resources/subscribe" | "resources/read" => self.report_update(call),
            "prompts/get" if call.fault("cancel.server-sent") => {
                let params = format!(r#"{{"requestId":{}}}"#, call.id.0);
                self.announce(wire::notification("notifications/cancelled", params));
            }
            _ => {}
        }
    }

    fn notified(&mut self, method: &str, params: &Value, outlet: &Outlet) -> Result<(), Exit> {
        if self.is_only_discovered && self.config.fault("modern.era-kept") {
            (self.has_fallen_back, self.phase) = (true, Phase::Ready);
        }
        match method {
            "notifications/initialized" => self.initialized(),
            "notifications/cancelled" => self.cancel(&params["requestId"])?,
            "notifications/progress" | "notifications/roots/list_changed" => {}
            _ if self.config.fault("jsonrpc.notification-silence") => {
                self.refuse(None, METHOD_NOT_FOUND, "unknown notification", outlet);
            }
            _ => {}
        }
        Ok(())
    }

    fn cancel(&mut self, id: &Value) -> Result<(), Exit> {
        let cancelled: Vec<_> = self.open.extract_if(.., |call| call.id.is(id)).collect();
        if cancelled.is_empty() {
            self.survive_idle_cancel(id)?;
        }
        for call in cancelled {
            if call.fault_in("tools/call", "cancel.no-reply") {
                call.reply(Err(Refusal::new(0, "Request cancelled")));
            }
            call.abandon();
        }
        Ok(())
    }
}

/// Passes a batch's other messages on at once, and its replies as one array at the end.
async fn join_replies(mut outputs: UnboundedReceiver<Output>, outlet: Outlet) {
    let mut replies = Vec::new();
    while let Some(output) = outputs.recv().await {
        match output {
            Output::Reply(text, _) => replies.push(text),
            other => emit(&outlet, other),
        }
    }
    if !replies.is_empty() {
        let array = format!("[{}]", replies.join(","));
        emit(&outlet, Output::Reply(array, None));
    }
}
