//! Where a server runs, and what it leaves behind.

use super::*;
use std::process::Stdio;

/// Each of the first servers leaves two children outside its group: one in a session of its own,
/// and one in a group of its own. Later servers never come up, which keeps the run going.
const PARENT: &str = r#"if [ "$(cat children 2>/dev/null | wc -l)" -ge 8 ]; then
  touch waiting; exec sleep 600
fi
setsid sleep 600 </dev/null >/dev/null 2>&1 & echo $! >> children
timeout 600 sleep 600 </dev/null >/dev/null 2>&1 & echo $! >> children
exec mcp-lockstep specimen"#;

#[test]
fn the_children_of_ended_servers_do_not_pile_up_during_a_run() {
    let sandbox = Sandbox::new();
    sandbox.write("parent.sh", PARENT);
    let args =
        ["check", "--stdio=sh parent.sh", "--jobs=1", "--startup-timeout=10m", "--timeout=10m"];
    let mut run = sandbox.command(&args).stdout(Stdio::null()).spawn().unwrap();
    let alive = || {
        let ids = sandbox.read("children");
        ids.lines().filter(|id| Path::new("/proc").join(id).exists()).count()
    };
    // One `sleep` and one `timeout` are spared, as daemons that servers may share.
    let is_tidy = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        sandbox.path("waiting").exists() && alive() <= 2
    });
    let was_running = run.try_wait().unwrap().is_none();
    paste(&sandbox, &format!("kill {}", run.id()));
    run.wait().unwrap();
    assert!(is_tidy && was_running);
    assert_eq!(alive(), 0);
}

#[test]
fn a_server_can_start_in_its_copy_of_the_fixture() {
    let sandbox = calling("fine");
    sandbox.write("project/data/inner/start.sh", "touch started && exec mcp-lockstep specimen");
    let keys = "stdio = 'sh start.sh'\nfixture = 'data'\ncwd = '{fixture}/inner'";
    sandbox.write("project/lockstep.toml", keys);
    let replay = |flags: &str| paste(&sandbox, &format!("mcp-lockstep replay call.jsonl {flags}"));
    replay("--config project/lockstep.toml").exits(0);
    replay("--stdio 'sh start.sh' --fixture project/data/inner --cwd '{fixture}'").exits(0);
    assert!(!sandbox.path("project/data/inner/started").exists());
    replay("--stdio 'sh start.sh' --cwd '{fixture}'").exits(2).says("needs --fixture");
}
