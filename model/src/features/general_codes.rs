//! Withdraws complaints about an error code that the server proves to give to any request.

use super::Feature;
use crate::tracker::{GENERAL_CODE, History, Observation, PerChannel};
use crate::verdicts::{SharedCause, Verdicts};
use crate::wire::names::INTERNAL_ERROR;

#[derive(Default)]
pub struct GeneralCodes {
    /// The events that broke a rule with a code that may yet prove general, each with that code.
    accused: PerChannel<Vec<(usize, i64)>>,
}

impl Feature for GeneralCodes {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        let Observation::Answered(reply) = *seen else { return };
        let accused = self.accused.of(reply.call.channel);
        if reply.result.is_some() {
            // A rate limit comes and goes, but an earlier internal error had a cause of its own.
            return accused.retain(|(_, code)| *code != INTERNAL_ERROR);
        }
        let Some(code) = reply.declining_code() else { return };
        if reply.has_general_code {
            let wrong_code = SharedCause::WrongCode.to_string();
            for (event, _) in accused.extract_if(.., |(_, earlier)| *earlier == code) {
                if out.retract(|found| found.event == event && found.cause.starts_with(&wrong_code))
                {
                    out.excuse(GENERAL_CODE);
                }
            }
        }
        if out.violations().last().is_some_and(|found| found.event == out.event()) {
            accused.push((out.event(), code));
        }
    }
}
