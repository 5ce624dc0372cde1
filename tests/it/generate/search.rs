use super::{FORBIDDEN, cases, messages, profile, steps};
use arbitrary::{Arbitrary, Unstructured};
use mcp_lockstep_core::profile::{Profile, Trigger};
use mcp_lockstep_core::script::{Action, Script, Step};
use mcp_lockstep_core::{generate, transcript};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static ON_EACH_TRANSPORT: LazyLock<Vec<Script>> = LazyLock::new(|| {
    let transports = [Transport::Stdio, Transport::Http, Transport::Sse];
    let on = |transport| all_kinds(&Profile { transport, ..profile() });
    transports.into_iter().flat_map(on).collect()
});

/// Some generated cases, and the tour.
fn all_kinds(profile: &Profile) -> Vec<Script> {
    let mut scripts = cases(profile, 12);
    scripts.extend(generate::tour(profile));
    scripts
}

fn call(name: &str) -> Step {
    Step::send(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}}))
}

#[test]
fn a_seed_and_an_index_name_one_case() {
    let profile = profile();
    let case = |seed, index| generate::case(seed, index, &profile);
    assert_eq!(case(7, 3), case(7, 3));
    assert_ne!(case(7, 3), case(7, 4));
    assert_ne!(case(7, 3), case(3, 7));
}

#[test]
fn zero_bytes_make_a_handshake_and_a_ping() {
    for bytes in [&[][..], &[0; 100]] {
        let script = [Script::arbitrary(&mut Unstructured::new(bytes)).unwrap()];
        let methods: Vec<_> = messages(&script).map(|m| &m["method"]).collect();
        assert_eq!(methods, ["initialize", "notifications/initialized", "ping"]);
    }
}

#[test]
fn every_script_can_be_stored_and_read_again() {
    for script in ON_EACH_TRANSPORT.iter() {
        let stored = script.to_jsonl();
        let read = transcript::parse("case", stored.as_bytes()).unwrap();
        assert_eq!(read.to_jsonl(), stored);
    }
}

#[test]
fn a_tool_that_is_not_callable_is_never_named() {
    for script in ON_EACH_TRANSPORT.iter() {
        assert!(!script.to_jsonl().contains(FORBIDDEN));
    }
}

#[test]
fn a_kept_script_loses_the_calls_that_are_not_allowed_now() {
    let forbidden = call(FORBIDDEN).message().unwrap().clone();
    let kept = Script::of(vec![
        Step { label: Some("a".into()), ..call(FORBIDDEN) },
        Step::new(Action::Await("a".into())),
        Step::send(json!([forbidden])),
        Step::new(Action::Raw(forbidden.to_string().into())),
        call("echo"),
    ]);
    assert_eq!(generate::permitted(&kept, &profile()).steps, [call("echo")]);
}

#[test]
fn an_id_repeats_only_on_purpose() {
    for script in ON_EACH_TRANSPORT.iter() {
        let mut seen = BTreeSet::new();
        for step in script.steps.iter().filter(|step| step.tag != "id.repeated") {
            let request = step.message().filter(|m| m.get("method").is_some());
            let id = request.map(|request| &request["id"]);
            if let Some(id) = id.filter(|id| id.is_string() || id.is_number()) {
                assert!(seen.insert((&step.session, id.to_string())), "{step:?}");
            }
        }
    }
}

#[test]
fn muting_one_tool_leaves_the_other() {
    let is_call_of =
        |step: &Step, name: &str| step.message().is_some_and(|m| m["params"]["name"] == name);
    let count = |scripts: &[Script], name| steps(scripts).filter(|s| is_call_of(s, name)).count();
    let before = cases(&profile(), 12);
    let fatal = steps(&before).filter(|step| is_call_of(step, "echo"));
    let muted = Profile { muted: fatal.map(Trigger::of).collect(), ..profile() };
    let after = cases(&muted, 12);
    assert!(count(&after, "echo") * 10 < count(&before, "echo"));
    assert!(count(&after, "wait") * 2 > count(&before, "wait"));
}

#[test]
fn only_the_chosen_era_is_spoken() {
    let only = |revision| Profile { revisions: vec![revision], ..profile() };
    let modern = all_kinds(&only(Revision::MODERN));
    assert!(messages(&modern).all(|message| message["method"] != "initialize"));
    for script in all_kinds(&only(Revision::V2025_06_18)) {
        assert!(!script.to_jsonl().contains("io.modelcontextprotocol/"));
    }
}

#[test]
fn a_target_that_is_spared_gets_nothing_oversized() {
    let oversized = ["frame.large", "frame.deep", "frame.bottomless", "call.huge"];
    let has_any = |profile| steps(&all_kinds(&profile)).any(|step| oversized.contains(&step.tag));
    assert!(has_any(profile()));
    assert!(!has_any(Profile { oversized: false, ..profile() }));
}

#[test]
fn the_set_up_follows_each_opening_in_its_era() {
    let setup = ["initialize", "vendor/warm-up"];
    let setup =
        setup.map(|method| Step::send(json!({"jsonrpc": "2.0", "id": 1, "method": method})));
    for (revision, at) in [(Revision::LATEST_LEGACY, 2), (Revision::MODERN, 0)] {
        let profile = Profile {
            revisions: vec![revision],
            setup: setup.to_vec(),
            client_info: Some(json!({"name": "mine", "version": "2"})),
            ..profile()
        };
        let script = generate::script(&mut Unstructured::new(&[]), &profile);
        let warm_up = script.steps[at].message().unwrap();
        assert_eq!(warm_up["method"], "vendor/warm-up");
        assert_eq!(warm_up["params"]["_meta"].is_object(), revision.is_modern());
        assert!(script.steps[0].to_line().contains("mine"));
    }
}
