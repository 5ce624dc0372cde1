//! The code has the structure that docs/architecture.md describes.

mod imports;
mod rules;
mod samples;
mod source;

use crate::support::repository;
use rules::CRATES;

#[test]
fn every_crate_keeps_to_its_layers() {
    let mut problems = Vec::new();
    for rules in CRATES {
        let found = rules.check(&repository(rules.folder));
        problems.extend(found.iter().map(|problem| format!("{}/src: {problem}", rules.folder)));
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn every_crate_of_the_workspace_has_rules() {
    let manifest = std::fs::read_to_string(repository("Cargo.toml")).unwrap();
    let manifest: toml::Value = toml::from_str(&manifest).unwrap();
    for member in manifest["workspace"]["members"].as_array().unwrap() {
        assert!(CRATES.iter().any(|rules| member.as_str() == Some(rules.folder)), "{member}");
    }
}

#[test]
fn the_lifecycle_diagram_is_that_of_the_table() {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let block = format!("```mermaid\n{}```", mcp_lockstep_model::lifecycle::diagram());
    assert!(page.contains(&block), "docs/architecture.md should hold:\n{block}");
}
