//! Tells output that is only larger than our limits from output that never ends.

use super::{EXIT_AFTER_LOSS, Observer};
use crate::runner::source::Source;
use crate::target::Exit;
use crate::transport::Signal;
use mcp_lockstep_model::{Event, Exchange, Limit};
use std::future::poll_fn;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// Output that is still coming at this many times `--max-message-size` is taken to be endless.
const ENDLESS_FACTOR: usize = 32;
/// Each message counts for this much beside its bytes, or a flood of empty lines would count for nothing.
const MESSAGE_WEIGHT: usize = 1024;
/// Output has ended when less than this comes in one period. An occasional log message is no flood.
const TRICKLE_BYTES: usize = 16 << 10;
const SHORTEST_PERIOD: Duration = Duration::from_secs(1);

impl Observer<'_> {
    /// Reads and drops what the server sends, until it is clear whether that ends. The case is
    /// over either way, since messages have been lost. `limit` names the limit that was passed.
    pub(super) async fn drain_flood(
        &mut self,
        link: &mut impl Source,
        exchange: Option<Exchange>,
        limit: &str,
    ) {
        self.has_stopped_reading = true;
        self.server.is_suspect = true;
        let most = self.shared.limits.message_bytes.saturating_mul(ENDLESS_FACTOR);
        let period = self.options.timeout.max(SHORTEST_PERIOD);
        let (began, mut dropped) = (Instant::now(), 0);
        while dropped <= most && began.elapsed() < self.options.hang_timeout {
            let in_period = drop_output(link, Instant::now() + period, most - dropped).await;
            if in_period < TRICKLE_BYTES && dropped + in_period <= most {
                self.log.record(Event::LimitReached { limit: Limit::MessageSize });
                return self.notice_death(link).await;
            }
            dropped += in_period;
        }
        self.log.record(Event::Overflow { exchange, limit: limit.to_owned() });
    }

    /// The output may have ended because the server did.
    async fn notice_death(&mut self, link: &mut impl Source) {
        if link.has_ended()
            && let Some(Exit { status, stderr }) = self.server.exit_within(EXIT_AFTER_LOSS).await
        {
            self.log.record(Event::Exit { status, stderr });
        }
    }
}

/// How much came before `end`. Returns early when more than `most` has.
async fn drop_output(link: &mut impl Source, end: Instant, most: usize) -> usize {
    let mut dropped = 0;
    while dropped <= most && !link.has_ended() && Instant::now() < end {
        match timeout_at(end, poll_fn(|context| link.poll_signal(context))).await {
            Ok(Signal::Data { bytes, .. }) => dropped += bytes.len() + MESSAGE_WEIGHT,
            Ok(Signal::Dropped(bytes)) => dropped += bytes,
            Ok(_) => {}
            Err(_) => break,
        }
    }
    dropped
}
