//! The client's part of a trace, as calls on an exported test's client.

use super::pattern;
use super::turns::{Turn, Turns};
use crate::export::render::Call;
use crate::export::text::mark;
use crate::export::{credentials, streams};
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_engine::runner::http::ORIGIN_HOLE;
use mcp_lockstep_engine::settings::Credentials;
use mcp_lockstep_model::{Event, HttpRequest};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

/// For an error with no id to come, which would otherwise pass for a later step's.
const REFUSAL_MILLISECONDS: usize = 1000;

impl Turns<'_> {
    /// Sends every step, and ends by waiting for those that were pipelined.
    pub fn calls(&self, credentials: &Credentials) -> Vec<Call> {
        let mut calls = Vec::new();
        let last_refused = self.script.steps.iter().rposition(Step::expects_error);
        let mut waits = Waits { last_refused, has_waited: false };
        let mut turns = self.all.iter().peekable();
        for (index, step) in self.script.steps.iter().enumerate().take(self.trace.steps_run) {
            calls.extend(self.answers_during(index));
            while let Some(turn) = turns.next_if(|turn| turn.index == index) {
                match turn.http {
                    Some(http) => {
                        calls.extend(self.stream_before(turn, credentials));
                        calls.extend(self.route(turn));
                        calls.push(self.request(turn, http, credentials));
                    }
                    None => calls.extend(self.line(turn)),
                }
                if step.wait || turn.is_channel {
                    calls.extend(waits.at(index, turn));
                }
                if step.until && !turn.is_channel {
                    calls.push(Call::new("resend_until").list(turn.expected[0].clone()));
                }
            }
            let is_http = self.all.iter().any(|turn| turn.http.is_some());
            match &step.action {
                Action::Await(label) => {
                    if let Some(turn) = self.labelled(label) {
                        calls.extend(waits.at(index, turn));
                    }
                }
                Action::Close(label) if is_http => calls.extend(
                    self.labelled(label).map(|turn| Call::new("close_stream").number(turn.number)),
                ),
                Action::CloseInput if !is_http => calls.push(Call::new("close_input")),
                _ => {}
            }
        }
        let pipelined = self.all.iter().filter(|turn| !turn.step.wait && !self.is_abandoned(turn));
        calls.extend(pipelined.flat_map(wait_for));
        calls
    }

    /// The results that the runner gave to the server's requests while this step was the latest.
    fn answers_during(&self, index: usize) -> Vec<Call> {
        let (mut latest, mut asked, mut results) = (None, HashMap::new(), BTreeMap::new());
        for event in &self.trace.events {
            match event {
                Event::Sent { step: Some(step), .. } => latest = Some(*step),
                Event::Received { message, .. } => {
                    let request = message
                        .json()
                        .and_then(|json| Some((json.get("id")?, json["method"].as_str()?)));
                    asked.extend(request);
                }
                Event::Sent { message, .. } if latest == Some(index) => {
                    results.extend(message.json().and_then(|json| {
                        Some((*asked.get(json.get("id")?)?, json.get("result")?))
                    }));
                }
                _ => {}
            }
        }
        let call = |(method, result): (&str, &Value)| {
            Call::new("answer")
                .text(method)
                .text(self.encoder.json(result.to_string().as_bytes(), &[]))
        };
        results.into_iter().map(call).collect()
    }

    fn line(&self, turn: &Turn) -> Vec<Call> {
        let ((bytes, borrowed), frame) = (self.borrowing_message(turn), &turn.step.frame);
        let (early, rest) = self.encoder.line(&bytes, frame, &borrowed);
        let send_part = |part: String| Call::new("send_part").text(part);
        let mut calls: Vec<_> = early.into_iter().map(send_part).collect();
        let send = Call::new("send").number(turn.number).text(turn.id().unwrap_or_default());
        calls.push(send.text(rest));
        calls
    }

    fn route(&self, turn: &Turn) -> Option<Call> {
        let route = Call::new("route").number(self.channel_of(turn)?.number);
        Some(route.number(turn.number).text(turn.id().unwrap_or_default()))
    }

    /// Opens the session's GET stream, if the run did so for this turn and the server used it.
    fn stream_before(&self, turn: &Turn, credentials: &Credentials) -> Vec<Call> {
        let since_last_step = self.trace.events[..turn.event].iter().rev();
        let mut since_last_step =
            since_last_step.take_while(|event| !matches!(event, Event::Sent { step: Some(_), .. }));
        let opened = since_last_step.find_map(streams::opened_by);
        let Some((_, http)) = opened.filter(|(stream, _)| streams::is_used(self.trace, *stream))
        else {
            return Vec::new();
        };
        // It is no step of the script, so it gets a number that none of them has.
        let number = self.all.len() + turn.number;
        let send = Call::new("send").number(number).text("GET").text("").text("");
        let head = vec![pattern::step(number), "status".to_owned()];
        vec![
            send.list(self.headers(turn, http, credentials)),
            Call::new("wait_for").number(number).list(head),
        ]
    }

    fn headers(&self, turn: &Turn, http: &HttpRequest, credentials: &Credentials) -> Vec<String> {
        let header = |(name, value): &(String, String)| {
            let literal = || self.encoder.text(value, &self.origin());
            format!("{name}: {}", self.borrowed_header(turn, name, value).unwrap_or_else(literal))
        };
        let kept = credentials::header_lines(http, Some(turn.step), credentials);
        http.headers.0.iter().map(header).chain(kept).collect()
    }

    fn request(&self, turn: &Turn, http: &HttpRequest, credentials: &Credentials) -> Call {
        let url = http.url.as_deref().unwrap_or_default().trim_start_matches(ORIGIN_HOLE);
        let path = match self.channel_of(turn) {
            Some(channel) => mark(&format!("{} endpoint", channel.number)),
            None => self.encoder.text(url, &[]),
        };
        let (bytes, borrowed) = self.borrowing_message(turn);
        let body = self.encoder.json(&bytes, &borrowed);
        Call::new("send")
            .number(turn.number)
            .text(&http.method)
            .text(path)
            .text(body)
            .list(self.headers(turn, http, credentials))
    }
}

struct Waits {
    /// The last step that expects an error.
    last_refused: Option<usize>,
    /// Something has been waited for, so the server has had its time to start.
    has_waited: bool,
}

impl Waits {
    /// `index` is the step that waits: the turn's own, or its `await`.
    fn at(&mut self, index: usize, turn: &Turn) -> Vec<Call> {
        let mut calls = wait_for(turn);
        let matters = turn.is_routed() || Some(index) < self.last_refused;
        if matters && turn.may_be_refused_unheard() {
            if !self.has_waited {
                calls.push(Call::new("wait_for").number(turn.number).list(vec!["output".into()]));
            }
            calls.push(Call::new("pause").number(REFUSAL_MILLISECONDS));
        }
        self.has_waited |= !calls.is_empty();
        calls
    }
}

fn wait_for(turn: &Turn) -> Vec<Call> {
    // On HTTP+SSE the reply comes on another connection, and may overtake the POST's own status.
    let needs_status = turn.is_routed() && turn.step.expects_http();
    let status = needs_status.then(|| vec![pattern::step(turn.number), "status".into()]);
    let awaited = turn.awaited().into_iter().chain(status);
    awaited.map(|pattern| Call::new("wait_for").number(turn.number).list(pattern)).collect()
}
