//! Tasks, as a feature of 2025-11-25 and as an extension to 2026-07-28.
//!
//! The tracker follows each task's life. The modules here hold what the server says against it.

mod access;
mod input;
mod listing;
mod negotiation;
mod reports;
mod requests;

use super::Feature;
use crate::tracker::{Form, History, Observation, PerChannel, Reply};
use crate::verdicts::Verdicts;
use crate::wire::names::META_CAPABILITIES;
use crate::wire::tasks;

#[derive(Default)]
pub struct Tasks {
    access: access::Access,
    input: PerChannel<input::Input>,
    listings: PerChannel<listing::Listings>,
    requests: PerChannel<requests::Requests>,
}

impl Feature for Tasks {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply) => self.answered(reply, history, out),
            Observation::Notified(notice)
                if tasks::is_status_notification(notice.method, notice.revision()) =>
            {
                reports::check_notification(notice, history, out);
                self.input.of(notice.arrival.channel).check_keys(notice.params, out);
            }
            Observation::Requested(request, id) => {
                negotiation::check_server_request(request, history, out);
                self.input.of(request.arrival.channel).requested(request, id, history, out);
            }
            Observation::Sent(calls) => {
                for answer in calls.iter().filter(|call| call.method().is_empty()) {
                    self.input.of(answer.channel).supplied(answer);
                }
            }
            Observation::Published { subscription: Some(subscription), .. }
                if subscription.is_first =>
            {
                negotiation::check_subscription(history, out)
            }
            Observation::Http(request, seen) => self.access.http(request, seen, history),
            Observation::Deadline(exchange) => requests::deadline(history.calls_of(exchange), out),
            _ => {}
        }
    }
}

impl Tasks {
    fn answered(&mut self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let (call, channel) = (reply.call, reply.call.channel);
        if call.method().starts_with("tasks/") {
            self.access.check_credentials(reply, history, out);
        }
        if !reply.reached_handler || call.form != Form::Legal {
            return;
        }
        negotiation::check(reply, history, out);
        if let Some(report) = reply.created_task() {
            reports::check_reply(reply, history, out);
            self.access.created(reply, report, history, out);
        } else if is_negotiated(reply) {
            reports::check_reply(reply, history, out);
            self.requests.of(channel).check(reply, history, out);
            self.listings.of(channel).check(reply, history, out);
            self.input.of(channel).polled(reply, history, out);
            self.access.check_other_sessions(reply, history, out);
        }
    }
}

/// Whether this is a `tasks/` method that the server offers to this client.
fn is_negotiated(reply: &Reply<'_>) -> bool {
    let call = reply.call;
    let declared = reply.capabilities.zip(call.revision);
    declared
        .is_some_and(|(declared, revision)| tasks::has_method(declared, revision, call.method()))
        && reply.offers_tasks()
        && (!call.is_modern() || call.meta(META_CAPABILITIES).is_some_and(tasks::has_extension))
}
