//! A list may change with time. A request is to blame only if the list stays the same without it.

use super::{Goal, Reduced, Task};
use crate::runner::{Client, RunOptions};
use futures_util::future::try_join_all;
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
pub(super) async fn confirm(task: &Task<'_>, reduced: Reduced) -> Result<Reduced, Failure> {
    let control = match &reduced.goal {
        Goal::Violation(violation) if violation.rule.id == rules::MODERN_LIST_STABLE.id => {
            listing_twice(&reduced.script, violation)
        }
        _ => None,
    };
    let Some(control) = control else {
        return Ok(reduced);
    };
    let options = RunOptions { fresh: true, ..task.options.clone() };
    let began = Instant::now();
    task.runner.run(&reduced.script, &options).await?;
    let pause_before_last = (began.elapsed() * MARGIN).max(SHORTEST_PAUSE);
    let options = RunOptions { client: Client { pause_before_last, ..options.client }, ..options };
    let controls = try_join_all((0..CONTROLS).map(|_| task.runner.run(&control, &options))).await?;
    // A list that changes with time shows a change after the request only now and then.
    let (failed, runs) = reduced.reproduced;
    let changed = failed < runs
        || controls.iter().any(|it| it.judgement.excuses.contains_key(&LIST_CHANGES_BY_ITSELF));
    Ok(Reduced { excuse: reduced.excuse.or(changed.then_some(LIST_CHANGES_BY_ITSELF)), ..reduced })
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
