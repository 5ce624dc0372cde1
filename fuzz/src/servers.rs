//! Generated scripts against a server in this process, whose code libFuzzer sees too. These use the
//! public API, as a user's own target does.

#[path = "../../tests/servers/rmcp/server.rs"]
mod rmcp_server;

use mcp_lockstep::{Checker, Clock, FuzzTarget};
use mcp_lockstep_specimen::Config;
use std::sync::LazyLock;

/// Fails on whatever fails a strict gate with `rmcp-baseline.toml` as its baseline.
pub fn rmcp(data: &[u8]) {
    static TARGET: LazyLock<FuzzTarget> = LazyLock::new(|| {
        let baseline = concat!(env!("CARGO_MANIFEST_DIR"), "/rmcp-baseline.toml");
        let checker = Checker::serving(rmcp_server::serve).strict().baseline(baseline);
        checker.fuzz_target(Clock::Paused).unwrap()
    });
    TARGET.run(data);
}

/// The specimen is correct, so a finding of any level is a bug in it or in the model.
pub fn specimen(data: &[u8]) {
    static TARGET: LazyLock<FuzzTarget> = LazyLock::new(|| {
        let checker = Checker::serving(mcp_lockstep_specimen::server(Config::default()));
        checker.strict().fuzz_target(Clock::Paused).unwrap()
    });
    if let Some(report) = TARGET.try_run(data).unwrap() {
        assert_eq!(report.findings().count(), 0, "\n{report}");
    }
}
