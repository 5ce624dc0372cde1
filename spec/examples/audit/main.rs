//! Checks the rules and shapes against an index of the specification and its official schemas.
//!
//! `cargo run -p mcp-lockstep-spec --example audit -- DIR`

mod accounting;
mod differential;
mod index;
mod official;
mod values;

use index::Index;
use mcp_lockstep_spec::{coverage, errata, rules};
use official::Official;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let Some(folder) = std::env::args_os().nth(1) else {
        eprintln!("usage: audit DIR, where DIR holds statements.tsv, sections.tsv and schema/");
        return ExitCode::from(2);
    };
    match audit(Path::new(&folder)) {
        Ok(problems) if problems.is_empty() => ExitCode::SUCCESS,
        Ok(problems) => {
            eprintln!("{}\nproblems: {}", problems.join("\n"), problems.len());
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn audit(folder: &Path) -> Fallible<Vec<String>> {
    let official = Official::load(&folder.join("schema"))?;
    let index = Index::parse(
        &read(&folder.join("statements.tsv"))?,
        &read(&folder.join("sections.tsv"))?,
        official.definition_names(),
    )?;
    let mut problems = accounting::problems(&index, rules::ALL, coverage::SET_ASIDE, errata::ALL);
    println!("{} rules. {}", rules::ALL.len(), coverage::summary());

    let tally = differential::compare(&official)?;
    println!(
        "{} shapes were compared with the official schemas on {} values, of which {} are valid \
         and {} are official examples.",
        tally.shapes, tally.values, tally.valid, tally.examples,
    );
    problems.extend(tally.problems);
    Ok(problems)
}

fn read(path: &Path) -> Fallible<String> {
    std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()).into())
}
