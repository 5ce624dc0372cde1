//! Resumes a stream whose connection the server closed before the response, as a client should.

use super::Execution;
use crate::runner::link::Link;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_model::Exchange;
use std::time::Duration;
use tokio::time::Instant;

/// The pause before reconnecting, where the server has sent no `retry`.
const USUAL_RETRY: Duration = Duration::from_millis(100);
const MAX_RECONNECTIONS: usize = 32;

impl<L: Link> Execution<'_, L> {
    /// Reconnects until the response comes, for as long as any call is waited for.
    pub(super) async fn resume(&mut self, exchange: Exchange) -> Result<(), Failure> {
        let mut end = None;
        for _ in 0..MAX_RECONNECTIONS {
            let Some((id, retry)) = self.observer.monitor().resumption_point(exchange) else {
                break;
            };
            let (id, pause) = (id.to_owned(), retry.map_or(USUAL_RETRY, Duration::from_millis));
            let end = *end.get_or_insert(Instant::now() + self.observer.options.call_timeout);
            if self.observer.is_over() || pause >= end.saturating_duration_since(Instant::now()) {
                break;
            }
            self.observer.listen_until(&mut self.link, Instant::now() + pause, |_| false).await?;
            let Some(get) = self.link.resume_stream(&mut self.observer, exchange, &id).await?
            else {
                break;
            };
            while !self.observer.is_over()
                && self.link.is_open(get)
                && self.observer.monitor().resumption_point(exchange).is_some()
                && self.observer.listen(&mut self.link, end).await?
            {
                self.answer_requests().await?;
            }
            self.link.close_stream(&mut self.observer, get).await?;
            self.observer.deadlines.restart();
            if self.observer.log.answer(get).status != Some(200) {
                break;
            }
        }
        Ok(())
    }
}
