//! Makes scripts from a profile. Knows no transport and no clock.

use crate::profile::Profile;
use crate::script::Script;
use arbitrary::Unstructured;

/// One case. Zero bytes choose the simplest thing.
pub fn script(_entropy: &mut Unstructured<'_>, _profile: &Profile) -> Script {
    todo!()
}

/// Case number `index` of the run with this seed, drawn through the proptest strategy.
pub fn case(_seed: u64, _index: u64, _profile: &Profile) -> Script {
    todo!()
}

/// A variation on a kept script, the same for the same seed and index.
pub fn mutation(_seed: u64, _index: u64, _parent: &Script, _profile: &Profile) -> Script {
    todo!()
}

/// The fixed cases of `check`.
pub fn tour(_profile: &Profile) -> Vec<Script> {
    todo!()
}

/// What is left of a tour case after its server died or hung at `steps_run`, behind a new opening.
pub fn remainder(_case: &Script, _steps_run: usize) -> Option<Script> {
    todo!()
}
