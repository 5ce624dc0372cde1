//! A server's own JSON Schemas, which may be invalid, endless or enormous.

use crate::verdicts::quote;
use crate::{Excuse, subschemas};
use fnv::{FnvHashMap, FnvHasher};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::hash::Hasher;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

/// Counted with each `$ref` written out, which bounds the work of validating.
const MAX_NODES: usize = 20_000;
const MAX_DEPTH: usize = 64;
/// An input and an output schema for each tool.
const MAX_CACHED: usize = 2 * crate::facts::MOST_ITEMS;

const UNUSABLE: Excuse = Excuse {
    key: "schema-unusable",
    reason: "Values were not checked against a tool's schema that is invalid, recursive or very \
             large, or that refers to another document.",
};
const REGEX_GAVE_UP: Excuse = Excuse {
    key: "regex-gave-up",
    reason: "Our regular expression engine gave up on a pattern in a tool's schema.",
};
const DIALECT_IN_DOUBT: Excuse = Excuse {
    key: "schema-dialect-in-doubt",
    reason: "A value fits a tool's schema in one dialect of JSON Schema and not in another, and \
             neither the schema nor the revision says which is meant.",
};

/// How a value stands to a schema.
pub enum Fit {
    Valid,
    /// It is invalid only in ways that the caller does not mind.
    Harmless,
    /// With the first problem that matters.
    Invalid(String),
    Undecided(Excuse),
}

pub struct ToolSchemas {
    pub input: Arc<Schema>,
    pub output: Option<Arc<Schema>>,
}

pub struct Schema {
    pub json: Value,
    /// The dialects that it may be written in, likeliest first; none if it names one that we lack.
    dialects: &'static [Draft],
    defect: OnceLock<Option<String>>,
    validator: OnceLock<Result<Validator, &'static str>>,
    /// For a schema that may as well be in draft-07.
    draft7_validator: OnceLock<Option<Validator>>,
}

impl ToolSchemas {
    pub fn of(tool: &Value, revision: Revision) -> Self {
        let output = tool.get("outputSchema").filter(|schema| schema.is_object());
        Self {
            input: Schema::shared(&tool["inputSchema"], revision),
            output: output.map(|schema| Schema::shared(schema, revision)),
        }
    }
}

impl Schema {
    /// Every case meets the same few schemas, so each is checked and compiled once.
    fn shared(json: &Value, revision: Revision) -> Arc<Self> {
        type Cache = FnvHashMap<(u64, bool), Arc<Schema>>;
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        let has_default_dialect = revision >= Revision::V2025_11_25;
        let key = (digest(json), has_default_dialect);
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.get(&key).filter(|known| known.json == *json) {
            return known.clone();
        }
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        let schema = Arc::new(Self {
            json: json.clone(),
            dialects: dialects(json, has_default_dialect),
            defect: OnceLock::new(),
            validator: OnceLock::new(),
            draft7_validator: OnceLock::new(),
        });
        cache.insert(key, schema.clone());
        schema
    }

    /// Why it is no valid JSON Schema in any dialect that it may be written in.
    pub fn defect(&self) -> Option<&str> {
        let find = || {
            let defects: Option<Vec<String>> =
                self.dialects.iter().map(|draft| meta_defect(&self.json, *draft)).collect();
            defects?.into_iter().next()
        };
        self.defect.get_or_init(find).as_deref()
    }

    /// The error says why values cannot be checked against it.
    pub fn validator(&self) -> Result<&Validator, &'static str> {
        let compile = || {
            let draft =
                self.dialects.iter().find(|draft| meta_defect(&self.json, **draft).is_none());
            let draft = draft.ok_or("it is invalid, or its dialect is unknown")?;
            measure(&self.json, &self.json, 0, &mut MAX_NODES.clone())?;
            self.compile(*draft).ok_or("it does not compile")
        };
        self.validator.get_or_init(compile).as_ref().map_err(|why| *why)
    }

    fn compile(&self, draft: Draft) -> Option<Validator> {
        let mut prepared = self.json.clone();
        subschemas::prepare(&mut prepared);
        // `jsonschema::options()` is generic, so using it would compile the whole validator again
        // as part of this crate. These functions are not.
        let compile = match draft {
            Draft::Draft4 => jsonschema::draft4::new,
            Draft::Draft6 => jsonschema::draft6::new,
            Draft::Draft7 => jsonschema::draft7::new,
            Draft::Draft201909 => jsonschema::draft201909::new,
            _ => jsonschema::draft202012::new,
        };
        compile(&prepared).ok()
    }

    /// A value is invalid only if that is certain. `matters` picks the problems that count.
    pub fn fit(&self, value: &Value, matters: fn(&ValidationError<'_>) -> bool) -> Fit {
        let Ok(validator) = self.validator() else {
            return Fit::Undecided(UNUSABLE);
        };
        if validator.is_valid(value) {
            return Fit::Valid;
        }
        let compile = || (self.dialects.len() > 1).then(|| self.compile(Draft::Draft7)).flatten();
        if self.draft7_validator.get_or_init(compile).as_ref().is_some_and(|it| it.is_valid(value))
        {
            return Fit::Undecided(DIALECT_IN_DOUBT);
        }
        let mut fit = Fit::Harmless;
        for error in validator.iter_errors(value) {
            if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) {
                fit = Fit::Undecided(REGEX_GAVE_UP);
            } else if matters(&error) {
                return Fit::Invalid(quote(subschemas::as_written(&error.to_string())));
            }
        }
        fit
    }
}

