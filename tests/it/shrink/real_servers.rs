//! What needs no installation of tests/servers: the recorded traces, and rmcp in this process.

use crate::support::*;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_core::transcript;
use mcp_lockstep_engine::campaign::{self, Job};
use mcp_lockstep_engine::saved_trace::{KnownGood, SavedTrace};
use mcp_lockstep_engine::settings::{Settings, Target};
use mcp_lockstep_engine::triage::verdict_for;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Level, rules};
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

fn table(path: &str) -> toml::Table {
    toml::from_str(&std::fs::read_to_string(repository(path)).unwrap()).unwrap()
}

fn strings(list: &toml::Value) -> BTreeSet<&str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item.as_str().unwrap()).collect()
}

fn violations(bug: &str, side: &str) -> Vec<Violation> {
    let name = format!("corpus/bugs/{bug}/{side}.trace");
    let text = std::fs::read_to_string(repository(&name)).unwrap();
    SavedTrace::parse(&name, &text).unwrap().judge().violations
}

fn rules_broken(bug: &str, side: &str) -> BTreeSet<&'static str> {
    violations(bug, side).iter().map(|it| it.rule.id).collect()
}

#[test]
fn each_reported_bug_shows_in_its_trace_and_not_in_the_clean_releases() {
    for (name, bug) in table("tests/servers/bugs.toml") {
        let (rules, affected) = (strings(&bug["rules"]), rules_broken(&name, "affected"));
        assert!(!affected.is_disjoint(&rules), "{name}: {affected:?}");
        if bug.get("clean").is_none() {
            continue;
        }
        let clean = rules_broken(&name, "clean");
        assert!(clean.is_disjoint(&rules), "{name}: {clean:?}");
        assert!(clean.is_subset(&affected), "{name}: {clean:?}");
    }
}

#[test]
fn each_reported_bug_gets_its_verdict() {
    let known_good = KnownGood::load(None).unwrap();
    for (name, bug) in table("tests/servers/bugs.toml") {
        let expected = bug.get("verdict").map_or("server-bug", |it| it.as_str().unwrap());
        let mut shown = violations(&name, "affected");
        shown.retain(|it| strings(&bug["rules"]).contains(it.rule.id));
        assert!(known_good.rejected_like(&shown[0]).is_none(), "{name}");
        assert_eq!(verdict_for(shown[0].rule.level).as_str(), expected, "{name}");
    }
}

#[test]
fn every_kept_repro_reads_and_names_a_rule() {
    let repros = transcript::read_all(&[repository("corpus/repros")], &[]).unwrap();
    assert!(!repros.is_empty());
    for (path, repro) in repros {
        let rule = repro.header.rule.as_deref().and_then(rules::find);
        assert!(rule.is_some(), "{}", path.display());
    }
}

#[tokio::test(start_paused = true)]
async fn rmcp_is_accused_of_its_known_violations_alone() {
    let serve = Arc::new(|stream| Box::pin(rmcp_server::serve(stream)) as _);
    let mut settings = Settings::new(Target::InProcess(serve));
    (settings.search.seed, settings.search.cases) = (Some(1), Some(10));
    let mut news = |_: campaign::RunEvent<'_>| ();
    let run = campaign::run(&settings, Job::Fuzz, &mut news, CancellationToken::new());
    let findings = run.await.unwrap().findings;

    let failing = findings.iter().filter(|it| it.level <= Level::Robustness);
    let failing: BTreeSet<&str> = failing.map(|it| it.rule.as_str()).collect();
    let expected = table("tests/servers/expected.toml");
    let expected = &expected["rmcp"]["stdio"];
    assert_eq!(&failing - &strings(&expected["may"]), strings(&expected["gate"]));
    let twice = findings.iter().find(|it| it.rule == "lifecycle.init-once");
    assert_eq!(twice.map(|it| it.verdict), Some(Verdict::Underspecified));
}
