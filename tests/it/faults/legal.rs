//! A correct server gets no finding at any level, however odd its style.

use super::rig::{Specimen, describe, expect_all, run};
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_spec::Transport;
use mcp_lockstep_specimen::STYLES;
use std::collections::BTreeSet;

const CASES: u64 = 4;

/// Styles that do not mask each other share a run, since a run for each costs three times as much.
#[rustfmt::skip]
const MIXES: [(&str, &[&str]); 10] = [
    ("plain", &[]),
    ("tasks", &["tasks"]),
    ("resumable", &["legacy-only", "resumable", "polling"]),
    ("legacy", &["legacy-only", "code-zero", "absent-id", "crlf", "delete-204", "sse-replies", "odd-sse", "pings-client"]),
    ("modern", &["modern-only", "extra-members", "ascii-only", "html-errors", "redirect", "serial"]),
    ("oldest", &["only-2024-11-05", "error-for-unknown-version", "noisy-stderr", "well-known-alone"]),
    ("batching", &["only-2025-03-26", "silent-on-bad-json", "out-of-order", "json-replies", "delete-405"]),
    ("stateless", &["only-2025-06-18", "unknown-tool-is-error", "no-sessions", "small-bodies"]),
    ("choosy", &["one-era", "lists-modern-alone", "rate-limited", "no-get-stream"]),
    ("bare", &["no-capabilities", "refuse-then-exit"]),
];

#[test]
fn every_style_is_in_a_mix() {
    let mixed: BTreeSet<_> = MIXES.iter().flat_map(|(_, styles)| *styles).collect();
    assert_eq!(mixed, STYLES.iter().map(|style| &style.name).collect());
}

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
    expect_all(MIXES.iter().map(|(name, mix)| (*name, clear(mix, transport)))).await;
}

async fn clear(mix: &[&str], transport: Transport) -> Result<(), String> {
    let styles = STYLES.iter().filter(|style| style.transports.contains(&transport));
    let styles: Vec<_> = styles.map(|style| style.name).filter(|name| mix.contains(name)).collect();
    let specimen = Specimen {
        faults: &[],
        styles: &styles,
        transport,
        process: true,
        token: styles.contains(&"well-known-alone"),
    };
    let report = run(&specimen.settings(CASES), Job::Fuzz).await?;
    match (&report.findings[..], report.exit_code()) {
        ([], 0) => Ok(()),
        (findings, code) => {
            Err(format!("exit {code} {:?}{}", report.incomplete, describe(findings)))
        }
    }
}
