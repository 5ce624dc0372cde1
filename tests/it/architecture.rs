//! The code has the structure that docs/architecture.md describes.

mod imports;
mod rules;
mod samples;
mod source;

use crate::support::repository;
use rules::{CORE, ENGINE, MODEL, ROOT, Rules, SPEC, SPECIMEN};

fn assert_kept(crates: &[Rules]) {
    let mut problems = Vec::new();
    for rules in crates {
        let found = rules.check(&repository(rules.folder));
        problems.extend(found.iter().map(|problem| format!("{}/src: {problem}", rules.folder)));
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn the_finished_crates_keep_to_their_layers() {
    assert_kept(&[SPEC, SPECIMEN]);
}

#[test]
#[ignore = "some crates have yet to move to their layers"]
fn every_crate_keeps_to_its_layers() {
    assert_kept(&[SPEC, MODEL, CORE, ENGINE, SPECIMEN, ROOT]);
}

#[test]
fn the_lifecycle_diagram_is_that_of_the_table() {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let block = format!("```mermaid\n{}```", mcp_lockstep_model::lifecycle::diagram());
    assert!(page.contains(&block), "docs/architecture.md should hold:\n{block}");
}
