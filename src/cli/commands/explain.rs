use super::rules;
use crate::cli::{Outcome, console, report_folder};
use clap::ValueHint;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::report::page::{Page, STRONG};
use mcp_lockstep_core::report::terminal;
use mcp_lockstep_core::report::{self, JSON_FILE, text};
use mcp_lockstep_engine::witness;
use mcp_lockstep_spec::{Binds, Level, SDKS, SdkBehaviour, errata};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// A finding's id, or a rule's
    id: String,
    /// Look for the finding in this folder's report [default: as in lockstep.toml, or lockstep-out]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    const COLUMN: usize = "transports".len();
    let rule = rules::named(&args.id)?;
    if args.id != rule.id {
        console::say(&finding(args)?);
    }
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

/// The finding in full, or else why only its rule is shown.
fn finding(args: Args) -> Result<String, Failure> {
    let out = args.out.or_else(|| report_folder::configured(&[]));
    let path = out.unwrap_or("lockstep-out".into()).join(JSON_FILE);
    let report = path.exists().then(|| report::read(&path)).transpose()?;
    let found = report.iter().flat_map(|it| &it.findings).find(|it| it.id == args.id);
    Ok(found.map(|it| terminal::finding(it, console::width())).unwrap_or_else(|| {
        let path = text::line(&path.to_string_lossy());
        format!(
            "{} is not in {path}, so this is only its rule. --out names another folder.\n",
            args.id
        )
    }))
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
        Level::Contract => {
            "the server contradicts itself, or under `diff` the other server; it fails the gate"
        }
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
