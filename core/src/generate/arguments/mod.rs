//! Arguments from a tool's own schema: valid ones that reach each boundary, and near misses.
//!
//! Arguments that are meant to be valid may not be. That is safe, since the model checks what was
//! sent against the schema itself.

mod builder;
mod examples;
mod hints;
mod numbers;
mod parameter;
mod pattern;
mod sample;
mod schema;
mod strings;
mod tool;
mod tree;

pub use hints::Location;
pub use parameter::{Chooser, Parameter};
pub use sample::{KnownValues, SampleKind};
pub use schema::Kind;
pub use strings::{HOST, ODD_TEXT, repeated};

use super::choices::Choices;
use builder::TreeBuilder;
use sample::Sample;
use serde_json::{Value, json};
use tree::Node;

/// The arguments that one tool takes.
pub struct Arguments {
    root: Node,
    /// Each differs from the simplest arguments in one place. They are sorted by kind.
    pub samples: Vec<Sample>,
}

impl Arguments {
    pub fn new(tool: &Value, is_slow: bool, known: &KnownValues<'_>) -> Self {
        let root = TreeBuilder::new(tool, is_slow, known).arguments();
        let mut samples = root.samples();
        samples.retain(|(_, arguments)| arguments.is_object());
        Self { root, samples }
    }

    /// Leaves out all that is optional.
    pub fn simplest(&self) -> Value {
        self.root.simplest()
    }

    /// Arguments whose every value `chooser` picks. `tool` is the listing that these were made from.
    pub fn fill(&self, tool: &Value, chooser: &mut impl Chooser) -> Value {
        let root = &tool["inputSchema"];
        self.root.fill(parameter::Position { root, schema: root, path: "", name: "" }, chooser)
    }

    /// Any mixture of members and mild values.
    pub fn draw(&self, choices: &mut Choices) -> Value {
        self.root.draw(choices)
    }

    /// Whether one of them seems to say how long the tool takes.
    pub fn has_duration(&self) -> bool {
        self.root.has_duration()
    }

    /// The simplest arguments, with numbers that keep a sleeping tool in flight.
    pub fn cancellable(&self) -> Value {
        let mut arguments = self.simplest();
        if let Node::Object { members, .. } = &self.root {
            for member in members {
                if let Some(value) = member.node.cancellable() {
                    arguments[&member.name] = value.clone();
                }
            }
        }
        arguments
    }
}

/// A string that suits a prompt's argument or a URI template's variable.
pub fn text_for(name: &str, known: &KnownValues<'_>) -> Value {
    let schema = json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let tool = json!({"inputSchema": schema});
    let root = TreeBuilder::new(&tool, false, known).arguments();
    root.simplest()[name].take()
}
