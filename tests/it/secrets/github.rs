//! The action's corpus.

use super::*;
use crate::support::repository;

#[test]
fn the_action_runs_the_pins_that_the_configuration_names_and_its_own() {
    let sandbox = calling("");
    let server = "mcp-lockstep specimen --style only-2025-06-18 --style no-capabilities";
    sandbox.write("lockstep.toml", format!("stdio = '{server}'\ncorpus = 'pins'\ncases = 1"));
    for (folder, why) in [("pins", "named by the configuration"), ("more", "named by the action")] {
        let step = json!({"send": request(2, folder, json!({})), "expect": {"result": {}}});
        let pin = session(json!({"lockstep": 1, "kind": "pin", "why": why}), step);
        sandbox.write(&format!("{folder}/pin.jsonl"), pin.replace("2025-11-25", "2025-06-18"));
    }
    let mut step = sandbox.program(repository("action/run.sh"));
    for input in ["STDIO", "HTTP", "SPAWN", "TOKEN", "BASELINE", "TIME", "SHARD", "ARGS", "SUMMARY"]
    {
        step.env(format!("INPUT_{input}"), "");
    }
    step.envs([("INPUT_COMMAND", "fuzz"), ("INPUT_CORPUS", "more"), ("INPUT_SEED", "1")]);
    step.envs([("INPUT_OUT", "out"), ("GITHUB_OUTPUT", "outputs")]);
    let run = Run::from(step.output().unwrap()).exits(1);
    run.says("named by the configuration").says("named by the action");
    assert_eq!(std::fs::read_dir(sandbox.path("pins")).unwrap().count(), 1);
}
