//! A summary in GitHub's Markdown, for a job summary or a comment. Whatever a server may have
//! written goes into code, where neither markup, links nor mentions take effect.

use super::wording::{self, Weight};
use super::{Rendered, summary, terminal, text};
use crate::finding::{Report, Status};
use std::fmt::{self, Write};

pub fn render(report: &Report) -> Rendered {
    let mut page = String::new();
    writeln!(page, "# mcp-lockstep {}: {}\n", wording::outcome(report), wording::headline(report))?;
    writeln!(page, "- Target: {}", code(&report.target))?;
    writeln!(page, "- Seed: {}", report.seed)?;
    for (label, entries) in summary::summary(report) {
        writeln!(page, "- {}{}:", label[..1].to_uppercase(), &label[1..])?;
        for entry in entries {
            writeln!(page, "  - {}", code(&entry))?;
        }
    }
    findings(&mut page, report)?;
    unverified(&mut page, report)?;
    Ok(page)
}

fn findings(page: &mut String, report: &Report) -> fmt::Result {
    let findings = wording::by_weight(report);
    if findings.is_empty() {
        return Ok(());
    }
    writeln!(page, "\n| | Finding | Level | Verdict | Origin | Gate | What happened |")?;
    writeln!(page, "| --- | --- | --- | --- | --- | --- | --- |")?;
    for finding in &findings {
        let cells = [
            Weight::of(finding).mark(),
            &cell(&finding.id),
            finding.level.as_str(),
            finding.verdict.as_str(),
            finding.attribution.origin.as_str(),
            &cell(&wording::effect(finding)),
            &cell(&text::clip(&finding.summary, 200)),
        ];
        writeln!(page, "| {} |", cells.join(" | "))?;
    }
    for finding in findings.iter().filter(|one| Weight::of(one) != Weight::Accepted) {
        let details = terminal::plain(finding);
        let fence = "`".repeat(longest_backtick_run(&details).max(2) + 1);
        writeln!(page, "\n## {}\n\n{fence}text\n{details}\n{fence}", code(&finding.id))?;
    }
    Ok(())
}

fn unverified(page: &mut String, report: &Report) -> fmt::Result {
    let rules = wording::rules_with(report, Status::NotVerified);
    if rules.is_empty() {
        return Ok(());
    }
    writeln!(
        page,
        "\n<details><summary>{} not verified</summary>\n",
        wording::counted(rules.len(), "rule")
    )?;
    for rule in rules {
        writeln!(
            page,
            "- {}",
            code(&format!("{}: {}", rule.id, rule.reason.as_deref().unwrap_or_default()))
        )?;
    }
    writeln!(page, "\n</details>")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn code(text: &str) -> String {
    match longest_backtick_run(text) {
        0 => format!("`{text}`"),
        run => format!("{ticks} {text} {ticks}", ticks = "`".repeat(run + 1)),
    }
}

/// A bar ends a cell even inside code, and renderers disagree on how to escape one after a backslash.
fn cell(text: &str) -> String {
    code(&text.replace('|', "¦"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_code_span_or_cell() {
        assert_eq!(code("a `` <b>"), "``` a `` <b> ```");
        assert_eq!(cell("a|b"), "`a¦b`");
    }
}
