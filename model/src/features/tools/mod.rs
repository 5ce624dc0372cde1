//! Tools: their definitions, and their behaviour against their own schemas.

mod calls;
mod definitions;
mod parameter_names;
mod portability;
mod refusals;
mod schema_boundaries;

pub use refusals::{lacks_arguments, lacks_parameter};

use super::Feature;
use crate::tracker::{Form, History, Observation, PerChannel, Reply};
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
                if let Some(name) = reply.call.target().filter(|_| is_plain_call(reply)) {
                    calls::check(reply, name, definitions.schemas_of(name, reply), refusals, out);
                }
            }
            Observation::TaskFinished(reply) => {
                let (definitions, _) = self.0.of(reply.call.channel);
                if let Some(name) = reply.call.target()
                    && let Some(schemas) = definitions.schemas_of(name, reply)
                    && let Some(result) = reply.complete_result().filter(|it| it["isError"] != true)
                {
                    calls::check_output(reply, name, result, schemas, out);
                }
            }
            Observation::Notified(notice) if notice.method.ends_with("/list_changed") => {
                self.0.of(notice.arrival.channel).0.forget_schemas()
            }
            _ => {}
        }
    }
}

/// A call that asks for a task may be refused for that, whatever its arguments are.
fn is_plain_call(reply: &Reply<'_>) -> bool {
    reply.call.form == Form::Legal && !reply.call.asks_for_task()
}
