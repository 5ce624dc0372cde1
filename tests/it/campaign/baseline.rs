use super::*;
use crate::support::*;

fn night(sandbox: &Sandbox, seed: &str, faults: &[&str], more: &[&str]) -> Run {
    let server = small(faults);
    let args = ["fuzz", "--stdio", &server, "--seed", seed, "--cases", "6"];
    sandbox.run(&[&args[..], &["--baseline", "accepted.toml"], more].concat())
}

#[test]
fn three_nights_fail_only_on_what_is_new() {
    let sandbox = Sandbox::new();
    sandbox.write("accepted.toml", "");
    night(&sandbox, "1", &["jsonrpc.reply-id"], &[]).exits(1);
    night(&sandbox, "1", &["jsonrpc.reply-id"], &["--update-baseline"]).exits(0);

    night(&sandbox, "2", &["jsonrpc.reply-id"], &[]).exits(0);
    assert!(only_finding(sandbox.report()).baselined);

    night(&sandbox, "3", &["jsonrpc.reply-id", ECHOES_VERSION], &[]).exits(1);
    let mut report = sandbox.report();
    report.findings.retain(|finding| !finding.baselined);
    assert_eq!(rules(&report), [ECHOES_VERSION]);
}

#[test]
fn an_update_drops_what_is_fixed_and_keeps_what_the_user_wrote() {
    let sandbox = Sandbox::new();
    let both = [ACCEPTS_SECOND_INITIALIZE, ECHOES_VERSION];
    night(&sandbox, "1", &both, &["--update-baseline"]).exits(0);
    let fixed = sandbox.report().findings[0].id.clone();
    let annotated =
        sandbox.read("accepted.toml").replace("reason = \"\"", "reason = \"later\" # see 12");
    sandbox.write("accepted.toml", annotated);

    night(&sandbox, "1", &both[..1], &[]).exits(0).says(&fixed);
    assert_eq!(sandbox.report().stale_baseline, [fixed.as_str()]);

    night(&sandbox, "1", &both[..1], &["--update-baseline"]).exits(0);
    let updated = sandbox.read("accepted.toml");
    assert!(!updated.contains(&fixed), "{updated}");
    assert_eq!(updated.matches("reason = \"later\" # see 12").count(), 1);
}

#[test]
fn an_id_alone_accepts_a_finding() {
    let (sandbox, server) = (Sandbox::new(), small(&[ECHOES_VERSION]));
    sandbox.run(&["check", "--stdio", &server]).exits(1);
    let id = only_finding(sandbox.report()).id;
    sandbox.write("accepted.toml", format!("\u{feff}[[finding]]\r\nid = \"{id}\"\r\n"));
    night(&sandbox, "5", &[ECHOES_VERSION], &[]).exits(0);
}

#[test]
fn a_bad_baseline_is_named_with_its_cause() {
    let sandbox = Sandbox::new();
    night(&sandbox, "1", &[], &[]).exits(2).says("--update-baseline");
    let erratum = "[[erratum]]\ncitation = 'https://example.invalid/'\n";
    for (text, cause) in [
        ("[[finding]]\nid = 'x'\nresaon = ''".to_owned(), "resaon"),
        ("format = 3\nnovelty = 1".to_owned(), "newer"),
        (format!("{erratum}rule = 'no.such'\nreason = 'r'"), "no.such"),
        (format!("{erratum}rule = 'ping.answered'\nreason = ''"), "needs a reason"),
    ] {
        sandbox.write("accepted.toml", text);
        night(&sandbox, "1", &[], &[]).exits(2).says("accepted.toml").says(cause);
    }
}

#[test]
fn the_page_on_baselines_works_as_written() {
    run_guide("docs/baseline.md");
}
