//! Compares what two servers did with the same script.
//!
//! The *target* is the server under test, and the *reference* is the one that it is held against.
//! Wherever the two stand in an array, the target comes first.

mod comparison;
mod controls;
mod difference;
mod handles;
mod pair;
mod results;
mod schema;
mod side;
mod surface;
mod values;

pub use comparison::{AFTER_DIVERGENCE, Comparison};
pub use controls::compare;
pub use difference::{Difference, Place};

/// Whether this rule, or the finding with this id, is about a difference between two servers.
pub fn is_its_rule(id: &str) -> bool {
    id.starts_with("diff.")
}
