//! Keeps a server's text from acting on a terminal, a parser or the reader's eye.

use crate::finding::{Finding, Report};
use std::borrow::Cow;

/// `text` on one line, with every control character written as its JSON escape.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            c if is_hidden(c) => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => shown.push(c),
        }
    }
    shown
}

/// Like [`line`], but keeps the line breaks.
pub fn block(text: &str) -> String {
    let lines = text.lines().map(|one| line(&one.replace('\t', "    ")));
    lines.collect::<Vec<_>>().join("\n")
}

/// Controls, marks that reorder or hide text, line separators, and what XML cannot hold.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The first `most` characters, and a mark if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The report with all of its text made safe to show, which leaves each format only its own markup
/// to escape. A merged report was read from files, so no field is trusted.
pub fn displayable(report: &Report) -> Report {
    let mut shown = report.clone();
    shown.findings = report.findings.iter().map(displayable_finding).collect();
    let tools = shown.tools_not_called.iter_mut();
    let rules = shown.rules.iter_mut();
    let texts = std::iter::once(&mut shown.target)
        .chain(&mut shown.incomplete)
        .chain(&mut shown.notes)
        .chain(&mut shown.stale_baseline)
        .chain(shown.excuses.iter_mut().flat_map(|it| [&mut it.key, &mut it.reason]))
        .chain(tools.flat_map(|tool| [&mut tool.name, &mut tool.flag]))
        .chain(rules.flat_map(|rule| std::iter::once(&mut rule.id).chain(&mut rule.reason)));
    texts.for_each(|text| *text = line(text));
    shown
}

pub fn displayable_finding(finding: &Finding) -> Finding {
    let mut shown = finding.clone();
    let names = [&mut shown.id, &mut shown.rule, &mut shown.repro, &mut shown.citation.url];
    let texts = names
        .into_iter()
        .chain([&mut shown.summary, &mut shown.allowed, &mut shown.replay])
        .chain(&mut shown.why)
        .chain(&mut shown.concerns)
        .chain(&mut shown.evidence);
    texts.for_each(|text| *text = line(text));
    for message in &mut shown.exchange {
        message.text = block(&message.text);
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_become_escapes() {
        assert_eq!(line("\x1b[2J\u{9b}\u{202e}é\n"), r"\u001b[2J\u009b\u202eé\n");
        assert_eq!(block("a\r\n\tb\rc\0"), "a\n    b\\rc\\u0000");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 2), "éé…");
        assert_eq!(clip("ééé", 3), "ééé");
    }
}
