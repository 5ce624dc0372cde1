//! Why part of a script was not sent, or was sent and never judged.

use crate::script::{Script, Step};
use crate::trace::Trace;
use mcp_lockstep_model::names::{SESSION_HEADER, TRY_LATER};
use mcp_lockstep_model::{Credential, Event, Limit};
use mcp_lockstep_spec::Transport;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

/// Steps are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unfinished {
    /// The server still asked us to try later when we gave up.
    Unavailable {
        step: usize,
        status: u16,
    },
    /// The same for a pipelined step, which is sent only once.
    Throttled {
        step: usize,
        status: u16,
    },
    /// The server refused the user's own credentials.
    Unauthorized {
        step: usize,
    },
    Limit {
        step: usize,
        limit: Limit,
    },
    /// The server had ended the session in which this step was sent.
    SessionEnded {
        step: usize,
    },
    /// The step needs a value that no earlier reply gave, or comes after the input was closed.
    Unsendable {
        step: usize,
    },
    /// The server ended or stopped answering before this step was sent.
    Stopped {
        step: usize,
        has_ended: bool,
    },
}

impl Unfinished {
    pub fn of(script: &Script, trace: &Trace) -> Option<Self> {
        let limit = trace.events.iter().find_map(|event| match event {
            Event::LimitReached { limit } if *limit != Limit::Pages => Some(*limit),
            _ => None,
        });
        if let Some(limit) = limit {
            return Some(Self::Limit { step: trace.steps_run.saturating_sub(1), limit });
        }
        let has_ended = matches!(trace.events.last(), Some(Event::Exit { .. }));
        let stopped = Self::Stopped { step: trace.steps_run, has_ended };
        let by_status = || turned_away(script, trace).or_else(|| lost_session(script, trace));
        (trace.transport != Transport::Stdio)
            .then(by_status)
            .flatten()
            .or((trace.steps_run < script.steps.len()).then_some(stopped))
            .or_else(|| trace.skipped_steps(script).first().map(|&step| Self::Unsendable { step }))
    }
}

/// The first step that got 404 in a session that the server had issued and we had not deleted.
fn lost_session(script: &Script, trace: &Trace) -> Option<Unfinished> {
    let (mut deleted, mut in_session) = (HashSet::new(), HashMap::new());
    trace.events.iter().find_map(|event| match event {
        Event::Sent { exchange, step, http: Some(http), .. } => {
            let (session, step) = (http.headers.get(SESSION_HEADER)?, (*step)?);
            if http.method == "DELETE" {
                deleted.insert(session);
            } else if !deleted.contains(session) && is_ordinary(script.steps.get(step)?) {
                in_session.insert(*exchange, step);
            }
            None
        }
        Event::Head { exchange, status: 404, .. } => {
            Some(Unfinished::SessionEnded { step: *in_session.get(exchange)? })
        }
        _ => None,
    })
}

/// The last step whose last HTTP status kept it from the server, unless the script expects that.
fn turned_away(script: &Script, trace: &Trace) -> Option<Unfinished> {
    let (mut steps, mut outcomes) = (HashMap::new(), BTreeMap::new());
    for event in &trace.events {
        match event {
            Event::Sent { exchange, step: Some(step), .. } => _ = steps.insert(*exchange, *step),
            Event::Head { exchange, status, .. } => {
                if let Some(step) = steps.get(exchange) {
                    let (last, tries) = outcomes.entry(*step).or_insert((0, 0));
                    (*last, *tries) = (*status, *tries + 1);
                }
            }
            _ => {}
        }
    }
    let rule = script.header.rule.as_deref();
    let is_on_authorization = rule.is_some_and(|rule| rule.starts_with("auth."));
    outcomes.into_iter().rev().find_map(|(step, (status, tries))| {
        let written = script.steps.get(step)?;
        if written.expect.as_ref().is_some_and(|expect| expect.status == Some(status)) {
            None
        } else if TRY_LATER.contains(&status) && (written.wait || tries > 1) {
            Some(Unfinished::Unavailable { step, status })
        } else if TRY_LATER.contains(&status) {
            Some(Unfinished::Throttled { step, status })
        } else {
            let is_locked_out = status == 401 && !is_on_authorization && is_ordinary(written);
            is_locked_out.then_some(Unfinished::Unauthorized { step })
        }
    })
}

/// Whether the step is an ordinary message, which the script leaves to the model to judge.
fn is_ordinary(step: &Step) -> bool {
    step.message().is_some()
        && step.token == Credential::Configured
        && step.headers.is_empty()
        && step.expect.is_none()
}

impl fmt::Display for Unfinished {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unavailable { step, status } => {
                write!(out, "step {} got HTTP {status} on every try", step + 1)
            }
            Self::Throttled { step, status } => {
                write!(out, "step {} got HTTP {status}; --rate slows the client down", step + 1)
            }
            Self::Unauthorized { step } => {
                write!(
                    out,
                    "step {} got HTTP 401, so it needs a valid --token or --header",
                    step + 1
                )
            }
            Self::Limit { step, limit } => {
                write!(out, "we stopped reading at step {}. {}", step + 1, limit.excuse().reason)
            }
            Self::SessionEnded { step } => {
                write!(out, "the server had ended the session by step {}", step + 1)
            }
            Self::Unsendable { step } => write!(
                out,
                "step {} could not be sent: it needs a value that no earlier reply gave, or its \
                 connection was closed",
                step + 1
            ),
            Self::Stopped { step, has_ended: true } => {
                write!(out, "the server ended before step {} was sent", step + 1)
            }
            Self::Stopped { step, has_ended: false } => write!(
                out,
                "the server stopped answering before step {} was sent; --timeout sets how long to wait",
                step + 1
            ),
        }
    }
}
