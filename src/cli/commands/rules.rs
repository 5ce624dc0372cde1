use crate::cli::suggest::unknown_rule;
use crate::cli::{Outcome, console};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::report::page::{FAINT, Page, STRONG};
use mcp_lockstep_spec::coverage::{self, Reason};
use mcp_lockstep_spec::{Revision, Rule, Transport, rules};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// Print the catalogue as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Outcome {
    console::say(&if args.json { format!("{:#}", catalogue()) } else { listing() });
    Ok(0)
}

/// The rule with this id, or the one behind the finding with this id.
pub fn named(id: &str) -> Result<&'static Rule, Failure> {
    let of_finding = || {
        let (rule, hash) = id.rsplit_once('-')?;
        rules::find(rule).filter(|_| hash.len() >= 4 && hash.chars().all(|c| c.is_ascii_hexdigit()))
    };
    rules::find(id).or_else(of_finding).ok_or_else(|| Failure::Usage(unknown_rule(id)))
}

pub fn transports(rule: &Rule) -> String {
    Vec::from_iter(rule.transports.iter().copied().map(Transport::label)).join(", ")
}

fn revisions(rule: &Rule) -> String {
    let cited: Vec<_> = rule.citations.iter().map(|cited| cited.revision.as_str()).collect();
    match cited[..] {
        _ if cited.len() == Revision::ALL.len() => "all revisions".to_owned(),
        [first, _, .., last] => format!("{first} to {last}"),
        _ => cited.join(", "),
    }
}

fn listing() -> String {
    let column = rules::ALL.iter().map(|rule| rule.id.len()).max().unwrap_or_default();
    let mut page = Page::new(console::width());
    for rule in rules::ALL {
        let (id, level) = (rule.id, rule.level.as_str());
        let scope = format!("{} · {}", revisions(rule), transports(rule));
        page.line(format!("{STRONG}{id:column$}{STRONG:#}  {level:10}  {FAINT}{scope}{FAINT:#}"));
        page.hanging("    ", 4, rule.text);
    }
    page.line(format!(
        "\n{} rules. `mcp-lockstep explain RULE` shows one in full.",
        rules::ALL.len()
    ));
    page.hanging("", 0, &coverage::summary());
    page.finish()
}

fn catalogue() -> Value {
    let entry = |rule: &&Rule| {
        let citations = rule.citations.iter();
        json!({
            "id": rule.id,
            "level": rule.level,
            "binds": rule.binds,
            "transports": rule.transports,
            "text": rule.text,
            "why": rule.why,
            "claims": rule.claims,
            "citations": Vec::from_iter(citations.map(|cited| json!({"revision": cited.revision, "url": cited.url}))),
        })
    };
    let statements = json!({
        "labels": "model-labelled",
        "total": coverage::total(),
        "claimed": coverage::claimed(),
        "other_party": coverage::set_aside(Reason::OtherParty),
        "unobservable": coverage::set_aside(Reason::Unobservable),
    });
    json!({"format": 1, "rules": Vec::from_iter(rules::ALL.iter().map(entry)), "statements": statements})
}
