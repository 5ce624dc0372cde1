//! Renders a report in each output format, with one file for each format.

pub mod ending;
mod folder;
mod html;
mod json;
mod junit;
mod markdown;
mod merge;
pub mod page;
mod sarif;
pub mod side_by_side;
mod summary;
pub mod terminal;
pub mod text;
mod wording;

pub use folder::{begin, withdraw_pass, write};
pub use json::{read, to_json};
pub use merge::merge;
pub use wording::counted;

pub const JSON_FILE: &str = "report.json";
pub const HTML_FILE: &str = "report.html";

type Rendered = Result<String, Box<dyn std::error::Error>>;
