//! Waits for a server to come up, since no deadline counts before it has.

use super::Watch;
use crate::runner::link::Source;
use mcp_lockstep_core::failure::Failure;
use std::time::Duration;
use tokio::time::Instant;

/// How often to look whether a server that is starting has read its input.
const STARTUP_TICK: Duration = Duration::from_millis(20);
const STARTUP_MARGIN: Duration = Duration::from_millis(200);

impl Watch<'_> {
    pub async fn await_startup(&mut self, link: &mut impl Source) -> Result<(), Failure> {
        while !self.is_deaf && self.is_starting(link) {
            self.attend_startup(link).await?;
        }
        Ok(())
    }

    pub(super) fn is_starting(&mut self, link: &impl Source) -> bool {
        if self.clock.startup.is_none() && link.has_read() == Some(true) {
            self.clock.mark_up();
        }
        self.clock.startup.is_none()
    }

    pub(super) async fn attend_startup(&mut self, link: &mut impl Source) -> Result<(), Failure> {
        let (limit, is_knowable) = (self.options.startup, link.has_read().is_some());
        // Where we cannot see it read, it is taken to be up well after others first answered.
        let usual = self.shared.first_answer.get().filter(|_| !is_knowable);
        if self.clock.age() < usual.map_or(limit, |usual| limit.min(*usual * 2 + STARTUP_MARGIN)) {
            self.listen(link, Instant::now() + STARTUP_TICK).await?;
            if let Some(startup) = self.clock.startup {
                self.shared.first_answer.get_or_init(|| startup);
            }
        } else if is_knowable {
            let limit = humantime::format_duration(limit);
            return Err(self.server.untestable(&format!(
                "did not read its input or answer within {limit} \
                 (if it is slow to start, raise --startup-timeout)"
            )));
        } else {
            self.clock.mark_up();
        }
        Ok(())
    }
}
