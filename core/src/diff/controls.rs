//! Tells differences from noise, by running the script more than once on each server.

use super::comparison::Comparison;
use super::difference::{Aspect, Difference, Place};
use super::pair;
use super::side::Side;
use crate::trace::Trace;
use mcp_lockstep_model::Facts;
use std::collections::BTreeSet;

/// `traces` are runs of one script, on the target and on the reference in turn. A difference counts
/// if every pair of runs shows it, and the runs of the reference agree in that place.
pub fn compare(traces: &[Trace], facts: [&Facts; 2]) -> Comparison {
    let sides = traces.iter().zip(facts.iter().cycle()).map(|(it, facts)| Side::of(it, facts));
    let sides: Vec<_> = sides.collect();
    let (pairs, _) = sides.as_chunks::<2>();
    let Some(([target, reference], controls)) = pairs.split_first() else {
        return Comparison::default();
    };
    let mut first = pair::compare(target, reference);
    let (mut noise, mut others) = (BTreeSet::new(), Vec::new());
    for [target, again] in controls {
        // Comparing is not symmetric: it lets additions pass.
        for own in [pair::compare(again, reference), pair::compare(reference, again)] {
            noise.extend(own.differences.into_iter().map(|it| it.place));
        }
        let next = pair::compare(target, again);
        first.additions.retain(|addition| next.additions.contains(addition));
        first.diverged_at = first.diverged_at.into_iter().chain(next.diverged_at).min();
        others.push(next.differences);
    }
    let is_word = |place: &Place| matches!(place.aspect, Aspect::WordAfter(_));
    let is_noise = |it: &Difference| noise.iter().any(|varying| varying.covers(&it.place));
    let all = || others.iter().chain([&first.differences]);
    let is_steady = |it: &Difference| all().all(|pair| pair.iter().any(|seen| seen.is(it)));
    // A pair that diverged early says nothing of the later steps.
    let was_reached = |it: &&Difference| {
        first.diverged_at.is_none_or(|last| it.step.is_some_and(|step| step <= last))
    };
    let unsteady = all().flatten().filter(was_reached).filter(|it| !is_steady(it));
    let unsteady = unsteady.filter(|it| !is_word(&it.place) && !is_noise(it));
    let intermittent = unsteady.map(|it| (it.place.subject.clone(), it.summary.clone())).collect();
    let counts = |it: &&Difference| {
        let as_a_whole = Place { aspect: Aspect::Value, ..it.place.clone() };
        is_steady(it) && !is_noise(it) && (!is_word(&it.place) || noise.contains(&as_a_whole))
    };
    let mut differences = first.differences.iter().filter(counts).cloned().collect();
    drop_repeated_content(&mut differences);
    noise.retain(|place| !is_word(place));
    Comparison { differences, varied: noise, intermittent, ..first }
}

/// A tool's text usually says again what its structured content says.
fn drop_repeated_content(differences: &mut Vec<Difference>) {
    let structured =
        differences.iter().filter(|it| it.place.path.starts_with("/structuredContent/"));
    let subjects: BTreeSet<_> = structured.map(|it| it.place.subject.clone()).collect();
    differences.retain(|it| {
        !it.place.path.starts_with("/content/") || !subjects.contains(&it.place.subject)
    });
}
