//! The HTTP exchanges that one case has under way, read as one stream of signals.

use super::client::{Client, Request, Response, decode_headers};
use super::error::HttpError;
use crate::transport::{Signal, became_bulky};
use futures_util::future::BoxFuture;
use mcp_lockstep_core::framing::TooLong;
use mcp_lockstep_core::framing::sse::{SseEvent, SseParser};
use mcp_lockstep_model::{Ending, Event, Exchange};
use std::collections::VecDeque;
use std::task::{Context, Poll, ready};

#[derive(Default)]
pub struct OpenExchanges {
    exchanges: Vec<OpenExchange>,
    signals: VecDeque<Signal>,
}

struct OpenExchange {
    exchange: Exchange,
    limit: usize,
    stage: Stage,
}

enum Stage {
    Head(BoxFuture<'static, Result<Response, HttpError>>),
    Body(Box<(Response, Decoder)>),
}

enum Decoder {
    Whole(Vec<u8>),
    Events(SseParser),
    /// A message was too long, so the rest is only counted.
    Dropping,
}

impl OpenExchanges {
    /// The request goes out at the next poll. A body or an event may have `limit` bytes.
    pub fn launch(&mut self, exchange: Exchange, client: Client, request: Request, limit: usize) {
        let stage = Stage::Head(Box::pin(async move { client.send(request).await }));
        self.exchanges.push(OpenExchange { exchange, limit, stage });
    }

    pub fn open(&self) -> impl Iterator<Item = Exchange> {
        self.exchanges.iter().map(|it| it.exchange)
    }

    pub fn has_ended(&self) -> bool {
        self.exchanges.is_empty() && self.signals.is_empty()
    }

    pub fn awaits_head(&self, exchange: Exchange) -> bool {
        let mut exchanges = self.exchanges.iter();
        exchanges.any(|it| it.exchange == exchange && matches!(it.stage, Stage::Head(_)))
    }

    /// Whether the exchange is open, and has not turned out to be an event stream.
    pub fn awaits_stream(&self, exchange: Exchange) -> bool {
        let found = self.exchanges.iter().find(|it| it.exchange == exchange);
        found.is_some_and(|it| match &it.stage {
            Stage::Head(_) => true,
            Stage::Body(body) => matches!(body.1, Decoder::Whole(_)),
        })
    }

    /// Drops the exchange's connection, and tells whether it was still open.
    pub fn close(&mut self, exchange: Exchange) -> bool {
        let index = self.open().position(|open| open == exchange);
        index.map(|index| self.exchanges.remove(index)).is_some()
    }

    /// A signal that needs no more reading.
    pub fn buffered(&mut self) -> Option<Signal> {
        self.signals.pop_front()
    }

    pub fn poll_signal(&mut self, context: &mut Context<'_>) -> Poll<Signal> {
        if self.signals.is_empty() {
            self.poll_exchanges(context);
        }
        self.buffered().map_or(Poll::Pending, Poll::Ready)
    }

    /// Bounds the memory that unfinished messages take. Once together they hold twice the size
    /// limit, only the longest is read further, until it ends or passes the limit.
    fn poll_exchanges(&mut self, context: &mut Context<'_>) {
        let longest = self.exchanges.iter().max_by_key(|it| it.buffered());
        let longest = longest.map(|it| it.exchange);
        let mut held: usize = self.exchanges.iter().map(OpenExchange::buffered).sum();
        let (signals, mut is_bulky) = (&mut self.signals, false);
        self.exchanges.retain_mut(|it| {
            let must_wait =
                held / 2 > it.limit && Some(it.exchange) != longest && !it.is_dropping();
            if is_bulky || must_wait {
                return true;
            }
            let (before, others) = (held, held - it.buffered());
            let is_open = it.poll_end(context, signals).is_pending();
            held = others + if is_open { it.buffered() } else { 0 };
            is_bulky = became_bulky(before, held);
            is_open
        });
        signals.extend(is_bulky.then_some(Signal::Bulk));
    }
}

impl OpenExchange {
    fn buffered(&self) -> usize {
        match &self.stage {
            Stage::Head(_) => 0,
            Stage::Body(body) => body.1.buffered(),
        }
    }

