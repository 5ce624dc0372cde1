//! Numbers for a parameter. They are small unless their kind says otherwise, since a tool may sleep or
//! allocate by them.

use super::hints::Quantity;
use super::sample::{Sample, SampleKind};
use super::schema::{Kind, Shape};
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
    step: Option<f64>,
    quantity: Quantity,
}

impl Range {
    pub fn new(shape: &Shape<'_>, quantity: Quantity) -> Self {
        let number = |keyword| shape.get(keyword).and_then(Value::as_f64);
        let multiple = number("multipleOf").filter(|multiple| *multiple > 0.0);
        let step = multiple.or((shape.kind == Kind::Integer).then_some(1.0));
        let gap = step.unwrap_or(1.0 / 64.0);
        let low = number("minimum").or(number("exclusiveMinimum").map(|bound| bound + gap));
        let high = number("maximum").or(number("exclusiveMaximum").map(|bound| bound - gap));
        Self {
            low: low.map(|low| step.map_or(low, |step| (low / step).ceil() * step)),
            high: high.map(|high| step.map_or(high, |step| (high / step).floor() * step)),
            step,
            quantity,
        }
    }

    /// The simplest comes first.
    pub fn samples(&self) -> Vec<Sample> {
        let plain = self.nearest(if self.quantity.is_time() { 0.0 } else { 1.0 });
        let small = [0.0, 2.0, 3.0, -1.0, 0.5].map(|value| (SampleKind::Ordinary, value));
        // A tool that refuses a bound and then accepts its neighbour is off by one.
        let bounds = [(self.low, 1.0), (self.high, -1.0)].into_iter();
        let bounds = bounds.filter_map(|(bound, inward)| Some([bound?, bound? + inward]));
        let bounds = bounds.filter(|[bound, _]| *bound != plain).flatten();
        let valid = (bounds.map(|bound| (SampleKind::Bound, bound)))
            .chain(small)
            .chain(WIDE.map(|value| (SampleKind::Wide, value)))
            .chain(HUGE.map(|value| (SampleKind::Huge, value)))
            .filter(|(kind, value)| *value != plain || *kind == SampleKind::Bound)
            .filter(|(_, value)| self.nearest(*value) == *value);
        let beyond = [self.low.map(|low| low - 1.0), self.high.map(|high| high + 1.0)];
        let misses = beyond.into_iter().chain([self.step.map(|step| step / 2.0)]);
        let others = valid.chain(misses.flatten().map(|value| (SampleKind::NearMiss, value)));
        let others = others.filter(|(_, value)| self.is_cheap(*value));
        let all = std::iter::once((SampleKind::Plain, plain)).chain(others);
        all.map(|(kind, value)| (kind, number(value))).collect()
    }

    pub fn is_duration(&self) -> bool {
        self.quantity.is_time()
    }

    /// Keeps a tool that sleeps by it busy just long enough to be cancelled.
    pub fn cancellable(&self) -> Value {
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
        let value = self.step.map_or(wanted, |g| (wanted / g).ceil() * g);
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
