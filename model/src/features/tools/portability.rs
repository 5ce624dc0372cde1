//! Input schemas that are legal, but that widely used clients refuse. Each rule's entry in the
//! catalogue gives its source, and each check looks only where that client does.

use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::{Map, Value};

const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const LONGEST_PARAMETER: usize = 64;

/// The keywords that VS Code follows in its search for arrays. These map names to schemas.
const NAMED_CHILDREN: [&str; 3] = ["properties", "patternProperties", "dependencies"];
/// These hold a schema, or a list of schemas.
const CHILDREN: [&str; 10] = [
    "items",
    "additionalProperties",
    "contains",
    "oneOf",
    "anyOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
];

frozen_keys! {
    enum Cause {
        NoItems = "array without items",
        RootCombinator = "combinator at the root",
        ParameterName = "unportable parameter name",
    }
}

pub fn check(tool: &str, schema: &Value, out: &mut Verdicts<'_>) {
    let breach = |cause, what: String, allowed: &str| {
        let summary = format!("the inputSchema of {} has {what}", quote(tool));
        Breach::new(cause, summary).allowing(allowed).concerning("tool", tool)
    };
    let array = array_without_items(schema).map(|at| {
        let what = format!("an array with no `items` at {}, which VS Code refuses", quote(at));
        breach(Cause::NoItems, what, "`items` in every array; `{}` admits any item")
    });
    out.check(&rules::TOOLS_ARRAY_ITEMS, array);

    let combinator = COMBINATORS.into_iter().find(|it| schema.get(it).is_some()).map(|keyword| {
        let what = format!("`{keyword}` at its root, which Anthropic's API refuses");
        breach(Cause::RootCombinator, what, "one object, with any alternatives inside a parameter")
    });
    out.check(&rules::TOOLS_ROOT_COMBINATOR, combinator);

    let mut parameters = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let parameter = parameters.find(|name| !is_portable(name)).map(|name| {
        let name = quote(format_args!("{name:?}"));
        let what = format!("a parameter named {name}, which Anthropic's API refuses");
        breach(Cause::ParameterName, what, "1 to 64 of A-Z, a-z, 0-9, _, - and .")
    });
    out.check(&rules::TOOLS_PARAMETER_CHARACTERS, parameter);
}

fn is_portable(name: &str) -> bool {
    (1..=LONGEST_PARAMETER).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// The path to the first one. `"items": false` counts as none, as it does for VS Code.
fn array_without_items(schema: &Value) -> Option<String> {
    let below = |step: &dyn std::fmt::Display, child| {
        array_without_items(child).map(|rest| format!("/{step}{rest}"))
    };
    match schema {
        Value::Array(list) => list.iter().enumerate().find_map(|(index, it)| below(&index, it)),
        _ if schema["type"] == "array"
            && matches!(schema["items"], Value::Null | Value::Bool(false)) =>
        {
            Some(String::new())
        }
        Value::Object(members) => members.iter().find_map(|(keyword, member)| match member {
            Value::Object(named) if NAMED_CHILDREN.contains(&keyword.as_str()) => {
                named.iter().find_map(|(name, it)| below(&format_args!("{keyword}/{name}"), it))
            }
            _ if CHILDREN.contains(&keyword.as_str()) => below(keyword, member),
            _ => None,
        }),
        _ => None,
    }
}
