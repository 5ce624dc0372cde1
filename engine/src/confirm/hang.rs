//! Confirms that a tool, prompt or resource hangs. The script is shrunk with short waits, and the
//! call then has to stay unanswered for as long as a patient client waits.

use super::live_oracle::LongWait;
use super::task::{Acquittal, Confirmation, Goal, Reproduced, Task};
use super::{rerun, shrinking};
use crate::property::Outcome;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Script};
use mcp_lockstep_model::{Excuse, Violation, concerns};
use serde_json::Value;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub const SLOW_CALL: Excuse = Excuse {
    key: "slow-call",
    reason: "A tool, prompt or resource missed the usual deadline, but answers when we wait \
             longer. Generated cases do not wait for it unless --timeout is raised.",
};
pub const LONG_WORK: Excuse = Excuse {
    key: "long-work",
    reason: "A call had not been answered when we stopped waiting, but smaller numbers in its \
             arguments show that it takes as long as it is asked to. --hang-timeout waits longer.",
};
pub const STILL_WORKING: Excuse = Excuse {
    key: "still-working",
    reason: "A call had not been answered when we stopped waiting, but was still reporting \
             progress. --hang-timeout waits longer.",
};

/// The first shrinking waits only a sixth of the usual time for a call, and at least this long.
const SHORT_WAIT_DIVISOR: u32 = 6;
const SHORTEST_WAIT: Duration = Duration::from_millis(300);
/// The numbers in a call grow by this factor from one trial to the next. The trials wait a third of
/// `--hang-timeout` and look for a rise of a thirtieth, so one of them falls between the two.
const GROWTH: f64 = 8.0;
const TRIAL_DIVISOR: u32 = 3;
const RISE_DIVISOR: u32 = 30;

/// What a patient client saw.
enum Wait {
    Hung(Outcome, Box<Violation>),
    Died(Outcome, Box<Violation>),
    Answered { slowest_call: Duration },
    Excused(Excuse),
}

pub(super) async fn confirm(task: &Task<'_>, hang: &Violation) -> Result<Confirmation, Failure> {
    let mut original = task.untried();
    original.script.steps.truncate(task.steps_until_failure());
    if task.was_waited_out {
        return repeat(task, original, hang).await;
    }
    let call_timeout = task.evaluator.options.call_timeout;
    let short = (call_timeout / SHORT_WAIT_DIVISOR).max(SHORTEST_WAIT);
    let shrunk = shrink(task, short).await?;
    let mut slowest = Duration::ZERO;
    if !shrunk.is_gone() {
        match wait_patiently(task, &shrunk.script, hang).await? {
            Wait::Answered { slowest_call } => slowest = slowest_call,
            other => return conclude(task, shrunk, other).await,
        }
    }
    // Shrinking with short waits may have turned a hang into a call that is merely slow.
    let wait = wait_patiently(task, &original.script, hang).await?;
    if matches!(wait, Wait::Hung(..)) && !shrunk.is_gone() {
        let again = shrink(task, call_timeout.max(slowest * 2)).await?;
        if !again.is_gone()
            && again.script != shrunk.script
            && let hung @ Wait::Hung(..) = wait_patiently(task, &again.script, hang).await?
        {
            return conclude(task, again, hung).await;
        }
    }
    match wait {
        Wait::Answered { slowest_call } if slowest_call.max(slowest) < short => {
            Ok(Confirmation { reproduced: Reproduced { failed: 0, runs: 1 }, ..task.untried() })
        }
        wait => conclude(task, original, wait).await,
    }
}

/// For a hang that a patient client has seen already. The script is not shrunk, since that long
/// wait says nothing about another script.
async fn repeat(
    task: &Task<'_>,
    original: Confirmation,
    hang: &Violation,
) -> Result<Confirmation, Failure> {
    if task.outcome.trace().was_still_working {
        return Ok(Confirmation {
            acquittal: Some(Acquittal::Undecided(STILL_WORKING)),
            ..original
        });
    }
    let impatient = task.evaluator.with(|options| {
        options.client.is_patient = false;
        options.client.stops_at_hang = true;
    });
    rerun::count_failures(task, &impatient, original, |it| it.form_of(hang).is_some()).await
}

async fn shrink(task: &Task<'_>, call_timeout: Duration) -> Result<Confirmation, Failure> {
    let may_shorten = call_timeout < task.evaluator.options.call_timeout;
    let evaluator = &task.evaluator.with(|options| {
        options.timeout = options.timeout.min(call_timeout);
        options.call_timeout = call_timeout;
        options.client.is_patient = false;
    });
    shrinking::shrink(&Task { evaluator, ..*task }, LongWait::ByCaller { may_shorten }).await
}

