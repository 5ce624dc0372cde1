//! Turns the TOML files into statics, so that code cannot name a rule that does not exist.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[allow(dead_code, reason = "the build needs only part of the library's module")]
#[path = "src/revision.rs"]
mod revision;

use revision::Revision;

type Fallible<T> = Result<T, Box<dyn Error>>;
/// From a span of revisions to a section of each, or to a full URL.
type Cites = BTreeMap<String, String>;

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
    cites: Cites,
    #[serde(default)]
    claims: Vec<String>,
    schema: Option<String>,
    #[serde(default)]
    sdks: BTreeMap<String, String>,
}

fn every_transport() -> Vec<String> {
    ["stdio", "http", "sse"].map(String::from).into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SetAsideFile {
    group: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    reason: String,
    note: String,
    statements: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ErrataFile {
    erratum: Vec<Erratum>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Erratum {
    rule: String,
    cause: String,
    reason: String,
    cites: Cites,
}

fn main() {
    if let Err(error) = generate() {
        println!("cargo::error={}", one_line(&error.to_string()));
    }
}

fn generate() -> Fallible<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("rules.rs"), rules()?)?;
    fs::write(out.join("set_aside.rs"), set_aside()?)?;
    Ok(fs::write(out.join("errata.rs"), errata()?)?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Fallible<T> {
    println!("cargo::rerun-if-changed={}", path.display());
    let parsed = toml::from_str(&fs::read_to_string(path)?);
    parsed.map_err(|error| format!("{}: {error}", path.display()).into())
}

fn rules() -> Fallible<String> {
    println!("cargo::rerun-if-changed=rules");
    let mut rules = Vec::new();
    for entry in fs::read_dir("rules")? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "toml") {
            rules.extend(read::<RuleFile>(&path)?.rule);
        }
    }
    rules.sort_by(|a, b| a.id.cmp(&b.id));

    let mut code = String::new();
    for rule in &rules {
        code += &rule_static(rule).map_err(|error| format!("{}: {error}", rule.id))?;
    }
    let all = list(rules.iter().map(|rule| format!("&{}", static_name(&rule.id))));
    Ok(format!("{code}/// Every rule, ordered by id.\npub static ALL: &[&Rule] = {all};"))
}

fn set_aside() -> Fallible<String> {
    let file: SetAsideFile = read(Path::new("set-aside.toml"))?;
    Ok(list(file.group.iter().map(|group| {
        format!(
            "Group {{ reason: Reason::{}, note: {:?}, statements: &{:?} }}",
            variant(&group.reason),
            one_line(&group.note),
            group.statements,
        )
    })))
}

fn errata() -> Fallible<String> {
    let file: ErrataFile = read(Path::new("errata.toml"))?;
    let mut errata = Vec::new();
    for erratum in file.erratum {
        errata.push(format!(
            "Erratum {{ rule: &rules::{}, cause: {:?}, reason: {:?}, citations: {} }}",
            static_name(&erratum.rule),
            erratum.cause,
            one_line(&erratum.reason),
            citations(&erratum.cites)?,
        ));
    }
    Ok(list(errata.into_iter()))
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
    claims: &{claims:?},
    schema: {schema:?},
    sdks: {sdks},
}};\n",
        name = static_name(&rule.id),
        id = rule.id,
        level = variant(&rule.level),
        text = one_line(&rule.text),
        why = one_line(&rule.why),
        binds = variant(&rule.binds),
        transports =
            list(rule.transports.iter().map(|name| format!("Transport::{}", variant(name)))),
        citations = citations(&rule.cites)?,
        claims = rule.claims,
        schema = rule.schema,
        sdks = list(rule.sdks.iter().map(|(sdks, behaviour)| {
            format!("SdkBehaviour {{ sdks: {sdks:?}, behaviour: {behaviour:?} }}")
        })),
    ))
}

fn citations(cites: &Cites) -> Fallible<String> {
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

fn static_name(id: &str) -> String {
    id.to_uppercase().replace(['.', '-'], "_")
}

/// `other-party` becomes `OtherParty`.
fn variant(name: &str) -> String {
    let capitalized = name.split('-').flat_map(|word| {
        let mut letters = word.chars();
        let first = letters.next().map(|letter| letter.to_ascii_uppercase());
        first.into_iter().chain(letters)
    });
    capitalized.collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("&[{}]", items.collect::<Vec<_>>().join(", "))
}
