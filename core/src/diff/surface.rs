//! Compares what the servers say that they offer: capabilities, and the items of their lists.

use super::comparison::Comparison;
use super::difference::{Difference, Place};
use super::schema::{self, Break, Role};
use super::side::Turn;
use super::values::{self, Kind};
use mcp_lockstep_model::{Facts, concerns};
use mcp_lockstep_spec::rules;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Each annotation, with the value that makes a promise.
const PROMISES: [(&str, bool); 4] = [
    ("readOnlyHint", true),
    ("openWorldHint", false),
    ("destructiveHint", false),
    ("idempotentHint", true),
];

pub fn removed(kind: &str, name: &str) -> Difference {
    let subject = concerns::name(kind, name);
    let summary = format!("{subject} is gone: the other server offers it");
    Difference::new(&rules::DIFF_REMOVED, Place::whole(&subject), kind, summary)
}

/// `results` answer `initialize` or `server/discover`.
pub fn compare_openings(out: &mut Comparison, step: usize, results: [&Value; 2]) {
    let [new, old] = results.map(|result| declared(&result["capabilities"]));
    let mut gone = Vec::new();
    for change in values::changes(&new, &old) {
        let name = change.path.trim_start_matches('/').replace('/', ".").replace("~1", "/");
        match change.kind {
            Kind::Missing => gone.push(removed("capability", &name)),
            Kind::Added => out.add(&concerns::name("capability", &name), "new"),
            _ => out.add(&concerns::name("capability", &name), "another value"),
        }
    }
    let shown = || results.map(|result| result["capabilities"].clone());
    out.check(&rules::DIFF_REMOVED, gone, Some(step), shown);
    if results[0]["instructions"] != results[1]["instructions"] {
        out.add("the server", "other instructions");
    }
}

/// Leaves out what declares nothing: `false`, `null`, and an empty set of extensions.
fn declared(capabilities: &Value) -> Value {
    let Some(members) = capabilities.as_object() else {
        return capabilities.clone();
    };
    let says_something = |(name, value): &(&String, &Value)| match value {
        Value::Object(inner) if matches!(name.as_str(), "experimental" | "extensions") => {
            !inner.is_empty()
        }
        value => !value.is_null() && **value != false,
    };
    members.iter().filter(says_something).map(|(name, it)| (name, declared(it))).collect()
}

/// `member` holds the items in each page, and `(kind, key)` is as `names::item_kind` gives it.
pub fn compare_lists(
    out: &mut Comparison,
    step: usize,
    turns: [&Turn; 2],
    member: &str,
    (kind, key): (&str, &str),
) {
    let [new, old] = turns.map(|turn| {
        let pages = turn.replies.iter().filter_map(|reply| reply["result"][member].as_array());
        let named = pages.flatten().filter_map(|item| Some((item[key].as_str()?, item)));
        named.collect::<BTreeMap<_, _>>()
    });
    // The servers may cut their pages differently, so only a whole list shows what it lacks.
    let [is_new_whole, is_old_whole] = turns.map(|turn| {
        turn.request["params"]["cursor"].is_null() && turn.reply()["result"]["nextCursor"].is_null()
    });
    for name in new.keys().filter(|name| is_old_whole && !old.contains_key(*name)) {
        out.add(&concerns::name(kind, name), "new");
    }
    for (name, &old) in &old {
        let shown = || [json!("not listed"), old.clone()];
        match new.get(name) {
            Some(new) => compare_items(out, step, &concerns::name(kind, name), [new, old]),
            None if is_new_whole => {
                out.check(&rules::DIFF_REMOVED, vec![removed(kind, name)], Some(step), shown);
            }
            None => {}
        }
    }
}

