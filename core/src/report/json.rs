//! `report.json`, with one value to a line so that two reports diff cleanly.

use super::Rendered;
use crate::failure::Failure;
use crate::finding::{REPORT_FORMAT, Report};
use serde::Deserialize;
use std::path::Path;

pub fn render(report: &Report) -> Rendered {
    Ok(to_json(report))
}

pub fn to_json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("a report holds only what JSON can") + "\n"
}

pub fn read(path: &Path) -> Result<Report, Failure> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bad = |cause: String| Failure::bad_file(path, cause);
    let malformed = |cause: serde_json::Error| bad(format!("not a report: {cause}"));
    let text = crate::files::read_text(path)?;
    match serde_json::from_str(&text).map_err(malformed)? {
        Versioned { format: REPORT_FORMAT } => serde_json::from_str(&text).map_err(malformed),
        Versioned { format } => Err(bad(format!(
            "the report has format {format}, and this mcp-lockstep reads format {REPORT_FORMAT}; upgrade it"
        ))),
    }
}
