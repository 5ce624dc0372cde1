//! Each test starts from a script, runs a pass, and reaches exactly one result.

use super::*;
use crate::script::{Action, Header, Step};
use futures_util::FutureExt;
use serde_json::{Value, json};

struct Predicate<F> {
    fails: F,
    runs: usize,
}

impl<F: Fn(&[TrackedStep]) -> bool + Send> Oracle for Predicate<F> {
    async fn fails(&mut self, steps: &[TrackedStep]) -> Result<bool, OutOfBudget> {
        self.runs += 1;
        Ok((self.fails)(steps))
    }
}

fn shrinker<F: Fn(&[TrackedStep]) -> bool + Send>(
    start: &[Step],
    fails: F,
) -> Shrinker<Predicate<F>> {
    let steps = track(&crate::script::Script::of(start.to_vec()).into(), None);
    assert!(fails(&steps), "the start must fail");
    Shrinker::new(steps, Revision::LATEST_LEGACY, Predicate { fails, runs: 0 })
}

fn best<O: Oracle>(shrinker: &Shrinker<O>) -> Vec<Step> {
    script(&Header::default(), shrinker.best()).steps
}

fn shrink_with(
    start: &[Step],
    passes: &[Pass],
    fails: impl Fn(&[TrackedStep]) -> bool + Send,
) -> Vec<Step> {
    let mut shrinker = shrinker(start, fails);
    assert_eq!(shrinker.run_to_fixed_point(passes).now_or_never(), Some(Ok(())));
    best(&shrinker)
}

fn request(id: impl Into<Value>, method: &str) -> Step {
    Step::send(json!({"jsonrpc": "2.0", "id": id.into(), "method": method}))
}

fn with_params(id: impl Into<Value>, method: &str, params: Value) -> Step {
    Step::send(json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params}))
}

fn call(name: &str, arguments: Value) -> Step {
    with_params(2, "tools/call", json!({"name": name, "arguments": arguments}))
}

fn cancel(id: impl Into<Value>) -> Step {
    let params = json!({"requestId": id.into()});
    Step::send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
}

fn initialize(id: impl Into<Value>, version: &str, client: &str) -> Step {
    let client = json!({"name": client, "version": "1"});
    let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    with_params(id, "initialize", params)
}

fn initialized() -> Step {
    Step::send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
}

fn opened(steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let opening = [initialize(1, "2025-11-25", "c"), initialized()];
    opening.into_iter().chain(steps).collect()
}

fn has(steps: &[TrackedStep], method: &str) -> bool {
    steps.iter().any(|step| step.method() == Some(method))
}

fn argument<'a>(steps: &'a [TrackedStep], name: &str) -> Option<&'a Value> {
    steps.last()?.at("/params/arguments")?.get(name)
}

fn changed(mut step: Step, change: impl FnOnce(&mut Step)) -> Step {
    change(&mut step);
    step
}

#[test]
fn bisection_costs_grow_with_the_logarithm_of_the_length() {
    let culprits = ["tools/list", "prompts/list", "resources/list"];
    let runs = |length: usize| {
        let mut start = opened((0..length).map(|_| request(2, "ping")));
        for (tenths, method) in [1, 5, 9].into_iter().zip(culprits) {
            start[length * tenths / 10] = request(2, method);
        }
        let mut shrinker = shrinker(&start, |steps| culprits.iter().all(|m| has(steps, m)));
        shrinker.run(Pass::Bisect).now_or_never();
        assert_eq!(best(&shrinker), opened(culprits.map(|m| request(2, m))));
        shrinker.oracle.runs
    };
    let (short, long) = (runs(100), runs(1000));
    assert!(short <= 25 && long <= short + 12, "{short}, {long}");
}

#[test]
fn an_orderly_client_keeps_its_handshake() {
    let start = opened([request(2, "ping"), request(3, "tools/list")]);
    let end = shrink_with(&start, &[Pass::DeleteGroups], |s| has(s, "tools/list"));
    assert_eq!(end, opened([request(3, "tools/list")]));
    let end = shrink_with(&start, &[Pass::DeleteGroups], |s| has(s, "ping"));
    assert_eq!(end, [request(2, "ping")]);
}

#[test]
fn a_step_takes_its_dependants_and_its_label_along() {
    let labelled = |id, label: &str| changed(request(id, "ping"), |s| s.label = Some(label.into()));
    let awaiting = |label: &str| Step::new(Action::Await(label.into()));
    let start = [labelled(1, "a"), labelled(2, "b"), awaiting("a"), awaiting("b")];
    let awaits_2 = |steps: &[TrackedStep]| {
        let source = steps.iter().find(|p| p.request_id() == Some(&json!(2)));
        let label = source.and_then(|step| step.label.as_deref());
        label.is_some_and(|label| steps.iter().any(|step| step.needs() == [label]))
    };
    let end = shrink_with(&start, &[Pass::DeleteGroups], awaits_2);
    assert_eq!(end, [labelled(2, "r1"), awaiting("r1")]);
}

#[test]
fn the_last_session_becomes_the_default_one() {
    let mut start = opened([request(2, "prompts/list")]);
    let in_b = |step| changed(step, |s| s.session = Some("b".into()));
    start.extend(opened([request(2, "tools/list")]).into_iter().map(in_b));
    let end = shrink_with(&start, &[Pass::DeleteGroups], |s| has(s, "tools/list"));
    assert_eq!(end, opened([request(2, "tools/list")]));
}

#[test]
fn only_the_option_that_matters_stays() {
    let origin = |step: &mut Step| drop(step.headers.insert("origin".into(), json!("null")));
    let busy = changed(changed(request(1, "ping"), origin), |step| {
        step.headers.insert("accept".into(), Value::Null);
        (step.wait, step.frame.crlf, step.frame.split) = (false, true, vec![3]);
    });
    let end = shrink_with(&[busy], &[Pass::DropOptions], |s| s[0].headers.contains_key("origin"));
    assert_eq!(end, [changed(request(1, "ping"), origin)]);
}