async fn conclude(
    task: &Task<'_>,
    mut form: Confirmation,
    wait: Wait,
) -> Result<Confirmation, Failure> {
    match wait {
        Wait::Hung(outcome, hang) => {
            if form.is_gone() {
                form.reproduced = Reproduced { failed: 1, runs: 1 };
            }
            Ok(Confirmation { outcome, goal: Goal::Violation(*hang), ..form })
        }
        // A server that is slow to die looks silent at first.
        Wait::Died(outcome, death) => {
            let task = Task {
                evaluator: &rerun::patient(task.evaluator),
                script: &Arc::new(form.script),
                outcome: &outcome,
                goal: &Goal::Violation(*death),
                ..*task
            };
            shrinking::shrink(&task, LongWait::BeforeShrinking).await
        }
        Wait::Answered { .. } => {
            Ok(Confirmation { acquittal: Some(Acquittal::Cleared(SLOW_CALL)), ..form })
        }
        Wait::Excused(excuse) => {
            Ok(Confirmation { acquittal: Some(Acquittal::Undecided(excuse)), ..form })
        }
    }
}

async fn wait_patiently(
    task: &Task<'_>,
    script: &Script,
    hang: &Violation,
) -> Result<Wait, Failure> {
    let patient = rerun::patient(task.evaluator);
    let mut waiting = pin!(rerun::once(&patient, script));
    let mut trials = pin!(takes_as_long_as_asked(task, script, hang));
    let (outcome, were_tried) = tokio::select! {
        biased;
        outcome = &mut waiting => (outcome?, false),
        is_long_work = &mut trials => match is_long_work? {
            true => return Ok(Wait::Excused(LONG_WORK)),
            false => (waiting.await?, true),
        },
    };
    let death = outcome.violations.iter().find(|it| it.is_death()).cloned();
    Ok(match (outcome.form_of(hang).cloned(), death) {
        (_, Some(death)) => Wait::Died(outcome, death.into()),
        (None, None) => Wait::Answered { slowest_call: outcome.trace().slowest_call },
        _ if outcome.trace().was_still_working => Wait::Excused(STILL_WORKING),
        _ if !were_tried && trials.await? => Wait::Excused(LONG_WORK),
        (Some(hang), None) => Wait::Hung(outcome, hang.into()),
    })
}

/// A tool that sleeps or counts by an argument takes longer the larger that argument is. A tool
/// that hangs above some value answers at once below it.
async fn takes_as_long_as_asked(
    task: &Task<'_>,
    script: &Script,
    hang: &Violation,
) -> Result<bool, Failure> {
    let limit = task.evaluator.options.hang_timeout;
    let evaluator = rerun::patient(task.evaluator).with(|it| it.hang_timeout /= TRIAL_DIVISOR);
    let (mut most, mut least_time) = (1.0, None);
    while task.may_shrink
        && let Some(smaller) = with_numbers_up_to(most, script, hang, task)
    {
        let outcome = rerun::once(&evaluator, &smaller).await?;
        if outcome.form_of(hang).is_some() {
            break;
        }
        let time = outcome.trace().slowest_call;
        if time > *least_time.get_or_insert(time) * 2 + limit / RISE_DIVISOR {
            return Ok(true);
        }
        most *= GROWTH;
    }
    Ok(false)
}

/// None if the calls concerned have no larger number.
fn with_numbers_up_to(
    most: f64,
    script: &Script,
    hang: &Violation,
    task: &Task<'_>,
) -> Option<Script> {
    let mut smaller = script.clone();
    for step in &mut smaller.steps {
        if let Action::Send(request) = &mut step.action
            && concerns::of_request(request, &task.evaluator.options.facts)
                .is_some_and(|name| hang.concerns.contains(&name))
            && let Some(arguments) = request.pointer_mut("/params/arguments")
        {
            cap_numbers(arguments, most);
        }
    }
    (smaller != *script).then_some(smaller)
}

fn cap_numbers(value: &mut Value, most: f64) {
    match value {
        Value::Number(number) if number.as_f64().is_some_and(|it| it > most) => {
            *value = (most as u64).into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| cap_numbers(item, most)),
        Value::Object(members) => members.values_mut().for_each(|it| cap_numbers(it, most)),
        _ => {}
    }
}
