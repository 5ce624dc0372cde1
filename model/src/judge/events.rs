//! The name and the id of a server-sent event, as opposed to the message in it.

use crate::channel::Kind;
use crate::client::http::Verb;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts, quote};
use crate::{Exchange, Excuse, Message, SseFields};
use mcp_lockstep_spec::{Revision, Transport, rules};
use url::Url;

const BEFORE_ENDPOINT: Excuse = Excuse {
    key: "event-before-endpoint",
    reason: "An HTTP+SSE stream had another event before `endpoint`. No sentence tells the server \
             to send that one first.",
};
const OTHER_EVENT: Excuse = Excuse {
    key: "other-event",
    reason: "A stream had an event with a name other than `message`. Clients ignore such events, \
             so their data was not judged.",
};

/// Judges an event's fields, and says whether its data is meant as a message.
pub fn judge(
    ledger: &mut Ledger,
    out: &mut Verdicts,
    exchange: Exchange,
    fields: &SseFields,
    data: &Message,
) -> bool {
    let Some(request) = ledger.web.requests.get_mut(&exchange) else {
        return false;
    };
    let name = fields.event.as_deref().filter(|name| !name.is_empty()).unwrap_or("message");
    let has_data = !data.bytes().trim_ascii().is_empty();
    if ledger.transport == Transport::Sse && request.verb == Verb::Get && !request.names_endpoint {
        if name == "endpoint" {
            request.names_endpoint = judge_endpoint(out, &data.text());
            return false;
        }
        out.excuse(BEFORE_ENDPOINT);
    } else if name != "message" && has_data {
        out.excuse(OTHER_EVENT);
    }
    let channel = &mut ledger.channels[request.channel];
    // A stream that is resumed repeats the ids of the events that it replays.
    let are_ids_unique = channel.kind == Kind::Session
        && ledger.facts.sessions
        && !request.resumes
        && !channel.muddled;
    if let Some(id) = fields.id.as_ref().filter(|id| !id.is_empty() && are_ids_unique) {
        out.require(&rules::HTTP_EVENT_ID, channel.memory.event_ids.insert(id.clone()), || {
            let id = quote(format_args!("{id:?}"));
            Breach::new("repeated", format!("the event id {id} was used twice in one session"))
        });
    }
    name == "message" && has_data
}

/// Tells whether a client can post to the address, which may be relative.
fn judge_endpoint(out: &mut Verdicts, address: &str) -> bool {
    let resolved = Url::parse("http://server.invalid/").and_then(|base| base.join(address.trim()));
    if resolved.is_err() || address.is_empty() {
        let shown = quote(format_args!("{address:?}"));
        no_endpoint(out, &format!("the endpoint event holds {shown}, which is no URI"), false);
    } else {
        out.subject.revision = Some(Revision::V2024_11_05);
        out.held(&rules::HTTP_SSE_ENDPOINT);
    }
    resolved.is_ok()
}

pub fn no_endpoint(out: &mut Verdicts, summary: &str, timed_out: bool) {
    out.subject.revision = Some(Revision::V2024_11_05);
    let breach = Breach::new("no endpoint", summary);
    out.broke(&rules::HTTP_SSE_ENDPOINT, if timed_out { breach.timed_out() } else { breach });
}
