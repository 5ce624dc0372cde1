//! A correct server gets no finding at any level, however odd its style.

use super::rig::{Specimen, describe, expect_all, run};
use mcp_lockstep::campaign::Job;
use mcp_lockstep::specimen::STYLES;
use mcp_lockstep_spec::Transport;
use std::slice;

const CASES_FOR_A_STYLE: u64 = 8;
const CASES_FOR_THE_DEFAULT: u64 = 60;

#[tokio::test(flavor = "multi_thread")]
async fn no_stdio_style_is_accused() {
    clear_each_on(Transport::Stdio).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_http_style_is_accused() {
    clear_each_on(Transport::Http).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_sse_style_is_accused() {
    clear_each_on(Transport::Sse).await;
}

async fn clear_each_on(transport: Transport) {
    let styles = STYLES
        .iter()
        .filter(|style| style.transports.contains(&transport));
    let trials = styles.map(|style| {
        (
            style.name,
            clear(slice::from_ref(&style.name), transport, CASES_FOR_A_STYLE),
        )
    });
    let default = ("no style", clear(&[], transport, CASES_FOR_THE_DEFAULT));
    expect_all([default].into_iter().chain(trials)).await;
}

async fn clear(styles: &[&str], transport: Transport, cases: u64) -> Result<(), String> {
    // Only a process has stderr and an exit status.
    let process = matches!(styles, ["noisy-stderr" | "refuse-then-exit"]);
    let specimen = Specimen {
        faults: &[],
        styles,
        transport,
        process,
    };
    let report = run(&specimen.settings(cases), Job::Fuzz).await?;
    match (&report.findings[..], report.exit_code()) {
        ([], 0) => Ok(()),
        (findings, code) => Err(format!(
            "exit {code} {:?}{}",
            report.incomplete,
            describe(findings)
        )),
    }
}
