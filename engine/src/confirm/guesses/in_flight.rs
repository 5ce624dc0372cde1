//! Guesses what killed or stopped a server, from what it had yet to answer.

use mcp_lockstep_core::trace::parts;
use mcp_lockstep_model::{Event, Message};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

/// Among the steps before `end`: those from the last answered one up to the next request, which a
/// server that works in order was busy with; then those with that last answered one; then all since.
pub(super) fn suspects(events: &[Event], end: usize) -> Vec<Vec<usize>> {
    let mut askers: HashMap<Value, usize> = HashMap::new();
    let mut requests = BTreeSet::new();
    let mut answered = None;
    for event in events {
        match event {
            Event::Sent { step: Some(step), message, .. } if *step < end => {
                for id in ids(message, true) {
                    askers.insert(id, *step);
                    requests.insert(*step);
                }
            }
            Event::Received { message, .. } => {
                let steps =
                    ids(message, false).into_iter().filter_map(|id| askers.get(&id).copied());
                answered = answered.max(steps.max());
            }
            _ => {}
        }
    }
    let last_answered = answered.unwrap_or(0);
    let unanswered = answered.map_or(0, |step| step + 1);
    let next_request = requests.range(unanswered..).next();
    let busy_until = next_request.map_or(end, |step| step + 1);
    let spans = [unanswered..busy_until, last_answered..busy_until, last_answered..end];
    spans.into_iter().map(Iterator::collect).collect()
}

/// The ids of the message's requests, or else of its replies.
pub(super) fn ids(message: &Message, of_requests: bool) -> Vec<Value> {
    let message = message.borrow_from_shelf();
    let members = message.json().into_iter().flat_map(parts);
    let wanted = members.filter(move |member| member.get("method").is_some() == of_requests);
    wanted.filter_map(|member| member.get("id").cloned()).collect()
}
