//! Puts the recorded SDKs' conduct into words.

use super::sighting::Sighting;
use mcp_lockstep_model::judgement::family;
use mcp_lockstep_spec::Transport;
use mcp_lockstep_spec::sdk::{self, Conduct};

/// What each recorded SDK does where `rule` applies, a line each.
pub fn recorded(rule: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for recording in sdk::recordings() {
        let on = |transport| recording.conduct(transport, rule).map(tell);
        let sdk = &recording.sdk;
        match (on(Transport::Stdio), on(Transport::Http)) {
            (Some(stdio), Some(http)) if stdio == http => lines.push(format!("{sdk}: {stdio}")),
            (stdio, http) => {
                lines.extend(stdio.map(|told| format!("{sdk}, on stdio: {told}")));
                lines.extend(http.map(|told| format!("{sdk}, on HTTP: {told}")));
            }
        }
    }
    lines
}

fn tell(conduct: &Conduct) -> String {
    const MOST_SUMMARIES: usize = 3;
    let breaches = conduct.breaches.iter().take(MOST_SUMMARIES);
    let summaries: Vec<&str> = breaches.map(|breach| &*breach.summary).collect();
    if summaries.is_empty() {
        format!("kept the rule in the recorded cases{}", outcomes(conduct))
    } else {
        format!("breaks the rule: {}", summaries.join("; "))
    }
}

fn outcomes(conduct: &Conduct) -> String {
    match conduct.outcomes.as_slice() {
        [] => String::new(),
        outcomes => format!(" ({})", outcomes.join(", or ")),
    }
}

/// Sorts the SDKs by what they do in the violation's case.
pub(super) fn compare(seen: &Sighting<'_>) -> Vec<String> {
    let (mut same, mut otherwise, mut keeping) = (Vec::new(), Vec::new(), Vec::new());
    let violation = seen.violation;
    for recording in sdk::recordings() {
        let sdk = recording.sdk.clone();
        let conducts = recording.answers.values().flatten();
        let mut broken = conducts.filter(|(_, conduct)| !conduct.breaches.is_empty());
        let conduct = recording.conduct(seen.transport, violation.rule.id);
        // Every SDK has words of its own for the same mistake.
        let is_same = |conduct: &Conduct| conduct.breaches.iter().any(|it| seen.resembles(it));
        if conduct.is_some_and(is_same) {
            same.push(sdk);
        } else if broken.any(|(rule, _)| family(rule) == violation.family()) {
            otherwise.push(sdk);
        } else if let Some(conduct) = conduct {
            // Traits narrow a rule to one kind of input, of which its usual answers say nothing.
            let usual = if violation.traits.is_empty() { outcomes(conduct) } else { String::new() };
            keeping.push(sdk + &usual);
        }
    }
    let lists = [
        sentence("SDKs that do the same:", &same),
        sentence("SDKs that break the rule in another way, or on another transport:", &otherwise),
        sentence(
            "SDKs that kept the rule in the recorded cases, which may lack this one:",
            &keeping,
        ),
    ];
    lists.into_iter().flatten().collect()
}

fn sentence(opening: &str, sdks: &[String]) -> Option<String> {
    (!sdks.is_empty()).then(|| format!("{opening} {}.", sdks.join("; ")))
}
