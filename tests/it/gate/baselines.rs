//! A baseline accepts one bug and not its neighbours, and loses nothing when it is updated.

use super::*;
use crate::support::Sandbox;
use mcp_lockstep_engine::baseline::{Baseline, Entry};
use mcp_lockstep_engine::campaign::RunEvent;

const FILE: &str = "accepted.toml";

fn against(sandbox: &Sandbox, tools: Toolbox, update_baseline: bool) -> Settings {
    Settings { baseline: Some(sandbox.path(FILE)), update_baseline, ..tools.settings() }
}

/// The tools `a` to `d`, of which these leave the text out of their content.
fn shapeless(faulty: &'static [&str]) -> Toolbox {
    ["a", "b", "c", "d"].into_iter().fold(Toolbox::default(), |tools, name| {
        tools.tool(name, json!({}), move |_| match faulty.contains(&name) {
            true => Act::Result(json!({"content": [{"type": "text"}]})),
            false => text("ok"),
        })
    })
}

/// One tool, which panics on `export` and may on `search`, which the tour tries later.
fn notes(has_new_bug: bool) -> Toolbox {
    let action = json!({"action": {"type": "string", "enum": ["list", "export", "search"]}});
    Toolbox::default().tool("notes", action, move |arguments| match arguments["action"].as_str() {
        Some("export") => Act::Panic("no legacy config"),
        Some("search") if has_new_bug => Act::Panic("no user"),
        _ => text("ok"),
    })
}

/// Takes out what format 2 added.
fn downgrade(sandbox: &Sandbox, traits: &str) {
    let text = sandbox.read(FILE).replace("format = 2", "format = 1");
    let old = text.lines().filter(|line| !line.starts_with("site = "));
    let old = old.map(|line| if line.starts_with("concerns = ") { traits } else { line });
    sandbox.write(FILE, lines(old));
}

#[tokio::test(start_paused = true)]
async fn one_mistake_in_many_tools_is_shown_once_with_their_names() {
    let report = check(&shapeless(&["a", "c", "d"]).settings()).await;
    let finding = only_failure(&report);
    assert_eq!(finding.concerns, ["tool a", "tool c", "tool d"]);
    assert!(finding.summary.ends_with("(also in tool c, tool d)"), "{}", finding.summary);
}

#[tokio::test(start_paused = true)]
async fn the_same_mistake_in_another_tool_is_new() {
    let sandbox = Sandbox::new();
    assert_passes(&check(&against(&sandbox, shapeless(&["b", "c"]), true)).await);
    let report = check(&against(&sandbox, shapeless(&["c"]), false)).await;
    assert_passes(&report);
    assert_eq!(report.stale_baseline, [""; 0]);
    let report = check(&against(&sandbox, shapeless(&["a", "b", "c", "d"]), false)).await;
    assert_eq!(only_failure(&report).concerns, ["tool a", "tool d"]);
}

#[tokio::test(start_paused = true)]
async fn another_crash_in_the_same_tool_is_new() {
    let sandbox = Sandbox::new();
    assert_passes(&check(&against(&sandbox, notes(false), true)).await);
    let report = check(&against(&sandbox, notes(true), false)).await;
    assert!(only_failure(&report).summary.contains("no user"));
}

#[tokio::test(start_paused = true)]
async fn an_entry_of_format_1_is_narrowed_to_its_own_bug() {
    for (old, new, traits, stored) in [
        (shapeless(&["b"]), shapeless(&["a", "b"]), "", r#"concerns = ["tool b"]"#),
        (notes(false), notes(true), r#"traits = ["method tools/call notes"]"#, "no legacy config"),
    ] {
        let sandbox = Sandbox::new();
        check(&against(&sandbox, old.clone(), true)).await;
        downgrade(&sandbox, traits);
        assert!(!sandbox.read(FILE).contains(stored));
        assert_passes(&check(&against(&sandbox, old.clone(), false)).await);
        let report = check(&against(&sandbox, new, false)).await;
        only_failure(&report);
        assert!(report.findings.iter().any(|finding| finding.baselined));

        check(&against(&sandbox, old, true)).await;
        let updated = sandbox.read(FILE);
        assert!(updated.contains("format = 2") && updated.contains(stored), "{updated}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_keeps_what_was_written_during_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, "format = 2\n");
    let meanwhile =
        "format = 2 # checked\n\n# From another run.\n[[finding]]\nid = \"ping.answered-0000\"\n";
    let mut edit = |news: RunEvent<'_>| {
        if matches!(news, RunEvent::Found { .. }) {
            sandbox.write(FILE, meanwhile);
        }
    };
    let settings = against(&sandbox, shapeless(&["a"]), true);
    campaign::run(&settings, Job::Check, &mut edit, CancellationToken::new()).await.unwrap();
    let updated = sandbox.read(FILE);
    assert!(updated.starts_with(meanwhile) && updated.contains("shape.result"), "{updated}");
}

#[tokio::test(start_paused = true)]
async fn the_comments_of_a_removed_entry_stay() {
    let sandbox = Sandbox::new();
    check(&against(&sandbox, shapeless(&["a"]), true)).await;
    let commented =
        sandbox.read(FILE).replace("[[finding]]", "# Ask before adding more.\n[[finding]]");
    sandbox.write(FILE, commented.replace("reason = \"\"", "reason = \"# no comment\" # old"));
    check(&against(&sandbox, shapeless(&[]), true)).await;
    let updated = sandbox.read(FILE);
    assert!(updated.starts_with("# Findings that") && !updated.contains("no comment"), "{updated}");
    assert!(updated.ends_with("# Ask before adding more.\n# old\n"), "{updated}");
}

#[cfg(unix)]
#[test]
fn updates_side_by_side_all_reach_a_linked_file() {
    let sandbox = Sandbox::new();
    let (real, link) = (sandbox.write("shared/real.toml", ""), sandbox.path(FILE));
    std::os::unix::fs::symlink(real, &link).unwrap();
    let loaded = Baseline::load(&link, false).unwrap();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let mut baseline = loaded.clone();
            let entry = Entry { id: format!("ping.answered-000{number}"), ..Entry::default() };
            scope.spawn(move || baseline.update(vec![entry], &[]).unwrap());
        }
    });
    assert!(link.is_symlink());
    assert_eq!(sandbox.read("shared/real.toml").matches("[[finding]]").count(), 8);
}

#[tokio::test(start_paused = true)]
async fn a_baseline_holds_no_secret() {
    let (sandbox, secret) = (Sandbox::new(), "Zq7sw0rdfish9");
    let tools = Toolbox::default().tool(&format!("as_{secret}"), json!({}), |_| Act::Ignore);
    let mut settings = against(&sandbox, tools, true);
    settings.credentials.token = Some(secret.to_owned());
    assert_passes(&check(&settings).await);
    let stored = sandbox.read(FILE);
    assert!(stored.contains("traits") && !stored.contains(secret), "{stored}");
    settings.update_baseline = false;
    assert_passes(&check(&settings).await);
}
