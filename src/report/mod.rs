//! A [`Report`] in each of its forms: one small handler for each.

mod html;
mod json;
mod junit;
mod markdown;
mod merge;
mod sarif;
pub mod terminal;
pub mod text;
mod wording;

pub use json::read;
pub use merge::merge;

use crate::failure::Failure;
use crate::files::write_atomically;
use crate::finding::Report;
use std::path::Path;

pub const JSON_FILE: &str = "report.json";
pub const HTML_FILE: &str = "report.html";

type Rendered = Result<String, Box<dyn std::error::Error>>;

/// Replaces every report in `out`. Only `report.json` holds a server's text exactly as it came.
pub fn write(report: &Report, out: &Path) -> Result<(), Failure> {
    let shown = text::displayable(report);
    let files = [
        (JSON_FILE, json::render(report)),
        (HTML_FILE, html::render(&shown)),
        ("junit.xml", junit::render(&shown)),
        ("report.sarif", sarif::render(&shown, out)),
        ("summary.md", markdown::render(&shown)),
    ];
    for (name, rendered) in files {
        let content = rendered
            .map_err(|cause| Failure::Untestable(format!("cannot render {name}: {cause}")))?;
        write_atomically(&out.join(name), content.as_bytes())?;
    }
    Ok(())
}
