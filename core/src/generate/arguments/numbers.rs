//! Numbers for a parameter. They are small unless flavoured otherwise, since a tool may sleep or
//! allocate by them.

use super::purpose::Quantity;
use super::schema::{Kind, Shape};
use super::{Flavour, Sample};
use serde_json::{Value, json};

/// Beyond this, a float no longer holds every integer.
const MAX_EXACT: f64 = 9_007_199_254_740_991.0;
const MAX_SIZE: f64 = 10_000.0;
const WIDE: [f64; 4] = [10.0, 101.0, 256.0, 1000.0];
const HUGE: [f64; 4] = [65_536.0, 2_147_483_648.0, MAX_EXACT, -MAX_EXACT];

pub struct Range {
    low: Option<f64>,
    high: Option<f64>,
    /// Values are multiples of this.
    grain: Option<f64>,
    quantity: Quantity,
}

impl Range {
    pub fn new(shape: &Shape<'_>, quantity: Quantity) -> Self {
        let number = |keyword| shape.get(keyword).and_then(Value::as_f64);
        let multiple = number("multipleOf").filter(|multiple| *multiple > 0.0);
        let grain = multiple.or((shape.kind == Kind::Integer).then_some(1.0));
        let gap = grain.unwrap_or(1.0 / 64.0);
        let low = number("minimum").or(number("exclusiveMinimum").map(|bound| bound + gap));
        let high = number("maximum").or(number("exclusiveMaximum").map(|bound| bound - gap));
        Self {
            low: low.map(|low| grain.map_or(low, |grain| (low / grain).ceil() * grain)),
            high: high.map(|high| grain.map_or(high, |grain| (high / grain).floor() * grain)),
            grain,
            quantity,
        }
    }

    /// The plainest comes first.
    pub fn samples(&self) -> Vec<Sample> {
        let plain = self.nearest(if self.quantity.is_time() { 0.0 } else { 1.0 });
        let small = [0.0, 2.0, 3.0, -1.0, 0.5].map(|value| (Flavour::Ordinary, value));
        // A tool that refuses a bound and then accepts its neighbour is off by one.
        let bounds = [(self.low, 1.0), (self.high, -1.0)].into_iter();
        let bounds = bounds.filter_map(|(bound, inward)| Some([bound?, bound? + inward]));
        let bounds = bounds.filter(|[bound, _]| *bound != plain).flatten();
        let valid = (bounds.map(|bound| (Flavour::Bound, bound)))
            .chain(small)
            .chain(WIDE.map(|value| (Flavour::Wide, value)))
            .chain(HUGE.map(|value| (Flavour::Huge, value)))
            .filter(|(flavour, value)| *value != plain || *flavour == Flavour::Bound)
            .filter(|(_, value)| self.nearest(*value) == *value);
        let beyond = [self.low.map(|low| low - 1.0), self.high.map(|high| high + 1.0)];
        let misses = beyond.into_iter().chain([self.grain.map(|grain| grain / 2.0)]);
        let others = valid.chain(misses.flatten().map(|value| (Flavour::Miss, value)));
        let others = others.filter(|(_, value)| self.is_cheap(*value));
        let all = std::iter::once((Flavour::Plain, plain)).chain(others);
        all.map(|(flavour, value)| (flavour, number(value))).collect()
    }

    /// Keeps a tool that sleeps by it busy just long enough to be cancelled.
    pub fn lasting(&self) -> Value {
        number(self.nearest(match self.quantity {
            Quantity::Milliseconds => 200.0,
            Quantity::Seconds => 0.25,
            Quantity::Size | Quantity::Effort | Quantity::Other => 1.0,
        }))
    }

    /// Whether the tool will neither sleep for long nor fill its memory.
    pub fn is_cheap(&self, value: f64) -> bool {
        value.abs() <= MAX_EXACT
            && value
                <= match self.quantity {
                    Quantity::Seconds => 0.1,
                    Quantity::Milliseconds => 100.0,
                    // The server has said that it can take its maximum.
                    Quantity::Size if self.high.is_some_and(|high| high <= MAX_SIZE) => {
                        MAX_SIZE + 1.0
                    }
                    Quantity::Size | Quantity::Effort => 1000.0,
                    Quantity::Other => MAX_EXACT,
                }
    }

    pub fn is_long_time(&self, value: f64) -> bool {
        self.quantity.is_time() && !self.is_cheap(value)
    }

    fn nearest(&self, wanted: f64) -> f64 {
        let value = self.grain.map_or(wanted, |g| (wanted / g).ceil() * g);
        let value = self.high.map_or(value, |high| value.min(high));
        self.low.map_or(value, |low| value.max(low))
    }
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() <= MAX_EXACT {
        json!(value as i64)
    } else {
        json!(value)
    }
}
