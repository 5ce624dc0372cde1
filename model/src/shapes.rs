//! Says where a message departs from its shape in the specification.

pub use mcp_lockstep_spec::shapes::{of_client, of_server};

use crate::names;
use crate::verdicts::{Breach, frozen_keys, quote};
use fnv::FnvHashMap;
use jsonschema::Validator;
use mcp_lockstep_spec::shapes::Definition;
use serde_json::Value;
use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// The limit for one message. A list may repeat a mistake in thousands of items.
const MAX_BREACHES: usize = 100;

/// A shape can only say whether a value is valid. A full validator also says where it is not, so
/// one is compiled when a shape is first broken.
fn validator(shape: &'static Definition) -> Arc<Validator> {
    static BY_ADDRESS: LazyLock<Mutex<FnvHashMap<usize, Arc<Validator>>>> =
        LazyLock::new(Mutex::default);
    let compile =
        || jsonschema::validator_for(&shape.schema).expect("the tests compile each shape");
    let mut compiled = BY_ADDRESS.lock().unwrap_or_else(PoisonError::into_inner);
    compiled.entry(std::ptr::from_ref(shape).addr()).or_insert_with(|| compile().into()).clone()
}

/// The first way in which `value` fails, or for a list the first in each of its items. Members
/// that have rules of their own are left out.
pub fn breaches(
    shape: &'static Definition,
    value: &Value,
    what: &str,
    judged_apart: &[&str],
) -> Vec<Breach> {
    if shape.is_valid(value) {
        return Vec::new();
    }
    let (validator, mut seen) = (validator(shape), HashSet::new());
    let errors = validator
        .iter_errors(value)
        .filter(|error| !judged_apart.contains(&place_of(error).as_str()))
        .map(|error| (listed_item(value, error.instance_path().as_str()), error))
        .filter(|(item, _)| seen.insert(*item));
    let describe = |(item, error)| match item {
        Some((kind, name)) => breach(&error, what).concerning(kind, name),
        None => breach(&error, what),
    };
    errors.take(MAX_BREACHES).map(describe).collect()
}

frozen_keys! {
    enum Cause {
        WrongMember { message: String, path: String } = "{message} {path}",
    }
}

/// The kind and name of the listed tool, prompt or resource into which a JSON pointer leads.
fn listed_item<'a>(result: &'a Value, pointer: &str) -> Option<(&'static str, &'a str)> {
    let mut steps = pointer.split('/').skip(1);
    let (member, index) = (steps.next()?, steps.next()?.parse::<usize>().ok()?);
    let (kind, key) = names::item_kind(member)?;
    Some((kind, result[member][index][key].as_str()?))
}

fn breach(error: &jsonschema::ValidationError<'_>, what: &str) -> Breach {
    let place = place_of(error);
    let at = match error.instance_path().as_str() {
        "" => String::new(),
        pointer => format!(" at {}", quote(pointer)),
    };
    let problem = match error.kind().keyword() {
        "anyOf" | "oneOf" => {
            format!("{} is none of the forms that the schema has", quote(error.instance()))
        }
        _ => quote(error),
    };
    Breach::new(
        Cause::WrongMember { message: what.to_owned(), path: place },
        format!("{what} breaks the schema{at}: {problem}"),
    )
}

/// The path of the wrong or missing member, without array indexes.
fn place_of(error: &jsonschema::ValidationError<'_>) -> String {
    let missing = match error.kind() {
        jsonschema::error::ValidationErrorKind::Required { property } => property.as_str(),
        _ => None,
    };
    let names = error.instance_path().as_str().split('/').skip(1).chain(missing);
    // Deeper names are the server's own, such as a tool's parameters.
    let fixed = names.filter(|name| name.parse::<usize>().is_err()).take(3);
    fixed.collect::<Vec<_>>().join("/")
}
