//! Turns `rules/*.toml` into statics, so that code cannot name a rule that does not exist.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

#[allow(
    dead_code,
    reason = "the build needs only part of the library's module"
)]
#[path = "src/revision.rs"]
mod revision;

use revision::Revision;

type Fallible<T> = Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    level: String,
    binds: String,
    #[serde(default = "every_transport")]
    transports: Vec<String>,
    text: String,
    why: String,
    /// From a span of revisions to a section of each, or to a full URL.
    cites: BTreeMap<String, String>,
}

fn every_transport() -> Vec<String> {
    ["stdio", "http", "sse"].map(String::from).into()
}

fn main() -> Fallible<()> {
    println!("cargo::rerun-if-changed=rules");
    let mut rules = Vec::new();
    for entry in fs::read_dir("rules")? {
        let path = entry?.path();
        match toml::from_str::<RuleFile>(&fs::read_to_string(&path)?) {
            Ok(file) => rules.extend(file.rule),
            Err(error) => println!(
                "cargo::error={}: {}",
                path.display(),
                one_line(&error.to_string())
            ),
        }
    }
    rules.sort_by(|a, b| a.id.cmp(&b.id));

    let mut code = String::new();
    for rule in &rules {
        code += &rule_static(rule).map_err(|error| format!("{}: {error}", rule.id))?;
    }
    let all = list(rules.iter().map(|rule| format!("&{}", static_name(rule))));
    writeln!(
        code,
        "/// Every rule, ordered by id.\npub static ALL: &[&Rule] = {all};"
    )?;
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("rules.rs"),
        code,
    )?)
}

fn rule_static(rule: &Rule) -> Fallible<String> {
    Ok(format!(
        "#[doc = {text:?}]
pub static {name}: Rule = Rule {{
    id: {id:?},
    level: Level::{level},
    text: {text:?},
    why: {why:?},
    binds: Binds::{binds},
    transports: {transports},
    citations: {citations},
}};\n",
        name = static_name(rule),
        id = rule.id,
        level = variant(&rule.level),
        text = one_line(&rule.text),
        why = one_line(&rule.why),
        binds = variant(&rule.binds),
        transports = list(
            rule.transports
                .iter()
                .map(|name| format!("Transport::{}", variant(name)))
        ),
        citations = citations(&rule.cites)?,
    ))
}

fn citations(cites: &BTreeMap<String, String>) -> Fallible<String> {
    let mut urls = BTreeMap::new();
    for (span, section) in cites {
        let revisions =
            Revision::span(span).ok_or(format!("`{span}` is not a span of revisions"))?;
        for revision in revisions {
            if urls.insert(revision, revision.url(section)).is_some() {
                return Err(format!("{revision} is cited twice").into());
            }
        }
    }
    Ok(list(urls.iter().map(|(revision, url)| {
        format!("Citation {{ revision: Revision::{revision:?}, url: {url:?} }}")
    })))
}

fn static_name(rule: &Rule) -> String {
    rule.id.to_uppercase().replace(['.', '-'], "_")
}

fn variant(name: &str) -> String {
    let mut letters = name.chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("&[{}]", items.collect::<Vec<_>>().join(", "))
}
