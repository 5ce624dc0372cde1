//! A server has to stay alive and answer: missing replies, crashes and shutting down.

mod blame;
mod exits;
mod missing_replies;

use super::Feature;
use crate::tracker::{Awaited, History, Observation};
use crate::verdicts::Verdicts;
use mcp_lockstep_spec::rules;

pub struct Liveness;

impl Feature for Liveness {
    fn observe(&mut self, seen: &Observation<'_>, history: &History, out: &mut Verdicts<'_>) {
        match *seen {
            Observation::Closed { call, was_owed } => {
                let had_illegal_input = history.channels[call.channel].had_illegal_input;
                if was_owed {
                    out.held(&rules::JSONRPC_REPLY);
                    if had_illegal_input {
                        out.held(&rules::SERVER_KEEPS_SERVING);
                    }
                }
                let is_provoked = call.illegal || had_illegal_input;
                out.held(if is_provoked { &rules::SERVER_SURVIVES } else { &rules::SERVER_CRASH });
            }
            Observation::TimedOut(index, Awaited::Reply) => {
                missing_replies::timed_out(history, index, out)
            }
            Observation::Dropped(index, how) => missing_replies::dropped(history, index, how, out),
            Observation::Late(exchange) => {
                out.retract(|found| found.timed_out && found.exchange == Some(exchange));
            }
            Observation::Exited { status, stderr, standing } => {
                exits::exited(history, status, stderr, standing, out)
            }
            Observation::ShutDown { status, stderr } => {
                exits::shut_down(history, out, status, stderr)
            }
            Observation::Lingered => exits::check_shutdown(history, out, false),
            _ => {}
        }
    }
}
