//! Puts the recorded SDKs' conduct into words.

use super::outcome;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Violation;
use mcp_lockstep_spec::sdk::{self, Breach, Conduct, Recording};
use mcp_lockstep_spec::{Rule, SDKS, Transport};

/// An error message of this length is unlikely to be the same by chance.
const DISTINCTIVE: usize = 24;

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
    let summaries: Vec<&str> = conduct.breaches.iter().map(|b| &*b.summary).collect();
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

/// Sorts the SDKs by what they do in the violation's case. `own_sdk` is the target's own.
pub(super) fn compare(
    recordings: &[Recording],
    own_sdk: Option<&Recording>,
    violation: &Violation,
    trace: &Trace,
) -> Vec<String> {
    let (mut same, mut otherwise, mut keeping) = (Vec::new(), Vec::new(), Vec::new());
    let mut worded_alike = Vec::new();
    // Traits narrow a rule to one kind of input, of which its usual answers say nothing.
    let is_typical = violation.traits.is_empty();
    let wording = outcome::wording(violation, trace).filter(|w| w.len() >= DISTINCTIVE);
    for recording in recordings {
        let Some(conduct) = recording.conduct(trace.transport, violation.rule.id) else {
            continue;
        };
        let alike =
            |b: &&Breach| b.cause == violation.cause && b.traits.is_subset(&violation.traits);
        let sdk = recording.sdk.clone();
        match conduct.breaches.iter().find(alike) {
            Some(breach) if wording.is_some() && breach.wording.as_deref() == wording => {
                worded_alike.push(sdk.clone());
                same.push(sdk);
            }
            Some(_) => same.push(sdk),
            None if !conduct.breaches.is_empty() => otherwise.push(sdk),
            None if is_typical => keeping.push(sdk + &outcomes(conduct)),
            None => keeping.push(sdk),
        }
    }
    let inherited = match own_sdk {
        Some(own) if same.contains(&own.sdk) => Some(format!(
            "Probably inherited: the server seems to be built on the SDK recorded as {}, which does the same.",
            own.sdk
        )),
        Some(_) => None,
        None => sentence("Probably inherited: the error is worded just as by", &worded_alike),
    };
    let lists = [
        sentence("SDKs that do the same:", &same),
        sentence("SDKs that break the rule in another way:", &otherwise),
        sentence(
            "SDKs that kept the rule in the recorded cases, which may lack this one:",
            &keeping,
        ),
    ];
    let recorded = lists.into_iter().chain([inherited]).flatten();
    recorded.chain(unrecorded(recordings, violation.rule).filter(|_| is_typical)).collect()
}

/// What the rule's own entry says of the SDKs that have no recording.
fn unrecorded<'a>(recordings: &'a [Recording], rule: &'a Rule) -> impl Iterator<Item = String> {
    let releases = SDKS.iter().filter(|(_, release)| recordings.iter().all(|r| r.sdk != *release));
    releases.filter_map(|(name, release)| {
        let mut noted = rule.sdks.iter();
        let seen = noted.find(|seen| seen.names().any(|sdk| sdk == *name))?;
        Some(format!("{release}: {}", seen.behaviour))
    })
}

fn sentence(opening: &str, sdks: &[String]) -> Option<String> {
    (!sdks.is_empty()).then(|| format!("{opening} {}.", sdks.join("; ")))
}
