//! A property that compares several runs shares confirming and shrinking with conformance.

use super::*;
use mcp_lockstep_core::tools::breach::{Breach, Verdicts};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_engine::confirm::{Budget, Goal, Stability, Task, confirm};
use mcp_lockstep_engine::probe::probe;
use mcp_lockstep_engine::property::{Evaluator, Property, Run};
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Revision, rules};
use std::sync::Arc;
use std::time::Duration;

/// The last step gets the same answer with and without the calls of the tool `peek`.
struct PeekChangesNothing;

impl Property for PeekChangesNothing {
    fn plan<'a>(&'a self, as_written: Run<'a>) -> Vec<Run<'a>> {
        let mut without = as_written.clone();
        without.steps.retain(|step| step.message().is_none_or(|it| it["params"]["name"] != "peek"));
        vec![as_written, without]
    }

    fn judge(&self, runs: &[Run<'_>], traces: &[Trace]) -> Verdicts {
        let last_text = |index: usize| {
            let reply = traces[index].answer(runs[index].steps.len().checked_sub(1)?).reply?;
            reply.pointer("/result/content/0/text")?.as_str()?.parse::<u8>().ok()
        };
        let differ = last_text(0).zip(last_text(1)).is_some_and(|(with, without)| with != without);
        let violation = differ.then(|| Violation {
            rule: &rules::SCRIPT_EXPECT,
            revision: Revision::LATEST_LEGACY,
            cause: "peek changed the count".into(),
            traits: Default::default(),
            earlier_traits: Default::default(),
            concerns: Default::default(),
            crash_site: None,
            summary: String::new(),
            allowed: String::new(),
            exchange: None,
            step: None,
            event: 0,
            timed_out: false,
        });
        let breach = violation.map(|violation| Breach { violation, steps: Default::default() });
        Verdicts { breaches: Vec::from_iter(breach), ..Verdicts::default() }
    }
}

#[tokio::test(start_paused = true)]
async fn a_difference_between_two_runs_is_confirmed_and_shrunk() {
    let settings = Toolbox::settings_for_each_connection(|| {
        let peeks = Arc::new(std::sync::atomic::AtomicU8::new(0));
        let (counter, order) = (peeks.clone(), std::sync::atomic::Ordering::SeqCst);
        Toolbox::default()
            .tool("other", json!({}), |_| text("nothing"))
            .tool("count", json!({}), move |_| text(&peeks.load(order).to_string()))
            .tool("peek", json!({}), move |_| {
                counter.fetch_add(1, order);
                text("peeked")
            })
    });
    let probed = probe(&Runner::new(&settings).unwrap(), &settings).await.unwrap();
    let evaluator = Evaluator {
        property: Arc::new(PeekChangesNothing),
        runner: probed.runner,
        options: probed.options,
    };
    let tools = ["other", "peek", "other", "count", "peek", "other", "count"];
    let text = session(tools.iter().zip(1..).map(|(tool, id)| call(id, tool)));
    let script = Arc::new(transcript::parse("script", text.as_bytes()).unwrap());
    let outcome = evaluator.evaluate(&Vec::from_iter(&script.steps)).await.unwrap();
    assert_eq!((outcome.traces.len(), outcome.violations.len()), (2, 1));

    let time = Duration::from_secs(600);
    let task = Task {
        evaluator: &evaluator,
        script: &script,
        outcome: &outcome,
        goal: &Goal::Violation(outcome.violations[0].clone()),
        budget: &Budget { runs: 1000, time, confirmations: 3, stop: CancellationToken::new() },
        may_shrink: true,
        was_waited_out: false,
    };
    let confirmed = confirm(&task).await.unwrap();
    let messages = confirmed.script.steps.iter().filter_map(|step| step.message());
    let called: Vec<_> = messages.filter_map(|it| it["params"]["name"].as_str()).collect();
    assert_eq!(called, ["peek", "count"]);
    assert_eq!(confirmed.reproduced.stability(), Stability::Steady);
}
