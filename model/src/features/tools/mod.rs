//! Tools: their definitions, and their behaviour against their own schemas.

mod calls;
mod definitions;
mod parameter_names;
mod portability;
mod refusals;
mod schema_boundaries;

use super::Feature;
use crate::tracker::{Form, History, Observation, PerChannel};
use crate::verdicts::Verdicts;

#[derive(Default)]
pub struct Tools(PerChannel<(definitions::Definitions, refusals::Refusals)>);

impl Feature for Tools {
    fn observe(&mut self, seen: &Observation<'_>, _: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Answered(reply)
                if reply.call.method() == "tools/list" && reply.call.is_clear_and_well_formed() =>
            {
                if let Some(result) = reply.complete_result() {
                    self.0.of(reply.call.channel).0.check_page(reply, &result["tools"], out);
                }
            }
            Observation::Answered(reply)
                if reply.call.method() == "tools/call" && reply.reached_handler =>
            {
                let (definitions, refusals) = self.0.of(reply.call.channel);
                if let Some(name) = reply.call.target().filter(|_| reply.call.form == Form::Legal) {
                    calls::check(reply, name, definitions.schemas_of(name, reply), refusals, out);
                }
            }
            Observation::Notified(notice) if notice.method.ends_with("/list_changed") => {
                self.0.of(notice.arrival.channel).0.forget_schemas()
            }
            _ => {}
        }
    }
}
