use crate::support::Sandbox;
use mcp_lockstep_spec::rules;
use serde_json::Value;

#[test]
fn rules_lists_the_whole_catalogue_in_both_forms() {
    let sandbox = Sandbox::new();
    let listing = sandbox.run(&["rules"]).exits(0).stdout;
    let json: Value =
        serde_json::from_str(&sandbox.run(&["rules", "--json"]).exits(0).stdout).unwrap();
    assert!(listing.contains(&mcp_lockstep_spec::coverage::summary()));
    assert_eq!(json["statements"]["total"], 765);
    for (index, rule) in rules::ALL.iter().enumerate() {
        assert!(listing.contains(rule.id) && listing.contains(rule.text), "{}", rule.id);
        assert_eq!(json["rules"][index]["id"], rule.id);
        assert_eq!(json["rules"][index]["citations"][0]["url"], rule.citations[0].url);
    }
}

#[test]
fn explain_takes_a_rule_or_a_finding() {
    let sandbox = Sandbox::new();
    let rule = rules::find("lifecycle.init-once").unwrap();
    let explained =
        sandbox.run(&["explain", rule.id]).exits(0).says("reference").says(rule.why).says("rmcp");
    assert!(rule.citations.iter().all(|cited| explained.stdout.contains(cited.url)));
    let unknown = sandbox.run(&["explain", "lifecycle.init-once-3fa2"]).says("only its rule");
    assert!(unknown.stdout.ends_with(&explained.stdout));
}

#[test]
fn explain_suggests_a_rule_for_a_mistyped_id() {
    for typed in ["lifecycle.init_once", "init-once"] {
        Sandbox::new()
            .run(&["explain", typed])
            .exits(2)
            .says("did you mean `lifecycle.init-once`?");
    }
}
