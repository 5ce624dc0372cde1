//! What spec/sdk says of each SDK agrees with the docs, and with the traces of reported bugs.

use crate::support::*;
use mcp_lockstep_core::finding::Origin;
use mcp_lockstep_engine::saved_trace::SavedTrace;
use mcp_lockstep_engine::witness::{Sighting, Suspect, attribute};
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::sdk::{Recording, recordings};
use mcp_lockstep_spec::{SDKS, Transport};

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn recording(name: &str) -> &'static Recording {
    let (_, release) = SDKS.iter().find(|(known, _)| *known == name).unwrap();
    recordings().iter().find(|it| it.sdk == *release).unwrap()
}

#[test]
fn no_sdk_is_recorded_as_keeping_a_rule_that_the_docs_say_it_breaks() {
    let (page, mut claims, mut missing) = (read("docs/findings.md"), 0, Vec::new());
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let [_, rules, _, on_stdio, on_http, _] = Vec::from_iter(row.split('|'))[..] else {
            panic!(
                "a row of findings has a rule, what happens, and a cell for each transport: {row}"
            )
        };
        for (transport, cell) in [(Transport::Stdio, on_stdio), (Transport::Http, on_http)] {
            let names = SDKS.iter().map(|(name, _)| *name);
            for name in names.filter(|name| cell.split(',').any(|it| it.trim() == *name)) {
                for rule in rules.split('`').skip(1).step_by(2) {
                    let mut conducts = recording(name).answers[&transport].iter();
                    if !conducts.any(|(it, conduct)| {
                        family(it) == family(rule) && !conduct.breaches.is_empty()
                    }) {
                        missing.push((name, transport, rule));
                    }
                    claims += 1;
                }
            }
        }
    }
    assert!(missing.is_empty() && claims > 50, "{missing:?} of {claims}");
}

#[test]
fn each_reported_bug_has_its_origin_and_the_release_that_fixes_it() {
    let bugs: toml::Table = toml::from_str(&read("tests/servers/bugs.toml")).unwrap();
    let mut wrong = Vec::new();
    for (name, bug) in bugs {
        let path = format!("corpus/bugs/{name}/affected.trace");
        let trace = SavedTrace::parse(&path, &read(&path)).unwrap();
        let is_the_bug = |rule: &str| bug["rules"].as_array().unwrap().contains(&rule.into());
        let violations = trace.judge().violations;
        let violation = violations.iter().find(|it| is_the_bug(it.rule.id)).unwrap();
        let sdk = recording(if name.starts_with("python") { "py1" } else { "ts2" });
        let seen = Sighting::new(violation, trace.transport, &trace.events);
        let found = attribute(Suspect { sdk: Some(sdk), paginates: false }, &seen);
        let is_fixed = found.fixed_in.is_some() == (found.origin == Origin::Sdk);
        if found.origin.as_str() != bug["origin"].as_str().unwrap() || !is_fixed {
            wrong.push(format!("{name}: {found:?} for {} {:?}", violation.rule.id, seen.breach()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
