//! How the bytes of an input map to a script.

use super::profile;
use arbitrary::Unstructured;
use mcp_lockstep_core::generate::{self, MAX_BYTES};
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Script, Step};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeMap;

/// The bytes that decide the revision, the length and so on, before the first operation.
const HEADER: usize = 48;
const OPERATION: usize = 8;

fn rng() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

fn random_bytes(rng: &mut TestRng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill_bytes(&mut bytes);
    bytes
}

/// The script, and how many bytes it took.
fn generated(bytes: &[u8], profile: &Profile) -> (Script, usize) {
    let mut input = Unstructured::new(bytes);
    let script = generate::script(&mut input, profile);
    (script, bytes.len() - input.len())
}

/// Each step with its numbers blanked, since ids and labels are numbered in order.
fn shapes(script: &Script) -> Vec<String> {
    let shape = |step: &Step| step.to_line().replace(|c: char| c.is_ascii_digit(), "");
    script.steps.iter().map(shape).collect()
}

/// How many steps lie between the scripts' common start and their common end, in the longer one.
fn changed_stretch(before: &Script, after: &Script) -> usize {
    let (before, after) = (shapes(before), shapes(after));
    let start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
    before.len().max(after.len()) - start - ends.take_while(|(a, b)| a == b).count()
}

/// The percentage of the first script's steps that the second has too.
fn kept_percent(before: &Script, after: &Script) -> usize {
    let mut left = BTreeMap::new();
    shapes(after).into_iter().for_each(|shape| *left.entry(shape).or_insert(0) += 1);
    let kept = shapes(before).into_iter().filter(|shape| {
        let count = left.entry(shape.clone()).or_insert(0);
        *count -= 1;
        *count >= 0
    });
    kept.count() * 100 / before.steps.len()
}

/// An input that makes a script of 60 operations.
fn sixty_operations(rng: &mut TestRng, profile: &Profile) -> (Vec<u8>, Script) {
    loop {
        let bytes = random_bytes(rng, HEADER + 60 * OPERATION);
        let (script, taken) = generated(&bytes, profile);
        if taken == bytes.len() {
            return (bytes, script);
        }
    }
}

fn percentile(mut values: Vec<usize>, percent: usize) -> usize {
    values.sort_unstable();
    values[(values.len() - 1) * percent / 100]
}

#[test]
fn a_script_takes_only_the_bytes_that_it_needs() {
    let (mut rng, profile) = (rng(), profile());
    assert_eq!(generated(&[0; 1000], &profile).1, HEADER + OPERATION);
    for _ in 0..30 {
        let mut bytes = random_bytes(&mut rng, 2 * MAX_BYTES);
        let (script, taken) = generated(&bytes, &profile);
        assert!(taken <= MAX_BYTES);
        // Few operations add no step.
        assert!(taken <= HEADER + OPERATION * (script.steps.len() + 1), "{taken}");
        assert_eq!(generated(&bytes[..taken], &profile), (script.clone(), taken));
        rng.fill_bytes(&mut bytes[taken..]);
        assert_eq!(generated(&bytes, &profile), (script, taken));
    }
}

#[test]
fn a_changed_byte_changes_one_operation() {
    let (mut rng, profile) = (rng(), profile());
    let mut stretches = Vec::new();
    for _ in 0..10 {
        let (bytes, script) = sixty_operations(&mut rng, &profile);
        for _ in 0..30 {
            let mut changed = bytes.clone();
            changed[HEADER + rng.next_u32() as usize % (bytes.len() - HEADER)] ^= 0x55;
            stretches.push(changed_stretch(&script, &generated(&changed, &profile).0));
        }
    }
    let changes: Vec<_> = stretches.into_iter().filter(|steps| *steps > 0).collect();
    let [median, most] = [50, 95].map(|percent| percentile(changes.clone(), percent));
    assert!(changes.len() >= 75, "only {} of 300 bytes mattered", changes.len());
    assert!(median <= 2 && most <= 12, "{median} and {most} steps changed");
}

#[test]
fn a_changed_byte_of_the_header_mostly_keeps_the_operations() {
    let (mut rng, profile) = (rng(), profile());
    let mut kept = Vec::new();
    for _ in 0..6 {
        let (bytes, script) = sixty_operations(&mut rng, &profile);
        for at in 0..HEADER {
            let mut changed = bytes.clone();
            changed[at] ^= 0x55;
            kept.push(kept_percent(&script, &generated(&changed, &profile).0));
        }
    }
    assert!(percentile(kept.clone(), 20) >= 80, "{kept:?}");
}

#[test]
fn no_input_makes_a_script_of_unbounded_length() {
    let (mut rng, profile) = (rng(), profile());
    let (bytes, _) = sixty_operations(&mut rng, &profile);
    let repeated = |operation: &[u8], times| [&bytes[..HEADER], &operation.repeat(times)].concat();
    let length = |bytes: &[u8]| generated(bytes, &profile).0.steps.len();
    let operations = (0..2000).map(|_| random_bytes(&mut rng, OPERATION));
    let longest = operations.max_by_key(|operation| length(&repeated(operation, 1))).unwrap();
    assert!(length(&repeated(&longest, 1)) > 100);
    assert!(length(&repeated(&longest, 1000)) < 1700);
}
