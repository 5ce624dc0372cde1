//! The GitHub Action's steps, run here as the nightly workflow runs them.

use crate::support::{Run, Sandbox, faulty, repository};

/// Runs the action's main step with the variables that `action.yml` gives it.
fn step(sandbox: &Sandbox, with: &[(&str, &str)]) -> Run {
    let mut command = sandbox.program(repository("action/run.sh"));
    let action = std::fs::read_to_string(repository("action.yml")).unwrap();
    let variables = action.lines().filter_map(|line| line.trim().split_once(": ${{ inputs."));
    for (variable, input) in variables {
        let given = with.iter().find(|(name, _)| input == format!("{name} }}}}"));
        command.env(variable, given.map_or("", |(_, value)| value));
    }
    command.env("GITHUB_OUTPUT", "outputs").env("GITHUB_STEP_SUMMARY", "job-summary.md");
    command.output().unwrap().into()
}

fn scripts_in(sandbox: &Sandbox, folder: &str) -> usize {
    mcp_lockstep_core::transcript::read_all(&[sandbox.path(folder)], &[]).unwrap().len()
}

#[test]
fn a_night_of_two_shards_ends_in_one_report_and_one_corpus() {
    let sandbox = Sandbox::new();
    let server = faulty(&["lifecycle.version-negotiation"]);
    for (shard, out) in [("1/2", "the shards/1"), ("2/2", "the shards/2")] {
        let search = [("command", "fuzz"), ("seed", "20261225"), ("time", "10m"), ("shard", shard)];
        let rest = [
            ("stdio", server.as_str()),
            ("out", out),
            ("args", "--cases=4\n--revision=2025-11-25\n\n--allow-tool=no such *\n"),
        ];
        step(&sandbox, &[&search[..], &rest].concat()).says("seed 20261225");
    }
    assert!(!sandbox.path("job-summary.md").exists());

    let merge = [
        ("command", "merge"),
        ("shards", "the shards"),
        ("out", "lockstep-out"),
        ("summary", "true"),
    ];
    step(&sandbox, &merge).exits(1);

    let [finding] = &sandbox.report().findings[..] else {
        panic!("{:?}", sandbox.report().findings);
    };
    assert!(sandbox.read("job-summary.md").contains(&finding.id));
    assert!(
        sandbox
            .read("lockstep-out/report.sarif")
            .contains(&format!("\"lockstep-out/{}\"", finding.repro))
    );
    assert!(sandbox.path("lockstep-out").join(&finding.repro).exists());
    assert!(sandbox.read("outputs").ends_with("exit-code=1\n"));
    assert!(
        scripts_in(&sandbox, "lockstep-out/corpus") >= scripts_in(&sandbox, "the shards/1/corpus")
    );
}

#[test]
fn a_build_is_cached_before_the_gate_runs() {
    let action = std::fs::read_to_string(repository("action.yml")).unwrap();
    let steps = ["actions/cache/restore@", "install.sh\" build", "actions/cache/save@", "run.sh"];
    assert!(steps.map(|step| action.find(step).expect(step)).is_sorted());
}