#[test]
fn the_handshake_takes_the_latest_version_that_fails() {
    let start = [initialize(1, "2024-11-05", "desktop")];
    let end =
        shrink_with(&start, &[Pass::Handshake], |s| s[0].initialize_version() < Some("2025-06"));
    assert_eq!(end, [initialize(1, "2025-03-26", "c")]);
    let end = shrink_with(&[initialize(1, "banana", "desktop")], &[Pass::Handshake], |s| {
        s[0].initialize_version().and_then(Revision::parse).is_none()
    });
    assert_eq!(end, [initialize(1, "1999-01-01", "c")]);
}

#[test]
fn a_cancellation_follows_its_renumbered_request() {
    let start = [request("a", "ping"), request(-7, "ping"), cancel(-7)];
    let end = shrink_with(&start, &[Pass::Renumber], |_| true);
    assert_eq!(end, [request(1, "ping"), request(2, "ping"), cancel(2)]);
}

#[test]
fn an_id_that_must_repeat_still_repeats() {
    let start = [request("a", "ping"), request("a", "ping")];
    let end = shrink_with(&start, &[Pass::Renumber], |s| s[0].request_id() == s[1].request_id());
    assert_eq!(end, [request(1, "ping"), request(1, "ping")]);
}

#[test]
fn values_shrink_to_the_part_that_matters() {
    let text = format!("{}\u{2028}{}", "before ".repeat(30), "after ".repeat(30));
    let start = opened([call("echo", json!({"n": 77_777, "deep": [[{"a": 1}]], "text": text}))]);
    let end = shrink_with(&start, &[Pass::Values], |steps| {
        let text = argument(steps, "text").and_then(Value::as_str);
        text.is_some_and(|text| text.contains('\u{2028}'))
            && argument(steps, "n").and_then(Value::as_u64) > Some(1000)
            && steps[2].at("/params/name").is_some()
    });
    assert_eq!(end, opened([call("echo", json!({"n": 1001, "text": "\u{2028}"}))]));
}

#[test]
fn a_hole_shrinks_to_its_threshold() {
    let nested = |depth: u64| [with_params(1, "ping", json!({"a": {"$nest": depth}}))];
    let end = shrink_with(&nested(300), &[Pass::Values], |steps| {
        steps[0].at("/params/a/$nest").and_then(Value::as_u64) >= Some(128)
    });
    assert_eq!(end, nested(128));
}

#[test]
fn raw_bytes_shrink_but_a_bad_byte_keeps_a_message_around_it() {
    let raw = |bytes: &[u8]| [Step::new(Action::Raw(bytes.to_vec()))];
    let holds = |byte: u8| move |s: &[TrackedStep]| matches!(&s[0].action, Action::Raw(bytes) if bytes.contains(&byte));
    let end = shrink_with(&raw(b"not {json at all"), &[Pass::Values], holds(b'{'));
    assert_eq!(end, raw(b"{"));
    let end = shrink_with(&raw(b"\xfe\xff"), &[Pass::Values], holds(0xff));
    let ping = b"{\"jsonrpc\":\"2.0\",\"id\":100,\"method\":\"ping\",\"params\":{\"x\":\"\xff\"}}";
    assert_eq!(end, raw(ping));
}

#[test]
fn a_batch_shrinks_to_one_member() {
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let start = [Step::send(json!([ping(1), ping(2), ping(3)]))];
    let end = shrink_with(&start, &[Pass::Values], |s| s[0].at("/0").is_some());
    assert_eq!(end, [Step::send(json!([ping(1)]))]);
}

#[test]
fn no_candidate_calls_another_tool_or_leaves_the_fixture() {
    let start = opened([call("read_all", json!({"from": "{fixture}/a", "note": "a/../.."}))]);
    let end = shrink_with(&start, &[Pass::Values], |steps| {
        let name = steps[2].at("/params/name");
        assert!(name.is_none_or(|name| name == "read_all"));
        assert!(argument(steps, "from").is_none_or(|from| from == "{fixture}/a"));
        let note = argument(steps, "note").and_then(Value::as_str);
        assert!(note.is_none_or(|note| !note.starts_with(['/', '.'])));
        name.is_some() && argument(steps, "from").is_some()
    });
    assert_eq!(end, opened([call("read_all", json!({"from": "{fixture}/a"}))]));
}

#[test]
fn a_good_guess_takes_one_run() {
    let start = [
        initialize("i", "2025-11-25", "desktop"),
        initialized(),
        request(8, "ping"),
        changed(request(9, "tools/list"), |step| step.wait = false),
    ];
    let mut shrinker = shrinker(&start, |steps| has(steps, "tools/list"));
    assert_eq!(shrinker.guess(&[vec![3]]).now_or_never(), Some(Ok(true)));
    assert_eq!(best(&shrinker), opened([request(2, "tools/list")]));
    assert_eq!(shrinker.oracle.runs, 1);
}

#[test]
fn different_scripts_with_one_cause_end_alike() {
    let digits = |steps: &[TrackedStep]| {
        let mut ids = steps.iter().filter_map(|step| step.request_id()?.as_str());
        ids.any(|id| id.parse::<u64>().is_ok())
    };
    let one = opened([request(2, "ping"), request("837", "tools/list")]);
    let other = [initialize("42", "2024-11-05", "desktop"), initialized()];
    let end = shrink_with(&one, &Pass::ALL, digits);
    assert_eq!(end, [request("1", "ping")]);
    assert_eq!(end, shrink_with(&other, &Pass::ALL, digits));
}
