//! `report.html`: a self-contained page, with no script and no external resource.

mod lifecycle;
mod links;
mod sequence;

use super::wording::{self, Weight};
use super::{Rendered, summary};
use crate::finding::{Finding, Report, RuleOutcome, Status};
use askama::Template;
use mcp_lockstep_spec::{Rule, rules};

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    report: &'a Report,
    findings: Vec<Card<'a>>,
    lifecycle: lifecycle::Diagram,
    links: links::Drawing,
    groups: Vec<RuleGroup<'a>>,
}

struct Card<'a> {
    finding: &'a Finding,
    class: &'static str,
    arrows: Vec<sequence::Arrow<'a>>,
}

/// The rules that share a status.
struct RuleGroup<'a> {
    status: &'static str,
    is_open: bool,
    rows: Vec<(&'a RuleOutcome, Option<&'static Rule>)>,
}

pub fn render(report: &Report) -> Rendered {
    let group = |status| RuleGroup {
        status: wording::status(status),
        is_open: matches!(status, Status::Broken | Status::NotVerified),
        rows: Vec::from_iter(
            wording::rules_with(report, status).into_iter().map(|row| (row, rules::find(&row.id))),
        ),
    };
    let page = Page {
        report,
        findings: wording::by_weight(report).into_iter().map(Card::of).collect(),
        lifecycle: lifecycle::Diagram::covering(&report.transitions),
        links: links::Drawing::of(&report.links),
        groups: wording::STATUSES.map(group).into(),
    };
    Ok(page.render()?)
}

impl<'a> Card<'a> {
    fn of(finding: &'a Finding) -> Self {
        let class = match Weight::of(finding) {
            Weight::Failure => "failure",
            Weight::Warning => "warning",
            Weight::Accepted => "accepted",
        };
        let arrows = finding.exchange.iter().map(sequence::Arrow::of).collect();
        Self { finding, class, arrows }
    }

    /// A script's `cites` can hold any text, and only a web address may become a link.
    fn citation_is_link(&self) -> bool {
        let url = &self.finding.citation.url;
        url.starts_with("https://") || url.starts_with("http://")
    }
}
