//! Arguments from a tool's own schema: valid ones that reach each boundary, and near misses.
//!
//! Arguments that are meant to be valid may not be. That is safe, since the model checks what was
//! sent against the schema itself.

mod builder;
mod examples;
mod hints;
mod numbers;
mod pattern;
mod sample;
mod schema;
mod strings;
mod tool;
mod tree;

pub use sample::{KnownValues, SampleKind};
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

    /// Any mixture of members and mild values.
    pub fn draw(&self, choices: &mut Choices) -> Value {
        self.root.draw(choices)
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