    fn is_dropping(&self) -> bool {
        matches!(&self.stage, Stage::Body(body) if matches!(body.1, Decoder::Dropping))
    }

    /// Queues what has arrived, and is ready when the exchange is over.
    fn poll_end(&mut self, context: &mut Context<'_>, signals: &mut VecDeque<Signal>) -> Poll<()> {
        let exchange = self.exchange;
        let end = |ending| Event::StreamEnd { exchange, ending };
        let last = match ready!(self.poll_read(context, signals)) {
            Ok(()) => Signal::Event(end(Ending::Finished)),
            Err(HttpError::HeadTooLarge) => Signal::overflow(Some(exchange), "header size"),
            Err(error @ HttpError::UnknownCoding(_)) => Signal::Unreadable(error.to_string()),
            Err(HttpError::Broken(cause)) => Signal::Lost(end(Ending::Broken(cause))),
            Err(HttpError::Unreachable(cause)) => Signal::Lost(end(Ending::Unreachable(cause))),
        };
        signals.push_back(last);
        Poll::Ready(())
    }

    fn poll_read(
        &mut self,
        context: &mut Context<'_>,
        signals: &mut VecDeque<Signal>,
    ) -> Poll<Result<(), HttpError>> {
        // A few reads are enough for a whole reply. A flood has to return to the caller, which
        // checks how much is buffered.
        for _ in 0..4 {
            let (response, decoder) = match &mut self.stage {
                Stage::Body(body) => &mut **body,
                Stage::Head(head) => {
                    let response = ready!(head.as_mut().poll(context))?;
                    signals.push_back(self.begin_body(response));
                    continue;
                }
            };
            let Some(chunk) = ready!(response.poll_chunk(context))? else {
                signals.extend(decoder.finish(self.exchange));
                return Poll::Ready(Ok(()));
            };
            if decoder.push(&chunk, self.exchange, self.limit, signals).is_err() {
                *decoder = Decoder::Dropping;
                signals.push_back(Signal::TooLong(Some(self.exchange)));
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    fn begin_body(&mut self, response: Response) -> Signal {
        let (status, headers) = (response.status.as_u16(), decode_headers(&response.headers));
        let decoder = if headers.is_type("text/event-stream") {
            Decoder::Events(SseParser::new(self.limit))
        } else {
            Decoder::Whole(Vec::new())
        };
        self.stage = Stage::Body(Box::new((response, decoder)));
        Signal::Event(Event::Head { exchange: self.exchange, status, headers })
    }
}

impl Decoder {
    fn push(
        &mut self,
        chunk: &[u8],
        exchange: Exchange,
        limit: usize,
        signals: &mut VecDeque<Signal>,
    ) -> Result<(), TooLong> {
        match self {
            Self::Whole(body) if body.len() + chunk.len() > limit => return Err(TooLong),
            Self::Whole(body) => body.extend_from_slice(chunk),
            Self::Dropping => signals.push_back(Signal::Dropped(chunk.len())),
            Self::Events(parser) => parser.push(chunk, |SseEvent { data, fields }| {
                signals.push_back(Signal::Data {
                    exchange: Some(exchange),
                    bytes: data,
                    sse: Some(fields),
                });
            })?,
        }
        Ok(())
    }

    fn finish(&mut self, exchange: Exchange) -> Option<Signal> {
        match self {
            Self::Whole(body) if !body.is_empty() => Some(Signal::Data {
                exchange: Some(exchange),
                bytes: std::mem::take(body),
                sse: None,
            }),
            _ => None,
        }
    }

    fn buffered(&self) -> usize {
        match self {
            Self::Whole(body) => body.len(),
            Self::Events(parser) => parser.buffered(),
            Self::Dropping => 0,
        }
    }
}
