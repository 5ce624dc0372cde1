//! A tool's input schema, with what the tool's own name and description suggest about its numbers.

use super::hints::{Quantity, Words};
use super::numbers::Range;
use super::schema::{Member, Shape};
use serde_json::Value;

pub struct ToolSchema<'a> {
    pub root: &'a Value,
    /// What a number is taken for when its own name and description say nothing.
    quantity: Quantity,
}

impl<'a> ToolSchema<'a> {
    pub fn new(tool: &'a Value, is_slow: bool) -> Self {
        let name = tool["name"].as_str().unwrap_or_default();
        let words = Words::new(name, tool["description"].as_str()).without_time();
        let quantity = match words.quantity() {
            quantity if quantity.is_time() => quantity,
            _ if is_slow => Quantity::Effort,
            _ => Quantity::Other,
        };
        Self { root: &tool["inputSchema"], quantity }
    }

    pub fn range(&self, shape: &Shape<'_>, name: &str) -> Range {
        let quantity = match words(shape, name).quantity() {
            Quantity::Other => self.quantity,
            Quantity::Size if self.quantity != Quantity::Other => self.quantity,
            quantity => quantity,
        };
        Range::new(shape, quantity)
    }

    /// Whether leaving the member out would make the tool sleep for long.
    pub fn sleeps_by_default(&self, member: &Member<'a>) -> bool {
        let Some(default) = member.schema["default"].as_f64() else {
            return false;
        };
        let shapes = Shape::all(self.root, member.schema);
        let mut ranges = shapes.iter().map(|shape| self.range(shape, member.name));
        ranges.any(|range| range.is_long_time(default))
    }
}

pub fn words(shape: &Shape<'_>, name: &str) -> Words {
    Words::new(name, shape.text("description"))
}
