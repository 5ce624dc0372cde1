//! How a session handles each kind of input: requests, notifications, batches and bad JSON.

use super::call::{Call, Outcome, Output, OutputSender, emit};
use super::crashes::Exit;
use super::session::{Phase, Session};
use super::wire::{
    INTERNAL_ERROR, INVALID_REQUEST, Id, Input, METHOD_NOT_FOUND, Message, PARSE_ERROR, Request,
    RpcError,
};
use super::{modern, wire};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const REORDER_DELAY: Duration = Duration::from_millis(1);

impl Session {
    pub fn receive(&mut self, input: Input, sender: &OutputSender) -> Result<(), Exit> {
        self.crash_on_input(&input)?;
        match input {
            _ if self.ignores_input => {}
            Input::One(message) => self.message(message, sender)?,
            Input::Batch(members) => self.batch(members, sender)?,
            Input::NotJson | Input::NotUtf8 => self.unreadable(sender),
        }
        Ok(())
    }

    fn refuse(&self, id: Option<&Id>, code: i64, message: &str, sender: &OutputSender) {
        let text = RpcError::new(code, message).response(id, &self.config);
        emit(sender, Output::Reply(text, Some(code)));
    }

    fn unreadable(&mut self, sender: &OutputSender) {
        self.ignores_input = self.config.fault("server.keeps-serving");
        if self.config.fault("jsonrpc.error-code") {
            self.refuse(None, INTERNAL_ERROR, "unexpected token", sender);
        } else if !self.config.style("silent-on-bad-json") {
            self.refuse(None, PARSE_ERROR, "not JSON", sender);
        }
    }

    fn message(&mut self, message: Message, sender: &OutputSender) -> Result<(), Exit> {
        match message {
            Message::Request(request) => self.request(request, sender)?,
            Message::Notification { method, params } => self.notified(&method, &params, sender)?,
            Message::Response { id, result } => self.client_requests.answered(&id, result),
            Message::Invalid(id) => {
                self.refuse(id.as_ref(), INVALID_REQUEST, "not a request", sender);
            }
        }
        Ok(())
    }

    fn batch(&mut self, members: Vec<Message>, sender: &OutputSender) -> Result<(), Exit> {
        let served = match self.revision {
            Some(Revision::V2025_03_26) => !self.config.fault("jsonrpc.batch"),
            Some(_) => self.config.fault("jsonrpc.batch-removed"),
            None => false,
        };
        if !served {
            self.refuse(None, INVALID_REQUEST, "batches are not served", sender);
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
        tokio::spawn(join_replies(outputs, sender.clone()));
        Ok(())
    }

    pub fn is_modern(&self, request: &Request) -> bool {
        self.phase == Phase::ModernOnly
            || self.config.latest_legacy().is_none()
            || self.config.serves_modern()
                && modern::has_modern_meta(request)
                && !self.has_fallen_back
    }

    fn request(&mut self, request: Request, sender: &OutputSender) -> Result<(), Exit> {
        let revision = match self.is_modern(&request) {
            true => Revision::MODERN,
            false => self.revision.unwrap_or(Revision::LATEST_LEGACY),
        };
        let call = Call::new(request, revision, self.config.clone(), sender.clone());
        let call = Arc::new(call);
        self.is_only_discovered =
            call.method == "server/discover" && (self.requests == 0 || self.is_only_discovered);
        let admission = match call.is_modern() {
            true => self.admit_modern(&call),
            false => self.admit_legacy(&call),
        };
        let out_of_turn = admission.is_err() && !call.is_modern();
        let outcome = admission.and_then(|()| self.serve(&call));
        self.crash_on_request(&call, &outcome)?;
        self.finish_request(call, outcome);
        match out_of_turn && self.config.style("refuse-then-exit") {
            true => Err(Exit::new(1, "closing after a request out of turn")),
            false => Ok(()),
        }
    }

    fn finish_request(&mut self, call: Arc<Call>, outcome: Outcome) {
        self.requests += 1;
        // An error is never held back, since on HTTP it decides the status.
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

    /// Sends the notifications and requests that follow a successful request.
    fn follow_up(&mut self, call: &Call) {
        match call.method.as_str() {
            "initialize" => self.after_initialize(),
            "resources/unsubscribe" => self.store_closed |= call.fault("lifecycle.request-served"),
            "resources/subscribe" | "resources/read" => self.report_update(call),
            "prompts/get" if call.fault("cancel.server-sent") => {
                let params = format!(r#"{{"requestId":{}}}"#, call.id.0);
                self.push(wire::notification("notifications/cancelled", params));
            }
            _ => {}
        }
    }

    fn notified(
        &mut self,
        method: &str,
        params: &Value,
        sender: &OutputSender,
    ) -> Result<(), Exit> {
        if self.is_only_discovered && self.config.fault("result.type:older-era") {
            (self.has_fallen_back, self.phase) = (true, Phase::Ready);
        }
        match method {
            "notifications/initialized" => self.initialized(),
            "notifications/cancelled" => self.cancel(&params["requestId"])?,
            "notifications/progress" | "notifications/roots/list_changed" => {}
            _ if self.config.fault("jsonrpc.notification-silence") => {
                self.refuse(None, METHOD_NOT_FOUND, "unknown notification", sender);
            }
            _ => {}
        }
        Ok(())
    }

    fn cancel(&mut self, id: &Value) -> Result<(), Exit> {
        let number = id.as_str().and_then(|digits| digits.parse::<i64>().ok()).map(Value::from);
        let id =
            number.as_ref().filter(|_| self.config.fault("cancel.other-request")).unwrap_or(id);
        let cancelled: Vec<_> = self.open.extract_if(.., |call| call.id.is(id)).collect();
        if cancelled.is_empty() {
            self.crash_on_stray_cancel(id)?;
        }
        for call in cancelled {
            if call.fault_in("tools/call", "cancel.no-reply") {
                call.reply(Err(RpcError::new(0, "Request cancelled")));
            }
            call.abandon();
        }
        Ok(())
    }
}

/// Passes a batch's other messages on at once, and its replies as one array at the end.
async fn join_replies(mut outputs: UnboundedReceiver<Output>, sender: OutputSender) {
    let mut replies = Vec::new();
    while let Some(output) = outputs.recv().await {
        match output {
            Output::Reply(text, _) => replies.push(text),
            other => emit(&sender, other),
        }
    }
    if !replies.is_empty() {
        let array = format!("[{}]", replies.join(","));
        emit(&sender, Output::Reply(array, None));
    }
}
