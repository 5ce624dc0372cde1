//! Any sequence of events, spelled so that a change of a few bytes makes another.
//!
//! The first line names the transport. Each other line is an event: a mark for its kind, a digit
//! that counts exchanges back from the last, and fields between tabs. See `seeds/monitor`.

use mcp_lockstep_model::{
    Ending, Event, Facts, Headers, HttpRequest, Message, Monitor, SseFields, judge, rulings,
};
use mcp_lockstep_spec::Transport;
use std::sync::Arc;

/// The monitor judges anything, cites what it reports, and judges a saved trace as it did live.
pub fn monitor(data: &[u8]) {
    let (transport, events) = read(data);
    let mut facts = Facts::default();
    facts.learn(transport, &events);
    let facts = Arc::new(facts);
    let mut monitor = Monitor::new(transport, facts.clone());
    for event in &events {
        for violation in monitor.observe(event) {
            let mut cited = violation.rule.citations.iter();
            assert!(cited.any(|citation| citation.revision == violation.revision), "{violation:?}");
        }
    }
    assert_eq!(monitor.finish(), judge(transport, facts.clone(), &events));
    rulings(transport, facts, &events);
}

fn read(data: &[u8]) -> (Transport, Vec<Event>) {
    let mut lines = data.split(|byte| *byte == b'\n');
    let transport = match lines.next() {
        Some(b"http") => Transport::Http,
        Some(b"sse") => Transport::Sse,
        _ => Transport::Stdio,
    };
    let mut sent = 0;
    let events = lines.filter_map(|line| event(line, transport, &mut sent));
    (transport, events.collect())
}

fn event(line: &[u8], transport: Transport, sent: &mut usize) -> Option<Event> {
    let ([mark, back], fields) = line.split_first_chunk()?;
    let fields = Fields::read(fields);
    let is_http = transport != Transport::Stdio;
    if *mark == b'>' {
        let exchange = std::mem::replace(sent, *sent + 1);
        let http = HttpRequest {
            method: fields.first,
            headers: fields.headers,
            channel: (transport == Transport::Sse && exchange > 0).then_some(0),
            ..HttpRequest::default()
        };
        return Some(Event::Sent {
            exchange,
            step: Some(exchange),
            message: fields.body,
            http: is_http.then(|| Box::new(http)),
        });
    }
    let exchange = sent.checked_sub(1 + usize::from(back % 16))?;
    Some(match mark {
        b'<' | b'=' => Event::Received {
            exchange: is_http.then_some(exchange),
            message: fields.body,
            sse: (is_http && *mark == b'=').then(|| SseFields {
                retry: None,
                id: fields.headers.get("id").map(str::to_owned),
                event: fields.headers.get("event").map(str::to_owned),
            }),
        },
        b'^' if is_http => {
            Event::Head { exchange, status: fields.first.parse().ok()?, headers: fields.headers }
        }
        b'.' | b',' | b';' if is_http => Event::StreamEnd {
            exchange,
            ending: match mark {
                b'.' => Ending::Finished,
                b',' => Ending::ClosedByClient,
                _ => Ending::Broken(fields.first),
            },
        },
        b'?' => Event::Deadline { exchange },
        b'-' => Event::InputClosed,
        b'~' => Event::Lingered,
        b'!' => Event::Exit { status: fields.first, stderr: fields.body.text().into_owned() },
        b'*' => Event::Overflow { exchange: is_http.then_some(exchange), limit: fields.first },
        _ => return None,
    })
}

struct Fields {
    /// An HTTP method, or a status.
    first: String,
    /// The fields of the form `name=value`.
    headers: Headers,
    /// The last field.
    body: Arc<Message>,
}

impl Fields {
    fn read(bytes: &[u8]) -> Self {
        let mut fields: Vec<_> = bytes.split(|byte| *byte == b'\t').collect();
        let body = fields.pop().unwrap_or_default();
        let texts: Vec<_> = fields.into_iter().map(String::from_utf8_lossy).collect();
        let headers = texts.iter().filter_map(|text| text.split_once('='));
        Self {
            headers: Headers(headers.map(|(name, value)| (name.into(), value.into())).collect()),
            first: texts.first().map(|text| text.to_string()).unwrap_or_default(),
            body: Arc::new(Message::parse(body.to_vec())),
        }
    }
}
