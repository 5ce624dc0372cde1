use super::rules;
use crate::cli::{Outcome, console};
use mcp_lockstep_core::report::terminal::{Page, STRONG};
use mcp_lockstep_engine::witness;
use mcp_lockstep_spec::{Binds, Level, SDKS, SdkBehaviour, errata};

#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, or a finding's
    rule: String,
}

pub fn run(args: Args) -> Outcome {
    const COLUMN: usize = "transports".len();
    let rule = rules::named(&args.rule)?;
    let mut page = Page::new(console::width());
    page.line(format!("{STRONG}{}{STRONG:#}", rule.id));
    page.hanging("  ", 2, rule.text);
    page.line("");
    page.field("level", COLUMN, [format!("{}: {}", rule.level.as_str(), meaning(rule.level))]);
    page.field("binds", COLUMN, [party(rule.binds)]);
    page.field("transports", COLUMN, [rules::transports(rule)]);
    page.field("why", COLUMN, [rule.why]);
    let citations = rule.citations.iter();
    page.field("spec", COLUMN, citations.map(|cited| format!("{} {}", cited.revision, cited.url)));
    page.field("errata", COLUMN, errata::of(rule).map(|it| format!("{}: {}", it.cause, it.reason)));
    page.field("SDKs", COLUMN, rule.sdks.iter().map(behaviour));
    page.field("recorded", COLUMN, witness::recorded(rule.id));
    console::say(&page.finish());
    Ok(0)
}

fn behaviour(seen: &SdkBehaviour) -> String {
    let release =
        |name| SDKS.iter().find(|(known, _)| *known == name).map_or(name, |(_, release)| *release);
    let releases = Vec::from_iter(seen.names().map(release));
    format!("{}: {}", releases.join(", "), seen.behaviour)
}

fn meaning(level: Level) -> &'static str {
    match level {
        Level::Must => "a MUST binds the server; it fails the gate",
        Level::Robustness => "the server dies, stops serving or never finishes; it fails the gate",
        Level::Contract => "the server contradicts itself; it fails the gate",
        Level::Inferred => {
            "a tool does what tools of its kind should not; it fails the gate with --strict"
        }
        Level::Should => "a SHOULD binds the server; it fails the gate with --strict",
        Level::Reference => {
            "no sentence binds the server, but an official SDK's tests assert it; it fails the gate with --strict"
        }
        Level::Advice => "legal, but costly to clients; it fails the gate with --deny",
    }
}

fn party(binds: Binds) -> &'static str {
    match binds {
        Binds::Server => "the server",
        Binds::Client => "the client alone",
        Binds::Both => "the server and the client",
        Binds::Nobody => "nobody",
    }
}
