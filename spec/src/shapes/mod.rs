//! The shapes of the messages of each revision.

mod check;
mod notation;

use crate::Revision;
use check::Check;
use fnv::FnvHashMap;
use serde_json::Value;
use std::sync::OnceLock;

const SOURCE: &str = concat!(
    include_str!("../../schemas/common.shapes"),
    include_str!("../../schemas/server.shapes"),
    include_str!("../../schemas/client.shapes"),
);

/// Something that a server sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape<'a> {
    /// The `result` that answers a request with this method.
    Result(&'a str),
    /// A `result` whose `resultType` is `input_required`.
    InputRequired,
    /// A whole notification with this method.
    Notification(&'a str),
    /// A whole request with this method.
    Request(&'a str),
    /// A `result` that hands the client a task.
    TaskCreated,
    /// A task with its outcome, as the extension for 2026-07-28 reports it.
    TaskDetailed,
    /// The `data` of an error with this code.
    ErrorData(i64),
}

/// One shape in one revision.
#[derive(Debug)]
pub struct Definition {
    /// A self-contained JSON Schema.
    pub schema: Value,
    check: Check,
}

/// Keyed by the two parts of a name such as `result(tools/list)`.
type Definitions = FnvHashMap<&'static str, FnvHashMap<&'static str, Definition>>;

impl Definition {
    fn new(schema: Value) -> Result<Self, String> {
        Ok(Self { check: Check::compile(&schema)?, schema })
    }

    pub fn is_valid(&self, value: &Value) -> bool {
        self.check.accepts(value)
    }
}

/// `None` if the revision does not define the shape.
///
/// Of a whole message it describes only `params`: the envelope has rules of its own.
pub fn of_server(revision: Revision, shape: Shape<'_>) -> Option<&'static Definition> {
    match shape {
        Shape::Result(method) => find(revision, "result", method),
        Shape::InputRequired => find(revision, "input_required", ""),
        Shape::Notification(method) => find(revision, "notification", method),
        Shape::Request(method) => find(revision, "request", method),
        Shape::TaskCreated => find(revision, "task", "created"),
        Shape::TaskDetailed => find(revision, "task", "detailed"),
        Shape::ErrorData(code) => find(revision, "error", &code.to_string()),
    }
}

/// The shape of `params` in a client's request or notification, or `None` if the revision
/// has no such method. Judge a message without `params` as if they were `{}`.
pub fn of_client(revision: Revision, method: &str) -> Option<&'static Definition> {
    find(revision, "client", method)
}

fn find(revision: Revision, kind: &str, name: &str) -> Option<&'static Definition> {
    definitions(revision).get(kind)?.get(name)
}

fn definitions(revision: Revision) -> &'static Definitions {
    const COUNT: usize = Revision::ALL.len();
    static COMPILED: [OnceLock<Definitions>; COUNT] = [const { OnceLock::new() }; COUNT];
    COMPILED[revision as usize]
        .get_or_init(|| compile(revision).expect("the tests compile the embedded shapes"))
}

fn compile(revision: Revision) -> Result<Definitions, String> {
    let mut definitions = Definitions::default();
    for (name, schema) in notation::expand(SOURCE, revision)? {
        let (kind, name) = name.trim_end_matches(')').split_once('(').unwrap_or((name, ""));
        definitions.entry(kind).or_default().insert(name, Definition::new(schema)?);
    }
    Ok(definitions)
}

#[cfg(test)]
#[path = "../../examples/audit/values.rs"]
mod values;

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::strategy::{Strategy, ValueTree};
    use proptest::test_runner::TestRunner;
    use serde_json::json;

    /// The audit compares the JSON Schemas with the official ones, so this completes the chain.
    #[test]
    fn every_shape_accepts_the_same_values_as_its_json_schema() {
        let (mut runner, mut seen) =
            (TestRunner::deterministic(), std::collections::HashSet::new());
        let mut verdicts = [0, 0];
        let all = Revision::ALL.into_iter().flat_map(|it| definitions(it).values().flatten());
        for (name, shape) in all.filter(|(_, shape)| seen.insert(&shape.schema)) {
            let validator = jsonschema::validator_for(&shape.schema).unwrap();
            let (strategy, mut mutator) =
                (values::fitting(&shape.schema), values::Mutator::default());
            let mut samples = vec![json!(1.0), json!(1e300), json!(u64::MAX)];
            for _ in 0..8 {
                let sample = strategy.new_tree(&mut runner).unwrap().current();
                samples.extend(mutator.mutants(&sample));
                samples.push(sample);
            }
            for value in samples {
                let is_valid = validator.is_valid(&value);
                assert_eq!(shape.is_valid(&value), is_valid, "{name}: {value}");
                verdicts[usize::from(is_valid)] += 1;
            }
        }
        assert!(verdicts.iter().all(|count| *count > 1000), "{verdicts:?}");
    }

    #[test]
    fn content_types_follow_the_revision() {
        let audio = json!({"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]});
        let accepts = |it| of_server(it, Shape::Result("tools/call")).unwrap().is_valid(&audio);
        assert!(!accepts(Revision::V2024_11_05));
        assert!(accepts(Revision::V2025_03_26));
    }

    #[test]
    fn a_method_exists_only_in_its_revisions() {
        assert!(of_client(Revision::LATEST_LEGACY, "ping").is_some());
        assert!(of_client(Revision::MODERN, "ping").is_none());
        assert!(of_server(Revision::MODERN, Shape::Request("roots/list")).is_none());
    }
}
