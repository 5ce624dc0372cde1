//! Unfolds a tool's schema once into a finite tree of values to choose from.

use super::numbers::Range;
use super::purpose::{Quantity, Wording};
use super::schema::{self, Kind, Shape};
use super::{Flavour, Sample, Surroundings, strings};
use serde_json::{Value, json};

/// From this depth on, only what is required is unfolded, so that recursion ends.
const FULL_DEPTH: usize = 4;
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 200;
const MAX_ITEMS: usize = 32;
const MAX_LISTED: usize = 256;

pub enum Node {
    Scalar {
        /// The plainest comes first.
        samples: Vec<Sample>,
        lasting: Option<Value>,
    },
    Either(Vec<Node>),
    Array {
        /// One for each position that is worth filling.
        items: Vec<Node>,
        least: usize,
        most: Option<usize>,
    },
    Object {
        members: Vec<Member>,
        closed: bool,
    },
}

pub struct Member {
    pub name: String,
    pub node: Node,
    pub required: bool,
    /// Never left out: required, or its default would make the tool sleep.
    pub always: bool,
}

pub struct Planner<'a> {
    pub(super) root: &'a Value,
    around: &'a Surroundings<'a>,
    /// What the tool's numbers are taken for when their own wording says nothing.
    quantity: Quantity,
    nodes_left: usize,
}

impl<'a> Planner<'a> {
    pub fn new(tool: &'a Value, is_slow: bool, around: &'a Surroundings<'a>) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let wording = Wording::new(name, tool["description"].as_str()).without_time();
        let quantity = match wording.quantity() {
            quantity if quantity.is_time() => quantity,
            _ if is_slow => Quantity::Effort,
            _ => Quantity::Other,
        };
        Self { root: &tool["inputSchema"], around, quantity, nodes_left: MAX_NODES }
    }

    /// Only objects, whatever the schema says.
    pub fn arguments(mut self) -> Node {
        let shapes = Shape::all(self.root, self.root);
        either(shapes.iter().map(|shape| self.object(shape, 0)).collect())
    }

    fn node(&mut self, schema: &'a Value, name: &str, depth: usize) -> Node {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        if self.nodes_left == 0 || depth > MAX_DEPTH {
            return scalar(vec![(Flavour::Plain, Value::Null)]);
        }
        let mut shapes = Shape::all(self.root, schema);
        if depth >= FULL_DEPTH {
            shapes.sort_by_key(|shape| matches!(shape.kind, Kind::Object | Kind::Array));
            shapes.truncate(1);
        }
        self.nodes_left = self.nodes_left.saturating_sub(shapes.len() - 1);
        either(shapes.iter().map(|s| self.shaped(s, name, depth)).collect())
    }

    fn shaped(&mut self, shape: &Shape<'a>, name: &str, depth: usize) -> Node {
        let examples = self.examples(shape, name);
        let mut samples = match shape.kind {
            Kind::Object => return self.object(shape, depth).or(examples),
            Kind::Array => return self.array(shape, name, depth).or(examples),
            Kind::Integer | Kind::Number => {
                let range = self.range(shape, name);
                let samples = [range.samples(), examples, vec![(Flavour::Miss, json!("a"))]];
                return Node::Scalar { samples: samples.concat(), lasting: Some(range.lasting()) };
            }
            Kind::Null => return scalar(vec![(Flavour::Plain, Value::Null)]),
            Kind::Listed => listed(shape.listed()),
            Kind::Boolean => vec![(Flavour::Plain, json!(false)), (Flavour::Enum, json!(true))],
            Kind::String => {
                [strings::samples(shape, &wording(shape, name), self.around), examples].concat()
            }
        };
        samples.push((Flavour::Miss, json!([])));
        scalar(samples)
    }

    pub(super) fn range(&self, shape: &Shape<'_>, name: &str) -> Range {
        let quantity = match wording(shape, name).quantity() {
            Quantity::Other => self.quantity,
            Quantity::Size if self.quantity != Quantity::Other => self.quantity,
            quantity => quantity,
        };
        Range::new(shape, quantity)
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
                    always: member.required || self.sleeps_by_default(&member),
                });
            }
        }
        Node::Object {
            members,
            closed: shape.get("additionalProperties") == Some(&Value::Bool(false)),
        }
    }

    pub(super) fn sleeps_by_default(&self, member: &schema::Member<'a>) -> bool {
        let Some(default) = member.schema["default"].as_f64() else {
            return false;
        };
        let shapes = Shape::all(self.root, member.schema);
        let mut ranges = shapes.iter().map(|shape| self.range(shape, member.name));
        ranges.any(|range| range.is_long_time(default))
    }
}

impl Node {
    fn or(self, examples: Vec<Sample>) -> Self {
        if examples.is_empty() { self } else { Self::Either(vec![self, scalar(examples)]) }
    }

    /// Makes a scalar's valid sample number `index` its plainest, so that array items differ.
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
    Node::Scalar { samples, lasting: None }
}

fn either(options: Vec<Node>) -> Node {
    match <[Node; 1]>::try_from(options) {
        Ok([only]) => only,
        Err(options) => Node::Either(options),
    }
}

fn listed(values: &[Value]) -> Vec<Sample> {
    let flavours = std::iter::once(Flavour::Plain).chain(std::iter::repeat(Flavour::Enum));
    let members = flavours.zip(values.iter().cloned()).take(MAX_LISTED);
    let miss = (Flavour::Miss, json!("lockstep-unlisted"));
    members.chain([miss]).collect()
}

pub fn wording(shape: &Shape<'_>, name: &str) -> Wording {
    Wording::new(name, shape.text("description"))
}
