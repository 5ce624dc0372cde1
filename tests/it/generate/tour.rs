use super::{profile, steps};
use mcp_lockstep_core::generate::{remainder, tour};
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_engine::probe;
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_engine::settings::Settings;
use mcp_lockstep_engine::settings::Target;
use mcp_lockstep_model::lifecycle::{Input, Phase, TABLE};
use mcp_lockstep_spec::{Revision, Transport};
use mcp_lockstep_specimen as specimen;
use serde_json::Value;
use std::collections::BTreeSet;

fn case_with(tag: &str) -> (Script, usize) {
    let mut cases = tour(&profile()).into_iter().rev();
    let found = cases.find_map(|case| {
        let at = case.steps.iter().position(|step| step.tag == tag)?;
        Some((case, at))
    });
    found.unwrap()
}

fn method(case: &Script, at: usize) -> &Value {
    &case.steps[at].message().unwrap()["method"]
}

#[test]
fn a_server_of_both_eras_is_toured_in_eleven_processes() {
    let cases = tour(&profile());
    assert!(cases.len() <= 11, "{}", cases.len());
    assert!(steps(&cases).count() < 1100, "{}", steps(&cases).count());
}

#[test]
fn no_case_holds_more_than_a_third_of_the_tour() {
    let lengths: Vec<_> = tour(&profile()).iter().map(|case| case.steps.len()).collect();
    assert!(lengths.iter().max().unwrap() * 3 <= lengths.iter().sum(), "{lengths:?}");
}

#[test]
fn each_era_gets_the_illegal_input_whatever_else_is_spoken() {
    use Revision as R;
    for transport in [Transport::Stdio, Transport::Http] {
        for revisions in [vec![R::MODERN], vec![R::V2024_11_05], R::ALL.to_vec()] {
            let eras: BTreeSet<_> = revisions.iter().map(|it| it.is_modern()).collect();
            let cases = tour(&Profile { transport, revisions, ..profile() });
            let count = |tag| steps(&cases).filter(|step| step.tag == tag).count();
            assert_eq!(count("envelope.no-method"), eras.len());
            assert_eq!(count("call.long"), 1);
            let longest = cases.iter().max_by_key(|case| case.steps.len());
            assert!(eras.len() == 1 || longest == cases.last());
        }
    }
}

#[test]
fn the_remainder_opens_again_and_avoids_what_was_fatal() {
    let (case, fatal) = case_with("frame.invalid-utf8");
    // The server's death shows at the liveness check that follows.
    let rest = remainder(&case, fatal + 2, &[], true).unwrap().rest.unwrap();
    assert_eq!(method(&rest, 0), "initialize");
    assert_eq!(method(&rest, 1), "notifications/initialized");
    assert_eq!(rest.steps[2].tag, case.steps[fatal + 2].tag);
    assert!(rest.steps.iter().all(|step| step.tag != "frame.invalid-utf8"));
    assert_eq!(rest.steps.last(), case.steps.last());
}

#[test]
fn nothing_remains_of_a_case_that_ended_or_never_opened() {
    let (case, _) = case_with("frame.invalid-utf8");
    for steps_run in [0, 1] {
        assert!(remainder(&case, steps_run, &[], true).is_none());
    }
    assert!(remainder(&case, case.steps.len(), &[], true).unwrap().rest.is_none());
}

#[tokio::test(start_paused = true)]
async fn the_tour_takes_a_correct_server_through_every_row_of_the_lifecycle() {
    let settings = Settings::new(Target::in_process(specimen::server(specimen::Config::default())));
    let runner = Runner::new(&settings).unwrap();
    let probed = probe::probe(&runner, &settings).await.unwrap();
    let mut covered = BTreeSet::new();
    for case in tour(&probed.profile) {
        let trace = runner.run(&case, &probed.options).await.unwrap();
        covered.extend(trace.judgement.transitions);
    }
    for (index, row) in TABLE.iter().enumerate() {
        let needs_http = row.input == Input::Delete || row.from == Phase::Ended;
        assert_eq!(covered.contains(&index), !needs_http, "{row:?}");
    }
}
