//! A tool's parameters, which give both its input schema and the checks on its arguments.

use crate::call::Call;
use serde_json::{Value, json};

const MAX_QUANTITY: u32 = 1000;

pub struct Parameter {
    pub name: &'static str,
    kind: Kind,
    description: &'static str,
    required: bool,
}

pub enum Kind {
    Text,
    NonEmpty,
    Tags,
    Integer,
    Quantity,
}

pub const fn required(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, description, required: true }
}

pub const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, description, required: false }
}

pub fn input_schema(parameters: &[Parameter]) -> Value {
    let property = |parameter: &Parameter| {
        let mut schema = parameter.kind.schema();
        schema["description"] = json!(parameter.description);
        (parameter.name, schema)
    };
    json!({
        "type": "object",
        "properties": parameters.iter().map(property).collect::<Value>(),
        "required": parameters.iter().filter(|p| p.required).map(|p| p.name).collect::<Value>(),
    })
}

/// What is wrong with the arguments, if anything.
pub fn argument_error(parameters: &[Parameter], call: &Call) -> Option<String> {
    let arguments = &call.params["arguments"];
    if arguments.is_null() && call.fault("tools.optional-required:arguments") {
        return Some("Invalid arguments: expected an object, received undefined".into());
    }
    parameters.iter().find_map(|Parameter { name, kind, required, .. }| match arguments.get(name) {
        None if *required => Some(format!("Missing required argument: {name}")),
        Some(value) if !kind.admits(value) => {
            Some(format!("Invalid argument: {name} must match {}", kind.schema()))
        }
        _ => None,
    })
}

impl Kind {
    fn schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::NonEmpty => json!({"type": "string", "minLength": 1}),
            Self::Tags => json!({"type": "array", "items": Self::NonEmpty.schema()}),
            Self::Integer => json!({"type": "integer"}),
            Self::Quantity => json!({"type": "integer", "minimum": 1, "maximum": MAX_QUANTITY}),
        }
    }

    fn admits(&self, value: &Value) -> bool {
        // JSON Schema counts 2.0 as an integer.
        let integer = value.as_f64().filter(|number| number.fract() == 0.0);
        match self {
            Self::Text => value.is_string(),
            Self::NonEmpty => value.as_str().is_some_and(|text| !text.is_empty()),
            Self::Tags => {
                value.as_array().is_some_and(|tags| tags.iter().all(|t| Self::NonEmpty.admits(t)))
            }
            Self::Integer => integer.is_some(),
            Self::Quantity => integer.is_some_and(|n| (1.0..=MAX_QUANTITY.into()).contains(&n)),
        }
    }
}
