//! Arguments from a tool's own schema: valid ones that reach each corner, and near misses.
//!
//! Validity is an aim, not a promise. The model judges what was sent against the schema itself.

mod examples;
mod numbers;
mod pattern;
mod plan;
mod purpose;
mod schema;
mod strings;

pub use strings::{HOST, ODD_TEXT, repeated};

use super::dice::Dice;
use plan::{Node, Planner};
use serde_json::{Map, Value, json};

/// What is special about a value. Lists of samples are cut from the end of this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flavour {
    Plain,
    Optional,
    Enum,
    Bound,
    /// A path in the fixture, a listed URI, or the schema's own default or example.
    Real,
    /// One step outside the schema.
    Miss,
    Ordinary,
    Text,
    Long,
    Wide,
    Huge,
}

pub type Sample = (Flavour, Value);

impl Flavour {
    pub fn tag(self) -> &'static str {
        match self {
            Self::Plain => "call.plain",
            Self::Optional => "call.optional",
            Self::Enum => "call.enum",
            Self::Bound => "call.bound",
            Self::Real => "call.real",
            Self::Miss => "call.miss",
            Self::Ordinary => "call.ordinary",
            Self::Text => "call.text",
            Self::Long => "call.long",
            Self::Wide => "call.wide",
            Self::Huge => "call.huge",
        }
    }

    /// Valid, and unlikely to upset a server by itself.
    fn is_mild(self) -> bool {
        self <= Self::Ordinary && self != Self::Miss
    }
}

/// Real values that a server will know.
#[derive(Default)]
pub struct Surroundings<'a> {
    pub paths: Vec<&'a str>,
    pub uris: Vec<&'a str>,
}

impl Surroundings<'_> {
    /// A path in the fixture, by preference one that looks like a file's.
    pub fn file(&self) -> Option<&str> {
        let file = self.paths.iter().find(|path| path.contains('.'));
        file.or(self.paths.first()).copied()
    }
}

/// The samples kept for one tool, and for each value within it.
const MAX_SAMPLES: usize = 256;

/// The arguments that one tool takes.
pub struct Arguments {
    root: Node,
    /// Each differs from the plain arguments in one place. In order of flavour.
    pub samples: Vec<Sample>,
}

impl Arguments {
    pub fn new(tool: &Value, is_slow: bool, around: &Surroundings<'_>) -> Self {
        let root = Planner::new(tool, is_slow, around).arguments();
        let mut samples = root.samples();
        samples.retain(|(_, arguments)| arguments.is_object());
        Self { root, samples }
    }

    /// Leaves out all that is optional.
    pub fn plain(&self) -> Value {
        self.draw(&mut Dice::plainest())
    }

    /// Any mixture of members and mild values.
    pub fn draw(&self, dice: &mut Dice<'_>) -> Value {
        self.root.draw(dice)
    }

    /// The plain arguments, with numbers that keep a sleeping tool in flight.
    pub fn lasting(&self) -> Value {
        let mut arguments = self.plain();
        if let Node::Object { members, .. } = &self.root {
            for member in members {
                if let Some(value) = member.node.lasting() {
                    arguments[&member.name] = value.clone();
                }
            }
        }
        arguments
    }
}

/// A string that suits a prompt's argument or a URI template's variable.
pub fn text_for(name: &str, around: &Surroundings<'_>) -> Value {
    let schema = json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let tool = json!({"inputSchema": schema});
    let root = Planner::new(&tool, false, around).arguments();
    root.plain()[name].take()
}

impl Node {
    fn plain(&self) -> Value {
        self.draw(&mut Dice::plainest())
    }

    fn lasting(&self) -> Option<&Value> {
        match self {
            Self::Scalar { lasting, .. } => lasting.as_ref(),
            Self::Either(options) => options.iter().find_map(Self::lasting),
            Self::Object { .. } | Self::Array { .. } => None,
        }
    }

    fn draw(&self, dice: &mut Dice<'_>) -> Value {
        match self {
            Self::Scalar { samples, .. } => {
                let sample = dice.weighted(samples, |(flavour, _)| flavour.is_mild().into());
                sample.map_or(Value::Null, |(_, value)| value.clone())
            }
            Self::Either(options) => dice.pick(options).map_or(Value::Null, |o| o.draw(dice)),
            Self::Array { items, least, .. } => {
                let length = dice.within((*least).max(1).min(items.len())..=items.len());
                items[..length].iter().map(|item| item.draw(dice)).collect()
            }
            Self::Object { members, .. } => {
                let mut object = Map::new();
                for member in members {
                    if member.always || dice.one_in(2) {
                        object.insert(member.name.clone(), member.node.draw(dice));
                    }
                }
                Value::Object(object)
            }
        }
    }

    fn samples(&self) -> Vec<Sample> {
        let mut samples = match self {
            Self::Scalar { samples, .. } => samples.clone(),
            Self::Either(options) => either_samples(options),
            Self::Array { items, least, most } => array_samples(self.plain(), items, *least, *most),
            Self::Object { members, closed } => object_samples(self.plain(), members, *closed),
        };
        samples.sort_by_key(|(flavour, _)| *flavour);
        samples.truncate(MAX_SAMPLES);
        samples
    }
}

fn either_samples(options: &[Node]) -> Vec<Sample> {
    let mut samples: Vec<_> = options.iter().flat_map(Node::samples).collect();
    for (flavour, _) in samples.iter_mut().skip(1) {
        *flavour = (*flavour).max(Flavour::Enum);
    }
    samples
}

fn array_samples(plain: Value, items: &[Node], least: usize, most: Option<usize>) -> Vec<Sample> {
    let mut samples = vec![(Flavour::Plain, plain.clone()), (Flavour::Miss, json!(true))];
    let Some(first) = items.first() else {
        return samples;
    };
    for (flavour, value) in first.samples().into_iter().skip(1) {
        let mut array = plain.clone();
        array[0] = value;
        samples.push((flavour, array));
    }
    let lengths = [
        (Flavour::Bound, (least == 0).then_some(0)),
        (Flavour::Bound, most),
        (Flavour::Ordinary, Some(items.len())),
        (Flavour::Miss, least.checked_sub(1)),
        (Flavour::Miss, most.map(|most| most + 1)),
    ];
    for (flavour, length) in lengths {
        let array = length.map(|length| items.iter().cycle().take(length).map(Node::plain));
        samples.extend(array.map(|array| (flavour, array.collect())));
    }
    samples
}

fn object_samples(plain: Value, members: &[plan::Member], closed: bool) -> Vec<Sample> {
    let with = |name: &str, value: Value| {
        let mut object = plain.clone();
        object[name] = value;
        object
    };
    let mut samples = vec![(Flavour::Plain, plain.clone()), (Flavour::Miss, json!(true))];
    for member in members {
        let values = member.node.samples().into_iter().skip(member.always.into());
        samples.extend(
            values.map(|(flavour, value)| {
                (flavour.max(Flavour::Optional), with(&member.name, value))
            }),
        );
        if member.required {
            let others = plain.as_object().into_iter().flatten();
            let others = others.filter(|(name, _)| **name != member.name);
            let others = others.map(|(name, value)| (name.clone(), value.clone()));
            samples.push((Flavour::Miss, others.collect()));
        }
    }
    if members.iter().filter(|member| !member.always).count() > 1 {
        let all = members.iter().map(|m| (m.name.clone(), m.node.plain()));
        samples.push((Flavour::Optional, all.collect()));
    }
    let extra = if closed { Flavour::Miss } else { Flavour::Ordinary };
    samples.push((extra, with("lockstep-extra", json!(1))));
    samples
}
