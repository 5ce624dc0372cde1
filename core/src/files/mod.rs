//! Reads the user's files as text, and writes ours without leaving one half written.

mod input;
mod output;
mod typos;

pub use input::{ParseError, decode, line_feeds, read_text};
pub use output::{behind_links, is_foreign, refuse_foreign, refuse_to_replace, write_atomically};
pub use typos::with_likely_typo;
