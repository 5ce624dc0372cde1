//! The specification's schemas, compiled when first needed.

use crate::names;
use crate::verdicts::{Breach, frozen_keys, quote};
use fnv::FnvHashMap;
use jsonschema::Validator;
use mcp_lockstep_spec::Revision;
use mcp_lockstep_spec::shapes::{self, Shape};
use serde_json::Value;
use std::collections::HashSet;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

/// Names without a schema are remembered too, but a server can invent them without end.
const MAX_NAMES: usize = 512;
/// For one message. A list may repeat a mistake in thousands of items.
const MAX_BREACHES: usize = 100;

type ByName = RwLock<FnvHashMap<String, Option<Arc<Validator>>>>;
static COMPILED: LazyLock<[[ByName; 6]; Revision::ALL.len()]> = LazyLock::new(Default::default);

fn cached(
    cache: &ByName,
    name: &str,
    schema: impl FnOnce() -> Option<Value>,
) -> Option<Arc<Validator>> {
    if let Some(known) = cache.read().unwrap_or_else(PoisonError::into_inner).get(name) {
        return known.clone();
    }
    let options = jsonschema::options().should_validate_formats(false);
    let validator = schema().and_then(|schema| options.build(&schema).ok()).map(Arc::new);
    let mut cache = cache.write().unwrap_or_else(PoisonError::into_inner);
    if validator.is_some() || (cache.len() < MAX_NAMES && name.len() < 100) {
        cache.insert(name.to_owned(), validator.clone());
    }
    validator
}

/// None if the revision does not define the shape.
pub fn of_server(revision: Revision, shape: Shape<'_>) -> Option<Arc<Validator>> {
    let code;
    let (slot, name) = match shape {
        Shape::Result(method) => (1, method),
        Shape::InputRequired => (2, ""),
        Shape::Notification(method) => (3, method),
        Shape::Request(method) => (4, method),
        Shape::ErrorData(number) => {
            code = number.to_string();
            (5, code.as_str())
        }
    };
    cached(&COMPILED[revision as usize][slot], name, || shapes::schema(revision, shape))
}

/// None if the revision has no such method.
pub fn of_client(revision: Revision, method: &str) -> Option<Arc<Validator>> {
    cached(&COMPILED[revision as usize][0], method, || shapes::client_params(revision, method))
}

/// The first way in which `value` fails, or for a list the first in each of its items. Members
/// that have rules of their own are left out.
pub fn breaches(
    validator: &Validator,
    value: &Value,
    what: &str,
    judged_apart: &[&str],
) -> Vec<Breach> {
    if validator.is_valid(value) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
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
