//! The numbers, choices and dates in a call or in its reply. Such a value is not unique as a marker
//! is, so it is known by the name under which it stands.

use crate::tools::call::{Call, plain};
use crate::tools::{marker, names, reply};
use serde_json::Value;

#[derive(PartialEq)]
pub struct NamedValue {
    /// The words in the names of the members that lead to it, or those before it in prose.
    pub name: Vec<String>,
    /// A number is written in one way, so that `7` and `7.0` are equal.
    pub value: String,
}

impl NamedValue {
    /// None for an id, and for text that holds a marker.
    fn new(name: Vec<String>, value: String) -> Option<Self> {
        let is_id = name.last().is_some_and(|word| names::is_identifier(word));
        let value = value.parse::<f64>().map_or(value, |number| number.to_string());
        (!is_id && marker::all_in(&value).is_empty()).then_some(Self { name, value })
    }

    pub fn sent_by(call: &Call<'_>) -> Vec<Self> {
        let arguments = call.argument_values().into_iter();
        arguments.filter_map(|(name, value)| Self::new(name, value)).collect()
    }

    pub fn shown_by(read: &Call<'_>) -> Vec<Self> {
        if !read.worked {
            return Vec::new();
        }
        let in_prose =
            reply::values(&read.reply).into_iter().filter(|it| it.locator.after.is_some());
        let mut shown =
            Vec::from_iter(in_prose.filter_map(|it| Self::new(it.context, plain(&it.value))));
        let mut add = |leaf: &Value, _: &str, keys: &[&str]| {
            shown.extend(Self::new(names::stems(&keys.join(" ")), plain(leaf)));
        };
        for json in reply::documents(&read.reply).iter().filter_map(|(_, it)| it.json()) {
            reply::visit_leaves(json, &mut add);
        }
        shown
    }

    pub fn number(&self) -> Option<f64> {
        self.value.parse().ok()
    }

    pub fn times_in(&self, values: &[Self]) -> usize {
        values.iter().filter(|it| *it == self).count()
    }
}
