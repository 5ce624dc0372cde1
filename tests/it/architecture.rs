use crate::support::repository;

#[test]
fn the_lifecycle_diagram_is_that_of_the_table() {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let block = format!("```mermaid\n{}```", mcp_lockstep_model::lifecycle::diagram());
    assert!(page.contains(&block), "docs/architecture.md should hold:\n{block}");
}