fn compare_items(out: &mut Comparison, step: usize, subject: &str, items: [&Value; 2]) {
    let [new, old] = items;
    out.held.push(&rules::DIFF_REMOVED);
    let mut judged = Vec::new();
    for (rule, member, role) in [
        (&rules::DIFF_INPUT_SCHEMA, "inputSchema", Role::Input),
        (&rules::DIFF_INPUT_SCHEMA, "arguments", Role::Input),
        (&rules::DIFF_OUTPUT_SCHEMA, "outputSchema", Role::Output),
    ] {
        if old[member].is_null() && (role == Role::Output || new[member].is_null()) {
            continue;
        }
        let report = compare_schemas(items, member, role);
        for keyword in report.unjudged {
            out.notes.insert(format!("not compared: `{keyword}` in the {member} of {subject}"));
        }
        let difference = |it: Break| {
            let summary = format!("the {member} of {subject} {}", it.description);
            let place = Place { path: format!("/{member}{}", it.path), ..Place::whole(subject) };
            // An SDK makes these two changes to every tool at once.
            if matches!(it.keyword, "schema" | "additionalProperties") {
                return Difference::new(rule, place, it.keyword, summary);
            }
            let concern = format!("{subject} at {} ({})", place.member(), it.keyword);
            let found = Difference::new(rule, place, "changed", summary).kept_to_its_subject();
            Difference { concerns: [concern].into(), ..found }
        };
        let found: Vec<_> = report.breaks.into_iter().map(difference).collect();
        judged.extend((!found.is_empty()).then_some(member));
        out.check(rule, found, Some(step), || items.map(|item| item[member].clone()));
    }
    if old["annotations"].is_object() {
        let found = Vec::from_iter(broken_promise(subject, items));
        judged.extend((!found.is_empty()).then_some("annotations"));
        let shown = || items.map(|item| item["annotations"].clone());
        out.check(&rules::DIFF_ANNOTATIONS, found, Some(step), shown);
    }
    let members = items.into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    for member in members.filter(|it| new[it] != old[it] && !judged.contains(&it.as_str())) {
        out.add(subject, format!("another {member}"));
    }
}

/// The first one, since a tool that stops being read-only changes the others too.
fn broken_promise(subject: &str, [new, old]: [&Value; 2]) -> Option<Difference> {
    let says = |tool: &Value, (hint, value): (&str, bool)| tool["annotations"][hint] == value;
    let is_read_only = says(new, PROMISES[0]);
    // The last two hints mean nothing for a read-only tool.
    let promises = if is_read_only { &PROMISES[..2] } else { &PROMISES[..] };
    let (hint, value) = promises.iter().find(|it| says(old, **it) && !says(new, **it))?;
    let place = Place { path: "/annotations".to_owned(), ..Place::whole(subject) };
    let summary = format!("{subject} no longer declares {hint}: {value}");
    Some(Difference::new(&rules::DIFF_ANNOTATIONS, place, hint, summary))
}

fn compare_schemas(items: [&Value; 2], member: &str, role: Role) -> schema::Report {
    if role == Role::Output && items[0][member].is_null() {
        let gone = Break { path: String::new(), keyword: "schema", description: "is gone".into() };
        return schema::Report { breaks: vec![gone], ..Default::default() };
    }
    let [new, old] = items.map(|item| match member {
        "arguments" => schema_of_arguments(&item[member]),
        _ => item[member].clone(),
    });
    schema::compare(&new, &old, role)
}

/// The schema of the arguments of a tool or a prompt.
pub fn input_schema(item: &Value) -> Value {
    item.get("inputSchema").cloned().unwrap_or_else(|| schema_of_arguments(&item["arguments"]))
}

/// A prompt's list of arguments, as a schema.
fn schema_of_arguments(arguments: &Value) -> Value {
    let arguments = || arguments.as_array().into_iter().flatten();
    let names = arguments().filter_map(|it| Some((it["name"].as_str()?, json!({}))));
    let required = arguments().filter(|it| it["required"] == true).map(|it| &it["name"]);
    json!({"type": "object", "properties": names.collect::<Value>(), "required": Vec::from_iter(required)})
}

/// The entries of the tool or prompt that a request names, if both servers list it.
pub fn items_named<'a>(request: &Value, facts: [&'a Facts; 2]) -> Option<[&'a Value; 2]> {
    let [new, old] = facts.map(|facts| {
        let lists = facts.offers.values().rev().map(|offer| match request["method"].as_str() {
            Some("tools/call") => offer.tools.as_slice(),
            Some("prompts/get") => offer.prompts.as_slice(),
            _ => &[],
        });
        lists.flatten().find(|item| item["name"] == request["params"]["name"])
    });
    Some([new?, old?])
}

/// Where the schemas of a tool or a prompt break their clients, as pointers into the values.
pub fn broken_paths(items: [&Value; 2], role: Role) -> Vec<String> {
    let member = match role {
        Role::Output if items[1]["outputSchema"].is_null() => return Vec::new(),
        Role::Output => "outputSchema",
        Role::Input if items[1].get("inputSchema").is_some() => "inputSchema",
        Role::Input => "arguments",
    };
    compare_schemas(items, member, role).breaks.into_iter().map(|it| it.path).collect()
}
