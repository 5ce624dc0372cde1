//! A finite tree of the values that a schema allows, and the ways to choose from it.

use super::sample::{Sample, SampleKind};
use crate::generate::choices::Choices;
use serde_json::{Map, Value, json};

/// The samples kept for one tool, and for each value within it.
const MAX_SAMPLES: usize = 256;

pub enum Node {
    Scalar {
        /// The simplest comes first.
        samples: Vec<Sample>,
        /// For a number: a value that keeps a sleeping tool busy long enough to be cancelled.
        cancellable: Option<Value>,
        /// It is a number that says how long the tool takes.
        is_duration: bool,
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

impl Node {
    pub fn simplest(&self) -> Value {
        self.draw(&mut Choices::simplest())
    }

    pub fn has_duration(&self) -> bool {
        match self {
            Self::Scalar { is_duration, .. } => *is_duration,
            Self::Either(options) => options.iter().any(Self::has_duration),
            Self::Object { members, .. } => members.iter().any(|it| it.node.has_duration()),
            Self::Array { .. } => false,
        }
    }

    pub fn cancellable(&self) -> Option<&Value> {
        match self {
            Self::Scalar { cancellable, .. } => cancellable.as_ref(),
            Self::Either(options) => options.iter().find_map(Self::cancellable),
            Self::Object { .. } | Self::Array { .. } => None,
        }
    }

    pub fn draw(&self, choices: &mut Choices) -> Value {
        match self {
            Self::Scalar { samples, .. } => {
                let sample = choices.weighted(samples, |(kind, _)| kind.is_mild().into());
                sample.map_or(Value::Null, |(_, value)| value.clone())
            }
            Self::Either(options) => choices.pick(options).map_or(Value::Null, |o| o.draw(choices)),
            Self::Array { items, least, .. } => {
                let length = choices.within((*least).max(1).min(items.len())..=items.len());
                items[..length].iter().map(|item| item.draw(choices)).collect()
            }
            Self::Object { members, .. } => {
                let mut object = Map::new();
                for member in members {
                    if member.always || choices.one_in(2) {
                        object.insert(member.name.clone(), member.node.draw(choices));
                    }
                }
                Value::Object(object)
            }
        }
    }

    pub fn samples(&self) -> Vec<Sample> {
        let mut samples = match self {
            Self::Scalar { samples, .. } => samples.clone(),
            Self::Either(options) => either_samples(options),
            Self::Array { items, least, most } => {
                array_samples(self.simplest(), items, *least, *most)
            }
            Self::Object { members, closed } => object_samples(self.simplest(), members, *closed),
        };
        samples.sort_by_key(|(kind, _)| *kind);
        samples.truncate(MAX_SAMPLES);
        samples
    }
}

fn either_samples(options: &[Node]) -> Vec<Sample> {
    let mut samples: Vec<_> = options.iter().flat_map(Node::samples).collect();
    for (kind, _) in samples.iter_mut().skip(1) {
        *kind = (*kind).max(SampleKind::Enum);
    }
    samples
}

fn array_samples(plain: Value, items: &[Node], least: usize, most: Option<usize>) -> Vec<Sample> {
    let mut samples = vec![(SampleKind::Plain, plain.clone()), (SampleKind::NearMiss, json!(true))];
    let Some(first) = items.first() else {
        return samples;
    };
    for (kind, value) in first.samples().into_iter().skip(1) {
        let mut array = plain.clone();
        array[0] = value;
        samples.push((kind, array));
    }
    let lengths = [
        (SampleKind::Bound, (least == 0).then_some(0)),
        (SampleKind::Bound, most),
        (SampleKind::Ordinary, Some(items.len())),
        (SampleKind::NearMiss, least.checked_sub(1)),
        (SampleKind::NearMiss, most.map(|most| most + 1)),
    ];
    for (kind, length) in lengths {
        let array = length.map(|length| items.iter().cycle().take(length).map(Node::simplest));
        samples.extend(array.map(|array| (kind, array.collect())));
    }
    samples
}

fn object_samples(plain: Value, members: &[Member], closed: bool) -> Vec<Sample> {
    let with = |name: &str, value: Value| {
        let mut object = plain.clone();
        object[name] = value;
        object
    };
    let mut samples = vec![(SampleKind::Plain, plain.clone()), (SampleKind::NearMiss, json!(true))];
    for member in members {
        let values = member.node.samples().into_iter().skip(member.always.into());
        samples.extend(
            values.map(|(kind, value)| (kind.max(SampleKind::Optional), with(&member.name, value))),
        );
        if member.required {
            let others = plain.as_object().into_iter().flatten();
            let others = others.filter(|(name, _)| **name != member.name);
            let others = others.map(|(name, value)| (name.clone(), value.clone()));
            samples.push((SampleKind::NearMiss, others.collect()));
        }
    }
    if members.iter().filter(|member| !member.always).count() > 1 {
        let all = members.iter().map(|m| (m.name.clone(), m.node.simplest()));
        samples.push((SampleKind::Optional, all.collect()));
    }
    let extra = if closed { SampleKind::NearMiss } else { SampleKind::Ordinary };
    samples.push((extra, with("lockstep-extra", json!(1))));
    samples
}
