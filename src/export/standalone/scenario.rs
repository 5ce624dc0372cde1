//! The client's part of a trace, as calls on an exported test's client.

use super::turns::{Turn, Turns};
use super::waits::Waits;
use super::{expectations, pattern};
use crate::export::render::Call;
use crate::export::text::mark;
use crate::export::{credentials, streams};
use mcp_lockstep_core::script::Action;
use mcp_lockstep_engine::runner::http::ORIGIN_HOLE;
use mcp_lockstep_engine::settings::Credentials;
use mcp_lockstep_model::{Event, HttpRequest};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

impl Turns<'_> {
    /// Sends every step, and ends by waiting for those that were pipelined.
    pub fn calls(&self, credentials: &Credentials) -> Vec<Call> {
        let mut calls = Vec::new();
        let mut waits = Waits::new(self);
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
                    let wanted = expectations::patterns(self, turn).remove(0);
                    calls.push(Call::new("resend_until").list(wanted));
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
        calls.extend(pipelined.flat_map(|turn| waits.for_answer(turn)));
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
        let ((bytes, references), frame) = (self.message_with_references(turn), &turn.step.frame);
        let (early, rest) = self.encoder.line(&bytes, frame, &references);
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
            format!("{name}: {}", self.header_reference(turn, name, value).unwrap_or_else(literal))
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
        let (bytes, references) = self.message_with_references(turn);
        let body = self.encoder.json(&bytes, &references);
        Call::new("send")
            .number(turn.number)
            .text(&http.method)
            .text(path)
            .text(body)
            .list(self.headers(turn, http, credentials))
    }
}
