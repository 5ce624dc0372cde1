//! Finds a tool that gives a parameter another name than the server's other tools do.

use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// What one author adds to a name and another leaves off: `user_id` and `user`.
const QUALIFIERS: [&str; 3] = ["id", "name", "path"];

frozen_keys! {
    enum Cause {
        OddName { parameter: String } = "{parameter}",
    }
}

/// The tools that have a parameter of one name, each with that parameter's schema.
type Uses<'a> = Vec<(&'a Value, &'a Value)>;

pub fn check(tools: &[Value], out: &mut Verdicts<'_>) {
    let mut uses: BTreeMap<&str, Uses<'_>> = BTreeMap::new();
    for tool in tools {
        for (name, schema) in parameters(tool) {
            uses.entry(name).or_default().push((tool, schema));
        }
    }
    let shared = || uses.iter().filter(|(_, uses)| uses.len() > 1);
    let by_letters: BTreeMap<_, _> = shared().map(|(name, _)| (letters(name), *name)).collect();
    let mut by_description: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (name, uses) in &uses {
        for text in uses.iter().filter_map(|(_, schema)| description(schema)) {
            by_description.entry(text).or_default().insert(name);
        }
    }
    shared().for_each(|_| out.held(&rules::TOOLS_PARAMETER_NAMING));
    for (odd, own) in &uses {
        let [(tool, schema)] = own[..] else { continue };
        let spelled = letters(odd);
        let text = description(schema);
        let qualified = variants(&spelled).filter_map(|variant| by_letters.get(&variant));
        // An id and a name may be two things, which their descriptions would say.
        let qualified = qualified.filter(|usual| {
            let agrees = |other: Option<&str>| text.zip(other).is_none_or(|(a, b)| a == b);
            format!("{spelled} {}", letters(usual)).contains("path")
                || uses[**usual].iter().any(|(_, other)| agrees(description(other)))
        });
        // A description that names neither, such as "The unique identifier", fits many things.
        let described = text.map(|text| (letters(text), &by_description[text]));
        let described = described.filter(|(text, names)| {
            names.len() == 2 && names.iter().any(|name| text.contains(&letters(name)))
        });
        let is_alike = |usual: &&&str| {
            let (siblings, kind) = (&uses[**usual], &schema["type"]);
            siblings.len() > 1 && !kind.is_null() && siblings.iter().all(|it| it.1["type"] == *kind)
        };
        let usual = (by_letters.get(&spelled).into_iter())
            .chain(qualified.chain(described.into_iter().flat_map(|it| it.1)).filter(is_alike))
            .find(|usual| tool["inputSchema"]["properties"].get(usual).is_none());
        if let Some(usual) = usual {
            let summary = format!(
                "{} names a parameter {}, which {} other tools call {}",
                quote(&tool["name"]),
                quote(odd),
                uses[usual].len(),
                quote(usual)
            );
            let name = tool["name"].as_str().unwrap_or_default();
            let breach = Breach::new(Cause::OddName { parameter: quote(odd) }, summary)
                .concerning("tool", name);
            out.broke(&rules::TOOLS_PARAMETER_NAMING, breach);
        }
    }
}

fn parameters(tool: &Value) -> impl Iterator<Item = (&String, &Value)> {
    tool["inputSchema"]["properties"].as_object().into_iter().flatten()
}

fn letters(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

/// A single word says too little to tell two parameters apart.
fn description(schema: &Value) -> Option<&str> {
    schema["description"].as_str().filter(|text| text.trim().contains(' '))
}

/// The same name with one qualifier added or removed.
fn variants(letters: &str) -> impl Iterator<Item = String> {
    let longer = QUALIFIERS.map(|qualifier| format!("{letters}{qualifier}"));
    let shorter = QUALIFIERS.map(|qualifier| letters.strip_suffix(qualifier));
    let path = match letters {
        "path" => Some("filepath"),
        "filepath" => Some("path"),
        _ => None,
    };
    longer.into_iter().chain(shorter.into_iter().chain([path]).flatten().map(str::to_owned))
}