fn dialects(json: &Value, has_default_dialect: bool) -> &'static [Draft] {
    let Some(named) = json["$schema"].as_str() else {
        return if has_default_dialect {
            &[Draft::Draft202012]
        } else {
            &[Draft::Draft202012, Draft::Draft7, Draft::Draft4]
        };
    };
    match named.trim_end_matches('#').split_once("://").map(|(_, name)| name) {
        Some("json-schema.org/draft/2020-12/schema") => &[Draft::Draft202012],
        Some("json-schema.org/draft/2019-09/schema") => &[Draft::Draft201909],
        Some("json-schema.org/draft-07/schema") => &[Draft::Draft7],
        Some("json-schema.org/draft-06/schema") => &[Draft::Draft6],
        Some("json-schema.org/draft-04/schema") => &[Draft::Draft4],
        _ => &[],
    }
}

fn meta_defect(json: &Value, draft: Draft) -> Option<String> {
    let outcome = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validate(json),
        Draft::Draft6 => jsonschema::draft6::meta::validate(json),
        Draft::Draft7 => jsonschema::draft7::meta::validate(json),
        Draft::Draft201909 => jsonschema::draft201909::meta::validate(json),
        _ => jsonschema::draft202012::meta::validate(json),
    };
    // Formats are advisory, and regular expressions differ by engine.
    let error = outcome.err().filter(|error| error.kind().keyword() != "format")?;
    Some(format!(
        "{} at {} is not allowed there",
        quote(error.instance()),
        quote(error.instance_path())
    ))
}

/// Walks the schema as a validator would, to find out whether that ends, and soon.
fn measure(
    node: &Value,
    root: &Value,
    depth: usize,
    budget: &mut usize,
) -> Result<(), &'static str> {
    *budget = budget.checked_sub(1).ok_or("it is too large")?;
    if depth > MAX_DEPTH {
        return Err("it is recursive or too deep");
    }
    let mut descend = |child| measure(child, root, depth + 1, budget);
    match node {
        Value::Array(items) => items.iter().try_for_each(descend),
        Value::Object(members) => {
            members.iter().try_for_each(|(key, member)| match (key.as_str(), member.as_str()) {
                ("$ref", Some(reference)) => {
                    let pointer = reference.strip_prefix('#').ok_or("it has a remote $ref")?;
                    descend(root.pointer(pointer).ok_or("it has a $ref that leads nowhere")?)
                }
                ("$dynamicRef" | "$recursiveRef", Some(_)) => Err("it has a dynamic reference"),
                ("id", Some(_)) if depth > 0 && node.get("type").is_some() => {
                    Err("it has a nested $id")
                }
                ("$id", Some(_)) if depth > 0 => Err("it has a nested $id"),
                _ => descend(member),
            })
        }
        _ => Ok(()),
    }
}

pub fn digest(value: &Value) -> u64 {
    struct Sink(FnvHasher);
    impl std::io::Write for Sink {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.write(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut sink = Sink(FnvHasher::default());
    serde_json::to_writer(&mut sink, value).map_or(0, |()| sink.0.finish())
}

/// Whether these arguments are certain to be valid for the tool with this listing.
pub fn fits_input_schema(tool: &Value, arguments: &Value) -> bool {
    let schemas = ToolSchemas::of(tool, Revision::LATEST_LEGACY);
    matches!(schemas.input.fit(arguments, |_| true), Fit::Valid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn unusable(json: Value) -> Option<&'static str> {
        Schema::shared(&json, Revision::MODERN).validator().err()
    }

    #[test]
    fn dangerous_schemas_are_set_aside_with_a_reason() {
        assert_eq!(unusable(json!({"$ref": "#"})), Some("it is recursive or too deep"));
        assert_eq!(
            unusable(json!({"$ref": "https://schemas.invalid/a"})),
            Some("it has a remote $ref")
        );
        assert_eq!(
            unusable(json!({"$ref": "#/$defs/none"})),
            Some("it has a $ref that leads nowhere")
        );
        let level = |n: usize| {
            (
                n.to_string(),
                json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 9]}),
            )
        };
        let mut defs: serde_json::Map<_, _> = (0..9).map(level).collect();
        defs.insert("9".into(), json!({}));
        assert_eq!(unusable(json!({"$defs": defs, "$ref": "#/$defs/0"})), Some("it is too large"));
        assert_eq!(unusable(json!({"$defs": {"a": {}}, "$ref": "#/$defs/a"})), None);
    }

    #[test]
    fn no_dialect_checks_formats() {
        let dialects = ["draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12"];
        for dialect in dialects.map(|name| format!("http://json-schema.org/{name}/schema#")) {
            let email = json!({"type": "string", "format": "email"});
            let json = json!({"$schema": dialect, "properties": {"format": email}});
            let schema = Schema::shared(&json, Revision::MODERN);
            let is_valid = |value| schema.validator().unwrap().is_valid(&json!({"format": value}));
            assert!(is_valid(json!("no address")) && !is_valid(json!(7)), "{dialect}");
        }
    }

    #[test]
    fn the_default_dialect_begins_with_2025_11_25() {
        let draft4 = json!({"type": "number", "minimum": 0, "exclusiveMinimum": true});
        assert_eq!(Schema::shared(&draft4, Revision::V2025_06_18).defect(), None);
        assert!(Schema::shared(&draft4, Revision::V2025_11_25).defect().is_some());
    }
}
