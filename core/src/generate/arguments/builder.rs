//! Unfolds a tool's schema once into a finite tree of values to choose from.

use super::sample::{KnownValues, Sample, SampleKind};
use super::schema::{Kind, Shape};
use super::strings;
use super::tool::{ToolSchema, words};
use super::tree::{Member, Node};
use serde_json::{Value, json};

/// From this depth on, only what is required is unfolded, so that recursion ends.
const FULL_DEPTH: usize = 4;
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 200;
const MAX_ITEMS: usize = 32;
const MAX_LISTED: usize = 256;

pub struct TreeBuilder<'a> {
    tool: ToolSchema<'a>,
    known: &'a KnownValues<'a>,
    nodes_left: usize,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(tool: &'a Value, is_slow: bool, known: &'a KnownValues<'a>) -> Self {
        Self { tool: ToolSchema::new(tool, is_slow), known, nodes_left: MAX_NODES }
    }

    /// The root of the tree. Arguments are always an object, whatever the schema says.
    pub fn arguments(mut self) -> Node {
        let shapes = Shape::all(self.tool.root, self.tool.root);
        either(shapes.iter().map(|shape| self.object(shape, 0)).collect())
    }

    fn node(&mut self, schema: &'a Value, name: &str, depth: usize) -> Node {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        if self.nodes_left == 0 || depth > MAX_DEPTH {
            return scalar(vec![(SampleKind::Plain, Value::Null)]);
        }
        let mut shapes = Shape::all(self.tool.root, schema);
        if depth >= FULL_DEPTH {
            shapes.sort_by_key(|shape| matches!(shape.kind, Kind::Object | Kind::Array));
            shapes.truncate(1);
        }
        self.nodes_left = self.nodes_left.saturating_sub(shapes.len() - 1);
        either(shapes.iter().map(|s| self.shaped(s, name, depth)).collect())
    }

    fn shaped(&mut self, shape: &Shape<'a>, name: &str, depth: usize) -> Node {
        let examples = self.tool.examples(shape, name);
        let mut samples = match shape.kind {
            Kind::Object => return self.object(shape, depth).or(examples),
            Kind::Array => return self.array(shape, name, depth).or(examples),
            Kind::Integer | Kind::Number => {
                let range = self.tool.range(shape, name);
                let samples = [range.samples(), examples, vec![(SampleKind::NearMiss, json!("a"))]];
                return Node::Scalar {
                    samples: samples.concat(),
                    cancellable: Some(range.cancellable()),
                    is_duration: range.is_duration(),
                };
            }
            Kind::Null => return scalar(vec![(SampleKind::Plain, Value::Null)]),
            Kind::Listed => listed(shape.listed()),
            Kind::Boolean => {
                vec![(SampleKind::Plain, json!(false)), (SampleKind::Enum, json!(true))]
            }
            Kind::String => {
                [strings::samples(shape, &words(shape, name), self.known), examples].concat()
            }
        };
        samples.push((SampleKind::NearMiss, json!([])));
        scalar(samples)
    }

    fn array(&mut self, shape: &Shape<'a>, name: &str, depth: usize) -> Node {
        let least = shape.count("minItems").unwrap_or(0).min(MAX_ITEMS);
        let most = shape.count("maxItems").filter(|most| *most <= MAX_ITEMS);
        let spare = if depth < FULL_DEPTH { 2 } else { 0 };
        let length = least.max(spare).min(most.unwrap_or(MAX_ITEMS));
        let is_unique = shape.get("uniqueItems") == Some(&Value::Bool(true));
        let mut items = Vec::new();
        while items.len() < length && self.nodes_left > 0 {
            let mut item = self.node(shape.item(items.len()), name, depth + 1);
            if is_unique {
                item.prefer(items.len());
            }
            items.push(item);
        }
        Node::Array { items, least, most }
    }

    fn object(&mut self, shape: &Shape<'a>, depth: usize) -> Node {
        let mut members = Vec::new();
        for member in shape.members() {
            if self.nodes_left > 0 && (member.required || depth < FULL_DEPTH) {
                members.push(Member {
                    name: member.name.to_owned(),
                    node: self.node(member.schema, member.name, depth + 1),
                    required: member.required,
                    always: member.required || self.tool.sleeps_by_default(&member),
                });
            }
        }
        Node::Object {
            members,
            closed: shape.get("additionalProperties") == Some(&Value::Bool(false)),
        }
    }
}

impl Node {
    fn or(self, examples: Vec<Sample>) -> Self {
        if examples.is_empty() { self } else { Self::Either(vec![self, scalar(examples)]) }
    }

    /// Makes a scalar's valid sample number `index` its simplest, so that array items differ.
    fn prefer(&mut self, index: usize) {
        if let Self::Scalar { samples, .. } = self {
            let mut valid = (0..samples.len()).filter(|at| samples[*at].0.is_mild());
            if let Some(at) = valid.nth(index) {
                samples.swap(0, at);
            }
        }
    }
}

fn scalar(samples: Vec<Sample>) -> Node {
    Node::Scalar { samples, cancellable: None, is_duration: false }
}

fn either(options: Vec<Node>) -> Node {
    match <[Node; 1]>::try_from(options) {
        Ok([only]) => only,
        Err(options) => Node::Either(options),
    }
}

fn listed(values: &[Value]) -> Vec<Sample> {
    let kinds = std::iter::once(SampleKind::Plain).chain(std::iter::repeat(SampleKind::Enum));
    let members = kinds.zip(values.iter().cloned()).take(MAX_LISTED);
    let miss = (SampleKind::NearMiss, json!("lockstep-unlisted"));
    members.chain([miss]).collect()
}
