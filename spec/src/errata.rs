//! Places where a rule, read to the letter, would ask for more than the specification settles.

use crate::{Citation, Revision, Rule, rules};

#[derive(Debug, PartialEq, Eq)]
pub struct Erratum {
    pub rule: &'static Rule,
    /// The case that is excused. A violation with this very cause is the model's error.
    pub cause: &'static str,
    pub reason: &'static str,
    /// What allows the case, for each revision that the erratum concerns.
    pub citations: &'static [Citation],
}

pub static ALL: &[Erratum] = include!(concat!(env!("OUT_DIR"), "/errata.rs"));

/// The errata of a rule, whatever their revisions and causes.
pub fn of(rule: &Rule) -> impl Iterator<Item = &'static Erratum> {
    ALL.iter().filter(|erratum| erratum.rule.id == rule.id)
}

/// The erratum that excuses a violation, and its citation for that revision.
pub fn excusing(
    rule: &Rule,
    revision: Revision,
    cause: &str,
) -> Option<(&'static Erratum, &'static Citation)> {
    of(rule).filter(|erratum| erratum.cause == cause).find_map(|erratum| {
        let citation = erratum.citations.iter().find(|it| it.revision == revision)?;
        Some((erratum, citation))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_erratum_excuses_only_its_cause_and_revisions() {
        let rule = &rules::SHAPE_RESULT;
        let cause = of(rule).next().unwrap().cause;
        assert!(excusing(rule, Revision::MODERN, cause).is_some());
        assert!(excusing(rule, Revision::LATEST_LEGACY, cause).is_none());
        assert!(excusing(rule, Revision::MODERN, "another cause").is_none());
    }
}
