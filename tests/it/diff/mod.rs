//! `diff`, with the specimen on both sides.

mod changes;
mod command;
mod noise;

use crate::faults::rig;
use mcp_lockstep_core::finding::Report;
use mcp_lockstep_engine::campaign::Job;
use mcp_lockstep_engine::settings::{Against, Settings, Target};
use mcp_lockstep_spec::Revision;
use mcp_lockstep_specimen::{self as specimen, Config};
use serde_json::Value;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// Changes a message of the server's. Setting it to null drops it.
type Rewrite = fn(&mut Value);

fn specimen(faults: &[&str], styles: &[&str]) -> Target {
    Target::in_process(specimen::server(Config::new(faults, styles).unwrap()))
}

/// A correct specimen behind a gateway that rewrites what it sends.
fn rewritten(rewrite: Rewrite) -> Target {
    let serve = specimen::server(Config::new::<&str>(&[], &[]).unwrap());
    Target::in_process(move |client| {
        let (near, far) = tokio::io::duplex(64 << 10);
        let server = serve(far);
        let ((mut from_client, mut to_client), (from_server, mut to_server)) =
            (tokio::io::split(client), tokio::io::split(near));
        let up = async move {
            _ = tokio::io::copy(&mut from_client, &mut to_server).await;
            _ = to_server.shutdown().await;
        };
        let down = async move {
            let mut lines = BufReader::new(from_server).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let mut message = serde_json::from_str(&line).unwrap();
                rewrite(&mut message);
                if !message.is_null() {
                    _ = to_client.write_all(format!("{message}\n").as_bytes()).await;
                }
            }
        };
        async move {
            tokio::join!(server, up, down);
        }
    })
}

/// The tour of one revision, and no generated case.
fn settings(target: Target, against: Target) -> Settings {
    let mut settings = Settings::new(target);
    settings.against = Some(Against { target: against, credentials: Default::default() });
    settings.revisions = vec![Revision::LATEST_LEGACY];
    settings.oversized = Some(false);
    settings.limits.hang = Duration::from_secs(6);
    (settings.search.seed, settings.search.cases) = (Some(1), Some(0));
    (settings.search.jobs, settings.search.shrink_time) = (Some(1), Some(Duration::ZERO));
    settings
}

async fn diff(settings: &Settings) -> Report {
    let report = rig::run(settings, Job::Fuzz).await.unwrap();
    assert_eq!(report.incomplete, None);
    report
}

/// Asserts that the findings are these and no others: each a rule, and a part of its summary.
#[track_caller]
fn assert_findings(report: &Report, expected: &[(&str, &str)]) {
    let all = rig::describe(&report.findings);
    for (rule, words) in expected {
        let mut findings = report.findings.iter();
        let found = findings.find(|it| it.rule == *rule && it.summary.contains(words));
        let found = found.unwrap_or_else(|| panic!("no {rule} with {words:?} in:{all}"));
        assert!(found.fails_gate && found.answers.iter().any(|row| row.differs), "{found:#?}");
    }
    assert_eq!(report.findings.len(), expected.len(), "{all}");
}

#[track_caller]
fn assert_notes(report: &Report, expected: &[&str]) {
    for words in expected {
        assert!(report.notes.iter().any(|it| it.contains(words)), "{words}: {:#?}", report.notes);
    }
}
