//! Runs a campaign for `check`, `fuzz`, `replay` and `demo`, showing and saving what it finds.

use super::{Outcome, console, session};
use crate::campaign::{self, Job};
use crate::files::write_atomically;
use crate::settings::Settings;

pub fn run(settings: &Settings, job: Job) -> Outcome {
    session::run(settings, async |stop| {
        let report = campaign::run(settings, job, &mut |_| {}, stop).await?;
        let json = serde_json::to_string_pretty(&report).unwrap_or_default();
        if let Some(out) = &settings.out {
            write_atomically(&out.join("report.json"), json.as_bytes())?;
        }
        for finding in &report.findings {
            console::say(&format!("{} {}", finding.id, finding.summary));
        }
        Ok(report.exit_code())
    })
}
