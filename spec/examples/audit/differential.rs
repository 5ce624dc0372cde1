//! Our shapes accept and reject the same values as the official schemas.

use crate::Fallible;
use crate::official::{Official, Pair};
use crate::values::{Mutator, fitting};
use mcp_lockstep_spec::Revision;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::Value;
use std::collections::BTreeMap;

/// How many values are generated from each revision's schema of a shape.
const SAMPLES: usize = 24;

#[derive(Default)]
pub struct Tally {
    pub shapes: usize,
    pub examples: usize,
    pub values: usize,
    pub valid: usize,
    pub problems: Vec<String>,
}

pub fn compare(official: &Official) -> Fallible<Tally> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for revision in Revision::ALL {
        for pair in official.pairs(revision) {
            by_name.entry(pair.name.clone()).or_default().push((revision, pair));
        }
    }
    // An example is a whole message or a part of one, and any shape may be shown any of them.
    let parts = ["", "/result", "/params", "/error/data"];
    let examples = official.examples.iter();
    let examples: Vec<_> =
        examples.flat_map(|it| parts.map(|part| it.pointer(part))).flatten().cloned().collect();

    let mut tally = Tally { examples: official.examples.len(), ..Tally::default() };
    for versions in by_name.values() {
        // Values from the other revisions show a member that is marked with the wrong ones.
        let mut generated = Vec::new();
        for (_, pair) in versions {
            generated.extend(samples(&pair.official)?);
        }
        for (revision, pair) in versions {
            let problem = disagreement(pair, &examples, &generated, &mut tally)?;
            let problem = problem.map(|problem| format!("{revision} {}: {problem}", pair.name));
            tally.problems.extend(problem);
        }
    }
    Ok(tally)
}

fn samples(schema: &Value) -> Fallible<Vec<Value>> {
    let (strategy, mut runner) = (fitting(schema), TestRunner::deterministic());
    let mut sample = || strategy.new_tree(&mut runner).map_err(|reason| reason.to_string());
    (0..SAMPLES).map(|_| Ok(sample()?.current())).collect()
}

/// The shortest value on which the two schemas differ.
fn disagreement(
    pair: &Pair,
    examples: &[Value],
    generated: &[Value],
    tally: &mut Tally,
) -> Fallible<Option<String>> {
    let Some(ours) = &pair.ours else {
        return Ok(Some("we have no such shape".into()));
    };
    let options = jsonschema::draft202012::options().should_validate_formats(false);
    let (official, ours) = (options.build(&pair.official)?, options.build(ours)?);

    let mut mutator = Mutator::default();
    let valid = generated.iter().filter(|value| official.is_valid(value));
    let mutants: Vec<_> = valid.flat_map(|value| mutator.mutants(value)).collect();
    if mutants.is_empty() {
        return Ok(Some("no valid value was generated".into()));
    }

    tally.shapes += 1;
    let mut differences = Vec::new();
    for value in examples.iter().chain(generated).chain(&mutants) {
        let is_valid = official.is_valid(value);
        tally.values += 1;
        tally.valid += usize::from(is_valid);
        if ours.is_valid(value) != is_valid {
            let verb = if is_valid { "reject" } else { "accept" };
            differences.push(format!("only we {verb} {value}"));
        }
    }
    Ok(differences.into_iter().min_by_key(String::len))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn list_of(item: Value) -> Value {
        json!({"type": "object", "properties": {"list": {"type": "array", "items": item}}})
    }

    fn against(ours: Option<Value>) -> Option<String> {
        let official = list_of(json!({"type": "integer"}));
        let generated = samples(&official).unwrap();
        let pair = Pair { name: String::new(), official, ours };
        disagreement(&pair, &[], &generated, &mut Tally::default()).unwrap()
    }

    #[test]
    fn an_equivalent_shape_passes() {
        assert_eq!(against(Some(list_of(json!({"type": "number", "multipleOf": 1})))), None);
    }

    #[test]
    fn a_looser_stricter_or_missing_shape_fails() {
        let looser = against(Some(list_of(json!({"type": "number"})))).unwrap();
        assert!(looser.starts_with("only we accept") && looser.contains("0.5"), "{looser}");
        let stricter = against(Some(list_of(json!({"type": "integer", "minimum": 0})))).unwrap();
        assert!(stricter.starts_with("only we reject") && stricter.contains("-1"), "{stricter}");
        assert_eq!(against(None).unwrap(), "we have no such shape");
    }
}
