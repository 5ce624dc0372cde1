//! Server-sent events.

use super::responses::{Response, with_header};
use super::server::Server;
use crate::Config;
use crate::call::Output;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use tokio::sync::mpsc::UnboundedReceiver;

/// Whether a stream's events have ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    None,
    Plain,
    /// The first event has an id and no data.
    Primed,
}

/// The text of each output, until nothing more can be sent.
pub fn messages(
    first: Option<Output>,
    mut rest: UnboundedReceiver<Output>,
) -> impl Stream<Item = String> + Send + 'static {
    let outputs =
        stream::iter(first).chain(stream::poll_fn(move |context| rest.poll_recv(context)));
    outputs.flat_map(|output| match output {
        Output::Message(text) | Output::Reply(text, _) => stream::iter([text]).left_stream(),
        Output::EndlessLine => stream::repeat("A".repeat(1 << 16)).right_stream(),
    })
}

impl Server {
    /// `opening` is sent as it is.
    pub(super) fn event_stream(
        &self,
        mut opening: String,
        messages: impl Stream<Item = String> + Send + 'static,
        numbering: Numbering,
    ) -> Response {
        let numbered = numbering != Numbering::None;
        let config = self.config.clone();
        let counter = match config.fault("http.event-id") {
            true => Arc::default(),
            false => self.events.clone(),
        };
        let id_line = move || match numbered {
            true => format!("id: {}\n", counter.fetch_add(1, Ordering::Relaxed) + 1),
            false => String::new(),
        };
        if config.style("odd-sse") {
            opening.insert_str(0, ": hello\n\n");
        }
        if numbering == Numbering::Primed || (numbered && config.style("odd-sse")) {
            opening += &format!("{}retry: 1000\ndata:\n\n", id_line());
        }
        let events = messages.map(move |message| id_line() + &event(&config, &message));
        self.framed(stream::iter([opening]).chain(events))
    }

    /// The response that carries these pieces of an event stream.
    pub(super) fn framed(&self, pieces: impl Stream<Item = String> + Send + 'static) -> Response {
        let line_end = if self.config.style("crlf") { "\r\n" } else { "\n" };
        let frames = pieces.map(move |text| Ok(Frame::data(text.replace('\n', line_end).into())));
        let response = Response::new(StreamBody::new(frames).boxed_unsync());
        let response = with_header(response, "content-type", "text/event-stream");
        match self.config.fault("http.no-buffering") {
            true => response,
            false => with_header(response, "x-accel-buffering", "no"),
        }
    }
}

pub fn event(config: &Config, message: &str) -> String {
    match message.split_at_checked(1).filter(|_| config.style("odd-sse")) {
        Some((bracket, rest)) => format!("data:{bracket}\n: still here\ndata: {rest}\n\n"),
        None => format!("event: message\ndata: {message}\n\n"),
    }
}
