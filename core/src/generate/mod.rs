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
use proptest::prelude::{Strategy, any};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::borrow::Borrow;

/// Enough for the longest case.
const MAX_ENTROPY: usize = 32 << 10;

/// One case. Zero bytes choose the simplest thing.
pub fn script(entropy: &mut Unstructured<'_>, profile: &Profile) -> Script {
    let bytes = entropy.bytes(entropy.len()).unwrap_or_default();
    search::script(Dice::new(bytes), profile)
}

/// Cases for a server. Shrinking cuts the entropy short, and with it the script.
pub fn strategy(profile: impl Borrow<Profile>) -> impl Strategy<Value = Script> {
    entropy().prop_map(move |bytes| script(&mut Unstructured::new(&bytes), profile.borrow()))
}

/// Case number `index` of the run with this seed, drawn through the proptest strategy.
pub fn case(seed: u64, index: u64, profile: &Profile) -> Script {
    draw(&strategy(profile), seed, index)
}

/// A variation on a kept script, the same for the same seed and index.
pub fn mutation(seed: u64, index: u64, parent: &Script, profile: &Profile) -> Script {
    edit::mutate(Dice::new(&draw(&entropy(), seed, index)), parent, profile)
}

/// Cases for [`Profile::generic`].
impl<'a> Arbitrary<'a> for Script {
    fn arbitrary(entropy: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(script(entropy, &Profile::generic()))
    }
}

fn draw<T: Default>(strategy: &impl Strategy<Value = T>, seed: u64, index: u64) -> T {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..16].copy_from_slice(&index.to_le_bytes());
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
    let tree = strategy.new_tree(&mut TestRunner::new_with_rng(Config::default(), rng));
    tree.map(|tree| tree.current()).unwrap_or_default()
}

/// Bytes stretched from one number: a strategy for each byte would cost more than the script does.
fn entropy() -> impl Strategy<Value = Vec<u8>> {
    (any::<u64>().no_shrink(), 0..=MAX_ENTROPY / 8).prop_map(|(seed, words)| {
        let words = (1..=words as u64).map(|index| split_mix(seed, index));
        words.flat_map(u64::to_le_bytes).collect()
    })
}

/// Number `index` of the SplitMix64 sequence.
fn split_mix(seed: u64, index: u64) -> u64 {
    let mut state = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
