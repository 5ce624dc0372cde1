//! The tools on offer. One table gives both their schemas and the checks on their arguments.

use crate::call::Call;
use crate::tasks;
use mcp_lockstep_spec::Revision;
use serde_json::{Value, json};

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    hint: Hint,
}

/// What a tool's annotations claim. None of them touches anything outside the process.
#[derive(PartialEq)]
enum Hint {
    Harmless,
    OpenWorld,
    Destructive,
}

struct Parameter {
    name: &'static str,
    kind: Kind,
    required: bool,
}

enum Kind {
    Text,
    /// Text that is mirrored in the `Mcp-Param-` header of this name.
    Mirrored(&'static str),
    Flag,
    Integer(i64, i64),
    Choice(&'static [&'static str]),
}

const fn required(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, required: true }
}

const fn optional(name: &'static str, kind: Kind) -> Parameter {
    Parameter { name, kind, required: false }
}

const fn tool(
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
) -> Tool {
    Tool { name, description, parameters, hint: Hint::Harmless }
}

const USER: Parameter = required("user_id", Kind::Text);
const TERM: Kind = Kind::Integer(-1000, 1000);
const MEDIA: Kind = Kind::Choice(&["image", "audio", "link", "resource"]);
const QUESTION: Kind = Kind::Choice(&["sampling", "elicitation", "roots"]);

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    tool("echo", "Returns the text.", &[required("text", Kind::Text), optional("upper", Kind::Flag)]),
    tool("wait", "Waits, and reports progress.", &[optional("ms", Kind::Integer(0, 20))]),
    tool("add", "Adds two numbers.", &[required("a", TERM), required("b", TERM)]),
    tool("media", "Returns content that is not text.", &[required("kind", MEDIA)]),
    tool("log", "Logs at several levels.", &[]),
    tool("ask", "Asks the client for something.", &[required("what", QUESTION)]),
    tool("locate", "Finds a user in a region.", &[USER, required("region", Kind::Mirrored("Region"))]),
    tool("orders", "Lists a user's orders.", &[USER, optional("limit", Kind::Integer(0, 50))]),
    tool("profile", "Describes a user.", &[USER]),
    Tool { hint: Hint::OpenWorld, ..tool("search", "Pretends to search the web.", &[]) },
    Tool { hint: Hint::Destructive, ..tool("erase", "Pretends to erase a user.", &[USER]) },
];

impl Tool {
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub fn definition(&self, call: &Call) -> Value {
        let misnamed = self.name == "search" && call.fault("tools.name");
        let mut definition = json!({
            "name": if misnamed { "search the web" } else { self.name },
            "description": self.description,
            "inputSchema": self.input_schema(call),
            "annotations": {
                "readOnlyHint": self.hint != Hint::Destructive,
                "destructiveHint": self.hint == Hint::Destructive,
                "openWorldHint": self.hint == Hint::OpenWorld,
            },
        });
        if self.name == "add" && call.revision >= Revision::V2025_06_18 {
            let properties = json!({"sum": {"type": "integer"}});
            definition["outputSchema"] =
                json!({"type": "object", "properties": properties, "required": ["sum"]});
        }
        if let Some(support) = tasks::listed_support(call, self.name) {
            definition["execution"] = json!({"taskSupport": support});
        }
        if self.name == "profile" && call.fault("tools.own-result-rejected") {
            definition["outputSchema"] = json!({"type": "object", "required": ["name"]});
        }
        if self.name == "search" && call.fault("meta.key-format:listed") {
            definition["_meta"] = json!({"_internal": true});
        }
        definition
    }

    fn input_schema(&self, call: &Call) -> Value {
        let name = |parameter| self.parameter_name(parameter, call);
        let parameters = self.parameters.iter();
        let mut schema = json!({
            "type": "object",
            "properties": parameters.clone().map(|p| (name(p), p.kind.schema())).collect::<Value>(),
            "required": parameters.filter(|p| p.required).map(name).collect::<Value>(),
        });
        if self.name == "search" && call.fault("tools.input-schema") {
            schema["properties"]["query"] = json!({"type": "text"});
        }
        if self.name == "search" && call.fault("tools.header-annotation") {
            schema["properties"]["site"] = Kind::Mirrored("Search Site").schema();
        }
        if self.name == "search" && call.fault("tools.header-annotation:not-text") {
            schema["properties"]["site"] = json!({"type": "string", "x-mcp-header": 1});
        }
        if self.name == "search" && call.fault("tools.array-items") {
            schema["properties"]["sites"] = json!({"type": "array"});
        }
        if self.name == "search" && call.fault("tools.root-combinator") {
            schema["anyOf"] = json!([{"required": ["query"]}, {"required": ["site"]}]);
        }
        if self.name == "search" && call.fault("tools.parameter-characters") {
            schema["properties"]["site[name]"] = Kind::Text.schema();
        }
        schema
    }

    fn parameter_name(&self, parameter: &Parameter, call: &Call) -> &'static str {
        match self.name == "profile" && call.fault("tools.parameter-naming") {
            true => "userId",
            false => parameter.name,
        }
    }

    /// What is wrong with the arguments, if anything.
    pub fn argument_error(&self, call: &Call) -> Option<String> {
        self.parameters.iter().find_map(|parameter| {
            let name = self.parameter_name(parameter, call);
            let needed =
                parameter.required || name == "limit" && call.fault("tools.optional-required");
            match call.params["arguments"].get(name) {
                None if needed => Some(format!("Missing required argument: {name}")),
                Some(value)
                    if name == "limit" && value == 0 && call.fault("tools.valid-refused") =>
                {
                    Some(format!("Invalid argument: {name} must be greater than 0"))
                }
                Some(value) if !parameter.kind.admits(value) => {
                    Some(format!("Invalid argument: {name} must match {}", parameter.kind.schema()))
                }
                _ => None,
            }
        })
    }
}

impl Kind {
    fn schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Mirrored(header) => json!({"type": "string", "x-mcp-header": header}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Integer(least, most) => {
                json!({"type": "integer", "minimum": least, "maximum": most})
            }
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
        }
    }

    fn admits(&self, value: &Value) -> bool {
        match *self {
            Self::Text | Self::Mirrored(_) => value.is_string(),
            Self::Flag => value.is_boolean(),
            Self::Integer(least, most) => {
                integer(value).is_some_and(|n| (least..=most).contains(&n))
            }
            Self::Choice(choices) => choices.iter().any(|choice| value == choice),
        }
    }
}

/// The tool's parameters that have an `Mcp-Param-` header, each with that header's suffix.
pub fn mirrored(tool: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let parameters = Tool::named(tool).into_iter().flat_map(|tool| tool.parameters);
    parameters.filter_map(|parameter| match parameter.kind {
        Kind::Mirrored(header) => Some((parameter.name, header)),
        _ => None,
    })
}

/// JSON Schema counts 2.0 as an integer.
pub fn integer(value: &Value) -> Option<i64> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0)?;
    Some(number as i64)
}
