#![no_main]
use mcp_lockstep::{Checker, Clock, FuzzTarget};
use std::sync::LazyLock;

static TARGET: LazyLock<FuzzTarget> = LazyLock::new(|| {
    let checker = Checker::serving(text_server::serve).baseline("lockstep-baseline.toml");
    checker.fuzz_target(Clock::Paused).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET.run(bytes));
