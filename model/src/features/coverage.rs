//! Records what a trace has exercised, so that a run can tell a server that was tested from one
//! that only refused. It checks no rule.

use super::Feature;
use crate::shapes;
use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::{Call, History, Http, Observation, Reply, Verb};
use crate::verdicts::{Judgement, ToolUse, Verdicts};
use crate::wire::names::{self, INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::wire::{Exchange, reads_as_failure};
use fnv::FnvHashSet;
use mcp_lockstep_spec::Revision;
use std::hash::{Hash, Hasher};

#[derive(Default)]
pub struct Coverage {
    /// The calls that became tasks, until their outcome is first fetched.
    tasks: FnvHashSet<Exchange>,
}

impl Feature for Coverage {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Sent(calls) => {
                let is_judged = out.subject().step.is_some() && !history.is_server_gone;
                let coverage = out.coverage();
                coverage.messages += u64::from(is_judged);
                for call in calls.iter().filter(|_| !history.is_server_gone) {
                    tool_use(call, coverage).into_iter().for_each(|used| used.calls += 1);
                }
                let notifications = calls.iter().filter(|call| call.is_notification());
                coverage.transitions.extend(notifications.filter_map(transition));
            }
            Observation::Answered(reply) => {
                record_behaviour(reply, out.coverage());
                record_service(reply, out.coverage());
                let Some(used) = tool_use(reply.call, out.coverage()) else { return };
                match reply.created_task() {
                    Some(_) => _ = self.tasks.insert(reply.call.exchange),
                    None => record_outcome(reply, used),
                }
            }
            Observation::TaskFinished(reply) if self.tasks.remove(&reply.call.exchange) => {
                if let Some(used) = tool_use(reply.call, out.coverage()) {
                    record_outcome(reply, used);
                }
            }
            Observation::Http(request, Http::Head { .. }) if request.verb == Verb::Delete => {
                let channel = &history.channels[request.channel];
                if channel.deletes_in_flight > 0 && channel.settled.is(Phase::Ready) {
                    out.coverage().transitions.extend(Phase::Ready.row(Input::Delete));
                }
            }
            _ => {}
        }
    }
}

/// The row of the lifecycle's table that the call took, if only one is possible.
fn transition(call: &Call) -> Option<usize> {
    call.phases.iter().next().filter(|phase| call.phases.is(*phase))?.row(call.input)
}

fn record_behaviour(reply: &Reply<'_>, coverage: &mut Judgement) {
    let (call, row) = (reply.call, transition(reply.call));
    coverage.transitions.extend(row);
    let revision = call.revision.unwrap_or(Revision::LATEST_LEGACY);
    let method = shapes::of_client(revision, call.method()).map(|_| call.method());
    let oddity = call.oddities.first().map(ToString::to_string);
    let failed = reply.result.map(|result| result["isError"] == true);
    let mut hasher = fnv::FnvHasher::default();
    (row, method, call.form, oddity, failed, reply.code, reply.status).hash(&mut hasher);
    coverage.behaviours.insert(hasher.finish());
}

fn record_service(reply: &Reply<'_>, coverage: &mut Judgement) {
    let call = reply.call;
    let is_counted = ["tools/call", "ping", "server/discover"].contains(&call.method())
        || names::list_member(call.method()).is_some();
    if !is_counted || call.illegal || call.extreme || call.revision.is_none() {
        return;
    }
    let service = match coverage.service.get_mut(call.method()) {
        Some(service) => service,
        None => coverage.service.entry(call.method().to_owned()).or_default(),
    };
    match (reply.result, reply.code) {
        // An SDK may say this before any tool has run, of arguments or a name that we got wrong.
        (Some(result), _) if result["isError"] == true => {}
        (Some(_), _) => service.was_served = true,
        (None, Some(METHOD_NOT_FOUND)) => service.is_absent = true,
        // The server found fault with our arguments, so it was at work.
        (None, Some(INVALID_PARAMS)) => {}
        (None, _) if call.target().is_some_and(names::is_made_up) => {}
        (None, _) => _ = service.refusal.get_or_insert_with(|| reply.outcome()),
    }
}

fn tool_use<'a>(call: &Call, coverage: &'a mut Judgement) -> Option<&'a mut ToolUse> {
    let tool = call.target().filter(|_| call.method() == "tools/call" && !call.illegal)?;
    if !coverage.tools.contains_key(tool) {
        coverage.tools.insert(tool.to_owned(), ToolUse::default());
    }
    coverage.tools.get_mut(tool)
}

fn record_outcome(reply: &Reply<'_>, used: &mut ToolUse) {
    match reply.result {
        Some(result) if result["isError"] != true && !reads_as_failure(result) => {
            used.succeeded += 1
        }
        Some(result) => {
            used.count_error(result["content"][0]["text"].as_str().unwrap_or("isError"))
        }
        None => used.count_error(&reply.outcome()),
    }
}
