//! A list may change with time. A request is to blame only if the list stays the same without it.

use super::rerun;
use super::task::{Acquittal, Confirmation, Task};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Script, Step};
use mcp_lockstep_model::{LIST_CHANGES_BY_ITSELF, Violation};
use mcp_lockstep_spec::rules;
use serde_json::json;
use std::time::Duration;
use tokio::time::Instant;

/// The control run waits this many times as long as the failing steps take, and at least this long.
const MARGIN: u32 = 2;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const CONTROLS: usize = 3;

/// Lists twice with nothing but a pause in between, and excuses the failure if the two differ.
pub(super) async fn confirm(
    task: &Task<'_>,
    shrunk: Confirmation,
) -> Result<Confirmation, Failure> {
    let change = shrunk.goal.violation().filter(|it| it.rule.id == rules::MODERN_LIST_STABLE.id);
    let Some(control) = change.and_then(|change| listing_twice(&shrunk.script, change)) else {
        return Ok(shrunk);
    };
    let began = Instant::now();
    rerun::once(task.evaluator, &shrunk.script).await?;
    let pause = (began.elapsed() * MARGIN).max(SHORTEST_PAUSE);
    let pausing = task.evaluator.with(|options| options.client.pause_before_last = pause);
    let controls = rerun::from_scratch(&pausing, &control, CONTROLS).await?;
    // A list that changes with time shows a change after the request only now and then.
    let changed = shrunk.reproduced.failed < shrunk.reproduced.runs
        || controls
            .iter()
            .any(|it| it.trace().judgement.excuses.contains_key(&LIST_CHANGES_BY_ITSELF));
    let acquittal =
        shrunk.acquittal.or(changed.then_some(Acquittal::Cleared(LIST_CHANGES_BY_ITSELF)));
    Ok(Confirmation { acquittal, ..shrunk })
}

/// The request that showed the change, twice, each followed from the first page to the last.
fn listing_twice(script: &Script, violation: &Violation) -> Option<Script> {
    let original = script.steps.get(violation.step?)?;
    let meta = &original.message()?["params"]["_meta"];
    let listing = |id: u8| {
        let params = json!({"_meta": meta});
        // The cause of such a violation is the list's method.
        let request =
            json!({"jsonrpc": "2.0", "id": id, "method": violation.cause, "params": params});
        Step { follow: true, headers: original.headers.clone(), ..Step::new(Action::Send(request)) }
    };
    Some(Script::of(vec![listing(1), listing(2)]))
}
