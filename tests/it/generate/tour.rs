use super::{profile, steps};
use mcp_lockstep::generate::{remainder, tour};
use mcp_lockstep::script::Script;
use serde_json::Value;

fn case_with(tag: &str) -> (Script, usize) {
    let mut cases = tour(&profile()).into_iter();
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
fn a_server_of_both_eras_is_toured_in_ten_processes() {
    let cases = tour(&profile());
    assert!(cases.len() <= 10, "{}", cases.len());
    assert!(steps(&cases).count() < 1200, "{}", steps(&cases).count());
}

#[test]
fn the_remainder_opens_again_and_avoids_what_was_fatal() {
    let (case, fatal) = case_with("frame.invalid-utf8");
    // The server's death shows at the liveness check that follows.
    let rest = remainder(&case, fatal + 2).unwrap();
    assert_eq!(method(&rest, 0), "initialize");
    assert_eq!(method(&rest, 1), "notifications/initialized");
    assert_eq!(rest.steps[2].tag, "frame.control-byte");
    assert!(
        rest.steps
            .iter()
            .all(|step| step.tag != "frame.invalid-utf8")
    );
    assert_eq!(rest.steps.last(), case.steps.last());
}

#[test]
fn nothing_remains_of_a_case_that_ended_or_never_opened() {
    let (case, _) = case_with("frame.invalid-utf8");
    for steps_run in [0, 1, case.steps.len()] {
        assert_eq!(remainder(&case, steps_run), None);
    }
}
