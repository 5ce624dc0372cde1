//! Lays text out for a terminal, and names the styles that it uses.

use super::text::wrap_words;
use anstyle::{AnsiColor, Style};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default().bold();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

/// Text laid out for a terminal.
pub struct Page {
    /// None leaves long lines whole, so that a log can be searched.
    width: Option<usize>,
    lines: Vec<String>,
}

impl Page {
    pub fn new(width: Option<usize>) -> Self {
        Self { width, lines: Vec::new() }
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    /// Prose after a prefix that takes up `indent` columns.
    pub fn hanging(&mut self, prefix: &str, indent: usize, prose: &str) {
        let wrapped = wrap_words(prose, self.room(indent)).join(&format!("\n{:indent$}", ""));
        self.line(format!("{prefix}{wrapped}"));
    }

    /// A label that is `column` wide, with each entry on a line of its own beside it.
    pub fn field(
        &mut self,
        label: &str,
        column: usize,
        entries: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        for (index, entry) in entries.into_iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            let prefix = format!("  {FAINT}{label:column$}{FAINT:#}  ");
            self.hanging(&prefix, column + 4, entry.as_ref());
        }
    }

    pub fn finish(self) -> String {
        self.lines.join("\n")
    }

    pub(super) fn room(&self, indent: usize) -> usize {
        self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(30))
    }
}
