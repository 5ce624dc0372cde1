use crate::trace::*;
use mcp_lockstep_spec::Revision;

#[test]
fn a_second_initialize_may_be_refused_with_any_code() {
    let again = Trace::opened(LATEST).send(initialize(1, LATEST));
    assert_eq!(again.clone().get(error(1, 0)).broken(), NONE);
    assert_eq!(again.get(agreed(1, LATEST)).broken(), ["lifecycle.init-once"]);
}

#[test]
fn of_two_pipelined_initializes_either_may_win_but_not_both() {
    let both = Trace::stdio().send(initialize(1, LATEST)).send(initialize(2, LATEST));
    assert_eq!(both.clone().get(error(1, 0)).get(agreed(2, LATEST)).broken(), NONE);
    assert_eq!(
        both.get(agreed(1, LATEST)).get(agreed(2, LATEST)).broken(),
        ["lifecycle.init-once"]
    );
}

#[test]
fn an_early_request_may_be_served_if_the_handshake_can_have_overtaken_it() {
    let early = Trace::stdio().send(list(1));
    assert_eq!(early.clone().get(listed(1)).broken(), ["lifecycle.pre-handshake-refusal"]);
    assert_eq!(
        early.send(initialize(2, LATEST)).get(listed(1)).get(agreed(2, LATEST)).broken(),
        NONE
    );
}

#[test]
fn a_request_before_initialized_may_go_either_way() {
    let between = Trace::stdio().send(initialize(0, LATEST)).get(agreed(0, LATEST)).send(list(1));
    assert_eq!(between.clone().get(listed(1)).broken(), NONE);
    assert_eq!(between.get(error(1, -32600)).broken(), NONE);
}

#[test]
fn an_unknown_version_gets_a_known_one_or_an_error() {
    let unknown = Trace::stdio().send(initialize(1, "1999-01-01"));
    assert_eq!(unknown.clone().get(agreed(1, LATEST)).broken(), NONE);
    assert_eq!(unknown.clone().get(error(1, -32602)).broken(), NONE);
    assert_eq!(unknown.clone().get(agreed(1, "2024-11-05")).broken(), ["lifecycle.latest-version"]);
    assert_eq!(unknown.get(agreed(1, "1999-01-01")).broken(), ["lifecycle.version-negotiation"]);
}

#[test]
fn a_version_that_may_yet_be_published_can_be_echoed() {
    assert_eq!(
        Trace::stdio().send(initialize(1, "2027-03-01")).get(agreed(1, "2027-03-01")).broken(),
        NONE
    );
}

#[test]
fn only_a_supported_version_has_to_be_echoed() {
    let mut countered = Trace::stdio().send(initialize(1, "2025-03-26")).get(agreed(1, LATEST));
    assert_eq!(countered.clone().broken(), ["lifecycle.version-negotiation"]);
    countered.facts.offers.remove(&Revision::V2025_03_26);
    assert_eq!(countered.broken(), NONE);
}

#[test]
fn a_refused_step_leaves_the_state_as_it_was() {
    let refused = Trace::opened(LATEST).send(initialize(1, LATEST)).get(error(1, 0)).send(list(2));
    assert_eq!(refused.clone().get(listed(2)).broken(), NONE);
    assert_eq!(refused.get(error(2, -32600)).broken(), ["lifecycle.state-kept"]);
}

#[test]
fn a_server_may_close_after_an_orderly_refusal_but_not_instead_of_one() {
    let early = Trace::stdio().send(list(1));
    assert_eq!(
        early.clone().get(error(1, -32602)).send(ping(2)).exit("exit code 1").broken(),
        NONE
    );
    assert_eq!(early.exit("exit code 1").broken(), ["server.survives"]);
}

#[test]
fn what_an_accepted_second_initialize_changes_is_no_further_finding() {
    let again = Trace::opened(LATEST).send(initialize(1, "2099-01-01")).get(agreed(1, LATEST));
    assert_eq!(again.send(ping(2)).get(error(2, -32601)).broken(), ["lifecycle.init-once"]);
}

#[test]
fn dying_after_a_refusal_is_not_orderly() {
    let refused = Trace::stdio().send(list(1)).get(error(1, -32602));
    assert_eq!(refused.exit("signal 11").broken(), ["server.survives"]);
}

#[test]
fn a_crash_on_any_request_does_not_stand_for_a_crash_on_one() {
    let crash = |trace: Trace| trace.send(ping(9)).exit("exit code 1").violations().remove(0);
    let (on_any, on_one) =
        (crash(Trace::opened(LATEST)), crash(Trace::opened(LATEST).send(list(1))));
    assert!(on_any.has_marks(&on_any.marks()));
    assert!(!on_one.has_marks(&on_any.marks()));
}

#[test]
fn a_crash_after_illegal_input_shrinks_to_the_crash_on_legal_input() {
    let crash = |trace: Trace| trace.send(list(5)).exit("signal 6").violations().remove(0);
    let tainted = crash(Trace::opened(LATEST).send_raw(b"{"));
    let legal = crash(Trace::opened(LATEST));
    assert_eq!([tainted.rule.id, legal.rule.id], ["server.survives", "server.crash"]);
    assert!(legal.is_form_of(&tainted) && legal.explains(&tainted));
    assert!(!tainted.is_form_of(&legal));
}

#[test]
fn a_server_that_has_stopped_has_not_ignored_a_second_initialize() {
    let again = |trace: Trace| trace.send(initialize(2, LATEST)).deadline().broken();
    assert_eq!(again(Trace::opened(LATEST)), ["lifecycle.init-once"]);
    let stuck = Trace::opened(LATEST).send(list(1)).send(ping(3)).get(pong(3)).send(list(4));
    assert!(!again(stuck).contains(&"lifecycle.init-once"));
}
