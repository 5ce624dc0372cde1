//! Waits for a server to start. No deadline counts before then.

use super::Observer;
use crate::runner::source::Source;
use mcp_lockstep_core::failure::Failure;
use std::time::Duration;
use tokio::time::Instant;

/// How often to look whether a server that is starting has read its input.
const STARTUP_TICK: Duration = Duration::from_millis(20);
const STARTUP_MARGIN: Duration = Duration::from_millis(200);

impl Observer<'_> {
    pub async fn await_startup(&mut self, link: &mut impl Source) -> Result<(), Failure> {
        while !self.has_stopped_reading && self.is_starting(link) {
            self.listen_during_startup(link).await?;
        }
        Ok(())
    }

    pub(super) fn is_starting(&mut self, link: &impl Source) -> bool {
        if self.deadlines.startup.is_none() && link.has_read() == Some(true) {
            self.deadlines.mark_started();
        }
        self.deadlines.startup.is_none()
    }

    pub(super) async fn listen_during_startup(
        &mut self,
        link: &mut impl Source,
    ) -> Result<(), Failure> {
        let (limit, can_see_reads) = (self.options.startup, link.has_read().is_some());
        // On systems where we cannot see whether it has read its input, we assume that it has
        // started after twice the time that the first process took to answer.
        let usual = self.shared.first_answer.get().filter(|_| !can_see_reads);
        if self.deadlines.age()
            < usual.map_or(limit, |usual| limit.min(*usual * 2 + STARTUP_MARGIN))
        {
            self.listen(link, Instant::now() + STARTUP_TICK).await?;
            if let Some(startup) = self.deadlines.startup {
                self.shared.first_answer.get_or_init(|| startup);
            }
        } else if can_see_reads {
            let limit = humantime::format_duration(limit);
            return Err(self.server.untestable(&format!(
                "did not read its input or answer within {limit} \
                 (if it is slow to start, raise --startup-timeout)"
            )));
        } else {
            self.deadlines.mark_started();
        }
        Ok(())
    }
}
