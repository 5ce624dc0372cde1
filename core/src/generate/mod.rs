//! Makes scripts from a profile. Knows no transport and no clock.
//!
//! A [`case::Case`] is built from [`moves`], each a few steps with one oddity. The [`search`] draws
//! moves at random, and the [`tour`] plays each in turn.

mod arguments;
mod case;
mod dice;
mod edit;
mod moves;
mod opening;
mod remainder;
mod routes;
mod search;
mod stock;
mod tour;

pub use edit::permitted;
pub use remainder::{Remainder, remainder};
pub use tour::tour;

use crate::profile::Profile;
use crate::script::Script;
use arbitrary::{Arbitrary, Unstructured};
use dice::Dice;

/// Enough for the longest case.
const MAX_ENTROPY: usize = 32 << 10;

/// One case. Zero bytes choose the simplest thing.
pub fn script(entropy: &mut Unstructured<'_>, profile: &Profile) -> Script {
    let bytes = entropy.bytes(entropy.len()).unwrap_or_default();
    search::script(Dice::new(bytes), profile)
}

/// Case number `index` of the run with this seed.
pub fn case(seed: u64, index: u64, profile: &Profile) -> Script {
    script(&mut Unstructured::new(&entropy(seed, index)), profile)
}

/// A variation on a kept script, the same for the same seed and index.
pub fn mutation(seed: u64, index: u64, parent: &Script, profile: &Profile) -> Script {
    edit::mutate(Dice::new(&entropy(seed, index)), parent, profile)
}

/// Cases for [`Profile::generic`].
impl<'a> Arbitrary<'a> for Script {
    fn arbitrary(entropy: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(script(entropy, &Profile::generic()))
    }
}

/// The bytes behind one case: between none and [`MAX_ENTROPY`] of them.
fn entropy(seed: u64, index: u64) -> Vec<u8> {
    let seed = split_mix(split_mix(seed, 1), index);
    let words = split_mix(seed, 0) % (MAX_ENTROPY as u64 / 8 + 1);
    (1..=words).flat_map(|word| split_mix(seed, word).to_le_bytes()).collect()
}

/// Number `index` of the SplitMix64 sequence.
fn split_mix(seed: u64, index: u64) -> u64 {
    let mut state = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
