//! Who is wrong when the server and a rule disagree.

use super::assessment::{Assessment, citation};
use crate::baseline::Erratum;
use crate::saved_trace::KnownGood;
use mcp_lockstep_core::finding::Verdict;
use mcp_lockstep_core::identity;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::{Binds, Level, Rule, errata};

/// Why the rule, and not the server, is wrong.
struct RuleError {
    evidence: String,
    /// What allows the server's behaviour, if that is not the rule's own section.
    citation: Option<String>,
}

/// For a confirmed violation that nothing excuses.
pub fn verdict_for(level: Level) -> Verdict {
    match level {
        Level::Must | Level::Robustness | Level::Contract | Level::Should => Verdict::ServerBug,
        Level::Inferred | Level::Reference | Level::Advice => Verdict::Underspecified,
    }
}

pub fn assess(violation: &Violation, errata: &[Erratum], known_good: &KnownGood) -> Assessment {
    let rule = violation.rule;
    let mut assessment = Assessment {
        id: identity::of_violation(violation),
        rule,
        verdict: verdict_for(rule.level),
        summary: violation.summary.clone(),
        citation: citation(violation.cited_rule(), violation.revision),
        allowed: violation.allowed.clone(),
        why: None,
        evidence: vec![authority(rule).to_owned()],
        event: Some(violation.event),
    };
    if let Some(error) = rule_error(violation, errata, known_good) {
        assessment.verdict = Verdict::ModelError;
        assessment.evidence.insert(0, error.evidence);
        if let Some(url) = error.citation {
            assessment.citation.url = url;
        }
    }
    assessment
}

fn rule_error(
    violation: &Violation,
    users: &[Erratum],
    known_good: &KnownGood,
) -> Option<RuleError> {
    if let Some(erratum) = users.iter().find(|erratum| erratum.excuses(violation)) {
        return Some(RuleError {
            evidence: format!("an erratum in the baseline excuses it: {}", erratum.reason),
            citation: Some(erratum.citation.clone()),
        });
    }
    if let Some((ours, cited)) =
        errata::excusing(violation.rule, violation.revision, &violation.cause)
    {
        return Some(RuleError {
            evidence: format!("an erratum excuses it: {}", ours.reason),
            citation: Some(cited.url.to_owned()),
        });
    }
    known_good.rejected_like(violation).map(|name| RuleError {
        evidence: format!(
            "the rule also rejects the known-good trace {name}, so the rule is wrong"
        ),
        citation: None,
    })
}

fn authority(rule: &Rule) -> &'static str {
    match rule.binds {
        Binds::Client | Binds::Nobody if rule.level == Level::Robustness => {
            "no sentence forbids this, but no client can rely on a server that does it"
        }
        _ if mcp_lockstep_core::diff::is_its_rule(rule.id) => {
            "the target differed in every run, and the other server's runs agreed"
        }
        _ if rule.level == Level::Contract => "the server contradicts itself",
        _ if rule.level == Level::Inferred => {
            "no sentence forbids this, but tools of this kind should not do it"
        }
        Binds::Server => "the cited text binds the server",
        Binds::Both => "the cited text binds both parties",
        Binds::Client => "the cited text binds only the client",
        Binds::Nobody => "the cited text binds neither party",
    }
}
