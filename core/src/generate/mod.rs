//! Makes scripts from a profile of the server. It does no I/O and reads no clock.
//!
//! A script is built from operations, each a few steps with at most one oddity. [`script`] chooses
//! them by the bytes that it is given, and [`tour()`] plays each of them in turn.

mod arguments;
mod case;
mod choices;
mod draft;
mod edit;
mod explore;
mod inventory;
mod lifecycle_tour;
mod messages;
mod opening;
mod operations;
pub mod paired;
mod random;
mod remainder;
mod swarm;
mod tool_calls;
mod tour;

pub use edit::permitted;
pub use explore::{Explorer, Goal};
pub use random::{MAX_BYTES, script};
pub use remainder::{Remainder, one_call_each, remainder};
pub use tour::tour;

use crate::profile::Profile;
use crate::script::Script;
use arbitrary::{Arbitrary, Unstructured};

/// Case number `index` of the run with this seed.
pub fn case(seed: u64, index: u64, profile: &Profile) -> Script {
    let bytes: Vec<_> = choices::seeded_bytes(seed, index).take(MAX_BYTES).collect();
    script(&mut Unstructured::new(&bytes), profile)
}

/// Cases for [`Profile::generic`].
impl<'a> Arbitrary<'a> for Script {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(script(input, &Profile::generic()))
    }
}
