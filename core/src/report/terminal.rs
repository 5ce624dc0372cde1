//! Findings for a terminal. The text holds colour codes, which the caller strips if
//! the output is not a terminal.

use super::page::{BAD, COMMAND, FAINT, NOTABLE, Page, STRONG};
use super::text::{self, clip};
use super::wording::{self, Weight};
use crate::finding::{Finding, Line, Party, Stats, Verdict};
use anstyle::{AnsiColor, Style};

/// How many characters are shown of a correct result, of any other message, and of the message at
/// fault.
const REPLY_LENGTH: usize = 110;
const MESSAGE_LENGTH: usize = 400;
const DIVERGENT_LENGTH: usize = 1600;

impl Page {
    fn message(&mut self, message: &Line) {
        let (mark, style, length) = match message.from {
            _ if message.divergent => ("✗", AnsiColor::Red.on_default(), DIVERGENT_LENGTH),
            Party::Server if !message.text.contains(r#""error""#) => (" ", FAINT, REPLY_LENGTH),
            _ => (" ", Style::new(), MESSAGE_LENGTH),
        };
        let (text, room) = (clip(&message.text, length), self.room(6));
        let rows = text.split('\n').flat_map(|line| wrap_characters(line, room));
        for (index, row) in rows.enumerate() {
            // The bar keeps a server's lines from being taken for ours, or for commands to a CI
            // system.
            let gutter = match index {
                0 => {
                    format!("{BAD}{mark}{BAD:#} {STRONG}{}{STRONG:#}", wording::arrow(message.from))
                }
                _ => format!("  {FAINT}│{FAINT:#}"),
            };
            self.line(format!("  {gutter} {style}{row}{style:#}"));
        }
    }
}

fn wrap_characters(line: &str, room: usize) -> Vec<String> {
    let characters: Vec<char> = line.chars().collect();
    let mut rows: Vec<_> = characters.chunks(room).map(String::from_iter).collect();
    rows.resize(rows.len().max(1), String::new());
    rows
}

pub(super) fn style(finding: &Finding) -> Style {
    match Weight::of(finding) {
        Weight::Failure => BAD,
        Weight::Warning => NOTABLE,
        Weight::Accepted => FAINT,
    }
}

pub fn opening(target: &str, seed: u64) -> String {
    let target = text::line(target);
    format!("{STRONG}mcp-lockstep{STRONG:#} {target} {FAINT}·{FAINT:#} seed {seed}\n")
}

pub fn progress(stats: &Stats, findings: usize, activity: &str) -> String {
    let counts = [
        wording::counted(stats.cases, "case"),
        wording::counted(stats.messages, "message"),
        wording::counted(findings, "finding"),
    ];
    format!("{} · {}", counts.join(" · "), text::line(activity))
}

/// Whether a finding is shown in full without being asked for: the author has to act on it.
pub fn needs_attention(finding: &Finding) -> bool {
    (finding.fails_gate && !finding.is_inherited()) || finding.verdict == Verdict::HarnessError
}

pub fn finding(finding: &Finding, width: Option<usize>) -> String {
    const COLUMN: usize = "evidence".len();
    let finding = &text::displayable(finding);
    let (style, mark) = (style(finding), Weight::of(finding).mark());
    let mut page = Page::new(width);
    page.line(format!("{style}{mark} {}{style:#}  {}", finding.id, wording::standing(finding)));
    page.hanging(&format!("  {STRONG}"), 2, &format!("{}{STRONG:#}", finding.summary));
    if let Some(why) = &finding.why {
        page.hanging("  ", 2, why);
    }
    page.line("");
    for message in &finding.exchange {
        page.message(message);
    }
    page.line("");
    super::side_by_side::print(&mut page, &finding.answers, width);
    page.field("allowed", COLUMN, [&finding.allowed]);
    page.field("origin", COLUMN, wording::origin(finding));
    page.field("evidence", COLUMN, &finding.evidence);
    page.field("spec", COLUMN, [&finding.citation.url]);
    // The command is never wrapped, so that it can be pasted.
    page.line(format!(
        "  {FAINT}{:COLUMN$}{FAINT:#}  {COMMAND}{}{COMMAND:#}\n",
        "replay", finding.replay
    ));
    page.finish()
}

/// A finding without colours, for the formats that quote one.
pub(super) fn plain(one: &Finding) -> String {
    anstream::adapter::strip_str(finding(one, None).trim_end()).to_string()
}

#[cfg(test)]
mod tests {
    use super::text::wrap_words;
    use super::*;

    #[test]
    fn prose_wraps_between_words_and_keeps_a_long_word_whole() {
        assert_eq!(wrap_words("a bb https://long ccc d", 5), ["a bb", "https://long", "ccc d"]);
    }

    #[test]
    fn an_empty_message_still_takes_a_row() {
        assert_eq!(wrap_characters("", 3), [""]);
        assert_eq!(wrap_characters("abcdé", 3), ["abc", "dé"]);
    }
}
