//! A tool, prompt or resource that missed its deadline. It is shrunk with short waits, and then
//! has to stay unanswered for as long as a patient client waits.

use super::{Goal, Patience, Reduced, Task};
use crate::runner::{Client, RunOptions};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Script};
use mcp_lockstep_core::trace::Trace;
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

/// The first shrinking waits only this share of the usual time for a call.
const HASTE: u32 = 6;
const SHORTEST_WAIT: Duration = Duration::from_millis(300);
/// The numbers in a call grow by this factor from one trial to the next. The trials wait a third of
/// `--hang-timeout` and look for a rise of a thirtieth, so one of them falls between the two.
const GROWTH: f64 = 8.0;
const TRIAL_SHARE: u32 = 3;
const RISE_SHARE: u32 = 30;

/// What a patient client saw.
enum Wait {
    Hung(Box<Trace>, Violation),
    Died(Box<Trace>, Violation),
    Answered { slowest_call: Duration },
    Excused(Excuse),
}

pub(super) async fn reduce(task: &Task<'_>, hang: &Violation) -> Result<Reduced, Failure> {
    let short = (task.options.call_timeout / HASTE).max(SHORTEST_WAIT);
    let shrunk = shrink(task, short).await?;
    let mut slowest = Duration::ZERO;
    if shrunk.reproduced.0 > 0 {
        match wait_patiently(task, &shrunk.script, hang).await? {
            Wait::Answered { slowest_call } => slowest = slowest_call,
            other => return conclude(task, shrunk, other).await,
        }
    }
    // Short waits may have turned a hang into a call that is merely slow.
    let original = task.as_far_as(hang);
    let wait = wait_patiently(task, &original.script, hang).await?;
    if matches!(wait, Wait::Hung(..)) && shrunk.reproduced.0 > 0 {
        let again = shrink(task, task.options.call_timeout.max(slowest * 2)).await?;
        if again.reproduced.0 > 0
            && again.script != shrunk.script
            && let hung @ Wait::Hung(..) = wait_patiently(task, &again.script, hang).await?
        {
            return conclude(task, again, hung).await;
        }
    }
    match wait {
        Wait::Answered { slowest_call } if slowest_call.max(slowest) < short => {
            Ok(Reduced { reproduced: (0, 1), ..task.untried() })
        }
        wait => conclude(task, original, wait).await,
    }
}

/// For a hang that a patient client has seen already. The script stays as it is, since that wait
/// says nothing of another one.
pub(super) async fn repeat(task: &Task<'_>, hang: &Violation) -> Result<Reduced, Failure> {
    let original = task.as_far_as(hang);
    if task.trace.was_still_working {
        return Ok(Reduced { excuse: Some(STILL_WORKING), ..original });
    }
    let client = Client { is_patient: false, stops_at_hang: true, ..task.options.client };
    let options = RunOptions { fresh: true, client, ..task.options.clone() };
    let runs = (0..task.budget.confirmations).map(|_| task.runner.run(&original.script, &options));
    let traces = futures_util::future::try_join_all(runs).await?;
    let hung = traces.iter().filter(|trace| form_in(trace, hang).is_some()).count();
    Ok(Reduced { reproduced: (hung as u32, traces.len() as u32), ..original })
}

async fn shrink(task: &Task<'_>, call_timeout: Duration) -> Result<Reduced, Failure> {
    let timeout = task.options.timeout.min(call_timeout);
    let client = Client { is_patient: false, ..task.options.client };
    let options = RunOptions { timeout, call_timeout, client, ..task.options.clone() };
    let may_hurry = call_timeout < task.options.call_timeout;
    Task { options: &options, ..*task }.shrink(Patience::Later { may_hurry }).await
}

async fn conclude(task: &Task<'_>, form: Reduced, wait: Wait) -> Result<Reduced, Failure> {
    match wait {
        Wait::Hung(trace, hang) => {
            let reproduced = if form.reproduced.0 > 0 { form.reproduced } else { (1, 1) };
            Ok(Reduced { trace: *trace, goal: Goal::Violation(hang), reproduced, ..form })
        }
        // A server that is slow to die looks silent at first.
        Wait::Died(trace, death) => {
            let options = patient(task.options);
            let (script, goal) = (Arc::new(form.script), Goal::Violation(death));
            let task =
                Task { options: &options, script: &script, trace: &trace, goal: &goal, ..*task };
            task.shrink(Patience::First).await
        }
        Wait::Answered { .. } => Ok(Reduced { excuse: Some(SLOW_CALL), ..form }),
        Wait::Excused(excuse) => Ok(Reduced { excuse: Some(excuse), ..form }),
    }
}

fn patient(options: &RunOptions) -> RunOptions {
    let client = Client { is_patient: true, stops_at_hang: true, ..options.client };
    RunOptions { fresh: true, client, ..options.clone() }
}

fn form_in(trace: &Trace, hang: &Violation) -> Option<Violation> {
    trace.judgement.violations.iter().find(|seen| seen.is_form_of(hang)).cloned()
}

async fn wait_patiently(
    task: &Task<'_>,
    script: &Script,
    hang: &Violation,
) -> Result<Wait, Failure> {
    let options = patient(task.options);
    let mut waiting = pin!(task.runner.run(script, &options));
    let mut trials = pin!(takes_as_long_as_asked(task, script, hang));
    let (trace, were_tried) = tokio::select! {
        biased;
        trace = &mut waiting => (trace?, false),
        is_long_work = &mut trials => match is_long_work? {
            true => return Ok(Wait::Excused(LONG_WORK)),
            false => (waiting.await?, true),
        },
    };
    let death = trace.judgement.violations.iter().find(|it| it.is_death()).cloned();
    Ok(match (form_in(&trace, hang), death) {
        (_, Some(death)) => Wait::Died(Box::new(trace), death),
        (None, None) => Wait::Answered { slowest_call: trace.slowest_call },
        _ if trace.was_still_working => Wait::Excused(STILL_WORKING),
        _ if !were_tried && trials.await? => Wait::Excused(LONG_WORK),
        (Some(hang), None) => Wait::Hung(Box::new(trace), hang),
    })
}

/// A tool that sleeps or counts by an argument takes longer the larger that is. One that hangs
/// above some value answers at once below it.
async fn takes_as_long_as_asked(
    task: &Task<'_>,
    script: &Script,
    hang: &Violation,
) -> Result<bool, Failure> {
    let limit = task.options.hang_timeout;
    let options = RunOptions { hang_timeout: limit / TRIAL_SHARE, ..patient(task.options) };
    let (mut most, mut least_time) = (1.0, None);
    while task.budget.may_vary_calls
        && let Some(smaller) = with_numbers_up_to(most, script, hang, task)
    {
        let trace = task.runner.run(&smaller, &options).await?;
        if form_in(&trace, hang).is_some() {
            break;
        }
        let least = *least_time.get_or_insert(trace.slowest_call);
        if trace.slowest_call > least * 2 + limit / RISE_SHARE {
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
            && concerns::of_request(request, &task.options.facts)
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
