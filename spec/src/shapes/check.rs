//! Checks a value against a shape without a general JSON Schema validator.
//!
//! Every message is checked, and nearly all are valid, so this only answers yes or no. It supports
//! exactly the keywords that the notation produces.

use serde_json::{Map, Value};

/// A compiled schema. A value must satisfy all of its constraints.
#[derive(Debug, Default)]
pub struct Check(Vec<Constraint>);

#[derive(Debug)]
enum Constraint {
    Type(fn(&Value) -> bool),
    Enum(Vec<Value>),
    Minimum(f64),
    Maximum(f64),
    MaxItems(f64),
    Items(Check),
    Required(String),
    Members { named: Vec<(String, Check)>, others: Check },
    AnyOf(Vec<Check>),
    IfThen(Check, Check),
}

impl Check {
    /// The error names a keyword that is not supported, so that none is ignored.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        let mut constraints = Vec::new();
        for (keyword, argument) in schema.as_object().into_iter().flatten() {
            let list = || argument.as_array().into_iter().flatten();
            let compile_list = || list().map(Self::compile).collect::<Result<Vec<_>, _>>();
            match (keyword.as_str(), argument.as_f64()) {
                ("type", _) => constraints.push(Constraint::Type(type_test(argument)?)),
                ("const", _) => constraints.push(Constraint::Enum(vec![argument.clone()])),
                ("enum", _) => constraints.push(Constraint::Enum(list().cloned().collect())),
                ("minimum", Some(bound)) => constraints.push(Constraint::Minimum(bound)),
                ("maximum", Some(bound)) => constraints.push(Constraint::Maximum(bound)),
                ("maxItems", Some(bound)) => constraints.push(Constraint::MaxItems(bound)),
                ("items", _) => constraints.push(Constraint::Items(Self::compile(argument)?)),
                ("required", _) => {
                    let names = list().filter_map(Value::as_str).map(str::to_owned);
                    constraints.extend(names.map(Constraint::Required));
                }
                ("additionalProperties", _) if schema.get("properties").is_some() => {}
                ("properties" | "additionalProperties", _) => constraints.push(members(schema)?),
                ("anyOf", _) => constraints.push(Constraint::AnyOf(compile_list()?)),
                ("allOf", _) => constraints.extend(compile_list()?.into_iter().flat_map(|it| it.0)),
                ("if", _) => {
                    let then = Self::compile(&schema["then"])?;
                    constraints.push(Constraint::IfThen(Self::compile(argument)?, then));
                }
                ("then", _) => {}
                _ => return Err(format!("the keyword `{keyword}` is not supported")),
            }
        }
        Ok(Self(constraints))
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.0.iter().all(|constraint| constraint.accepts(value))
    }
}

impl Constraint {
    /// As in JSON Schema, a constraint on numbers, arrays or objects accepts every other type.
    fn accepts(&self, value: &Value) -> bool {
        match self {
            Self::Type(has_type) => has_type(value),
            Self::Enum(allowed) => allowed.contains(value),
            Self::Minimum(bound) => value.as_f64().is_none_or(|number| number >= *bound),
            Self::Maximum(bound) => value.as_f64().is_none_or(|number| number <= *bound),
            Self::MaxItems(bound) => value.as_array().is_none_or(|it| it.len() as f64 <= *bound),
            Self::Items(check) => {
                value.as_array().into_iter().flatten().all(|it| check.accepts(it))
            }
            Self::Required(name) => value.as_object().is_none_or(|it| it.contains_key(name)),
            Self::Members { named, others } => value.as_object().is_none_or(|object| {
                object.iter().all(|(key, member)| {
                    let own = named.iter().find(|(name, _)| name == key);
                    own.map_or(others, |(_, check)| check).accepts(member)
                })
            }),
            Self::AnyOf(checks) => checks.iter().any(|check| check.accepts(value)),
            Self::IfThen(condition, then) => !condition.accepts(value) || then.accepts(value),
        }
    }
}

fn members(schema: &Value) -> Result<Constraint, String> {
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::iter);
    let named = properties.map(|(name, member)| Ok((name.clone(), Check::compile(member)?)));
    Ok(Constraint::Members {
        named: named.collect::<Result<_, String>>()?,
        others: Check::compile(&schema["additionalProperties"])?,
    })
}

fn type_test(name: &Value) -> Result<fn(&Value) -> bool, String> {
    Ok(match name.as_str() {
        Some("object") => Value::is_object,
        Some("array") => Value::is_array,
        Some("string") => Value::is_string,
        Some("number") => Value::is_number,
        // In JSON Schema, 1.0 is an integer.
        Some("integer") => |value| value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("boolean") => Value::is_boolean,
        Some("null") => Value::is_null,
        _ => return Err(format!("the type {name} is not supported")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_unsupported_keyword_is_an_error() {
        let error = Check::compile(&json!({"items": {"minLength": 1}})).unwrap_err();
        assert_eq!(error, "the keyword `minLength` is not supported");
    }
}
