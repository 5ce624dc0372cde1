//! Finds the rule that governs each step of a script.

use super::live::Monitor;
use super::nearest_rule;
use crate::shapes;
use crate::tracker::lifecycle::{Input, Phase};
use crate::tracker::{Call, Flaw, Form};
use crate::verdicts::{Ruling, Violation};
use crate::wire::{Event, Facts};
use mcp_lockstep_spec::{Revision, Rule, Transport, rules};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The rules that decide whether a step is served, most specific first. The flag says whether the
/// rule prescribes the error code or status.
static DECISIVE: &[(&Rule, bool)] = &[
    (&rules::AUTH_INVALID_TOKEN, true),
    (&rules::AUTH_METADATA, false),
    (&rules::AUTH_ISSUER, false),
    (&rules::HTTP_ORIGIN, false),
    (&rules::HTTP_SESSION_ENDED, true),
    (&rules::HTTP_SESSION_UNKNOWN, true),
    (&rules::HTTP_SESSION_MISSING, true),
    (&rules::HTTP_VERSION_HEADER, true),
    (&rules::HTTP_HEADER_MISMATCH, true),
    (&rules::HTTP_LEGACY_TRAFFIC, true),
    (&rules::LIFECYCLE_INIT_ONCE, false),
    (&rules::LIFECYCLE_PRE_HANDSHAKE_REFUSAL, false),
    (&rules::VERSION_UNSUPPORTED_ERROR, true),
    (&rules::META_REQUIRED, true),
    (&rules::VERSION_NAMED_ON_INITIALIZE, false),
    (&rules::JSONRPC_METHOD_NOT_FOUND, true),
    (&rules::HTTP_METHOD_NOT_FOUND, true),
    (&rules::JSONRPC_INVALID_REQUEST, false),
    (&rules::JSONRPC_BATCH_REMOVED, false),
    (&rules::JSONRPC_INVALID_PARAMS, true),
    (&rules::LOGGING_INVALID_LEVEL, true),
    (&rules::PAGINATION_INVALID_CURSOR, true),
    (&rules::PROMPTS_INVALID, true),
    (&rules::COMPLETION_INVALID_REF, true),
    (&rules::RESOURCES_MISSING_ERROR, true),
    (&rules::RESOURCES_NOT_FOUND, false),
    (&rules::TASKS_UNKNOWN, true),
    (&rules::TASKS_UNKNOWN_ACK, true),
    (&rules::TASKS_REQUIRED, false),
    (&rules::TASKS_FORBIDDEN, true),
    (&rules::TASKS_CANCEL, false),
    (&rules::TOOLS_UNKNOWN, false),
    (&rules::TOOLS_ACCEPTS_INVALID, false),
    (&rules::HTTP_GET_STREAM, false),
    (&rules::HTTP_ACCEPTED, true),
];

/// The rules that require a step to be served, and leave the result's content to the server.
static SERVING: &[&Rule] = &[
    &rules::JSONRPC_BATCH,
    &rules::LIFECYCLE_VERSION_NEGOTIATION,
    &rules::LIFECYCLE_EARLY_PING,
    &rules::PING_ANSWERED,
    &rules::DISCOVER_IMPLEMENTED,
    &rules::MODERN_REQUEST_SERVED,
    &rules::LIFECYCLE_REQUEST_SERVED,
];

pub fn rulings(transport: Transport, facts: Arc<Facts>, events: &[Event]) -> Vec<Ruling> {
    let mut monitor = Monitor::new(transport, facts);
    monitor.features.collector.tested = Some(BTreeSet::new());
    monitor.observe_all(events);
    monitor.tracker.end(&mut monitor.features);
    let (history, collector) = (&monitor.tracker.history, &mut monitor.features.collector);
    let tested = collector.tested.take().unwrap_or_default();
    let requests = &history.http.requests;
    let calls = history.calls.iter().map(|call| {
        (
            call.subject(),
            is_vendors(call),
            nearest_rule::to_call(call, requests.get(&call.exchange)),
        )
    });
    let bodiless = events.iter().filter_map(|event| {
        let Event::Sent { exchange, http: Some(http), .. } = event else { return None };
        let request = requests.get(exchange)?;
        Some((
            request.subject,
            nearest_rule::is_vendors_url(http),
            nearest_rule::to_request(request, http),
        ))
    });
    let mut rulings = BTreeMap::new();
    for (subject, vendor, nearest) in calls.chain(bodiless) {
        let Some(step) = subject.step.filter(|step| !rulings.contains_key(step)) else {
            continue;
        };
        let was_tested = |rule: &Rule| tested.contains(&(step, rule.id));
        let decisive = DECISIVE.iter().find(|(rule, _)| was_tested(rule));
        let deciding = decisive
            .map(|(rule, _)| *rule)
            .or_else(|| SERVING.iter().copied().find(|rule| was_tested(rule)));
        let rule = deciding.unwrap_or(nearest.rule);
        let out = collector.about(subject);
        let breaks_it = |found: &Violation| found.step == Some(step) && found.rule.id == rule.id;
        let fits = deciding.is_some() || (nearest.fits && out.revision_for(rule).is_some());
        let cited = rule.citations.last().map(|citation| citation.revision);
        let Some(revision) = out.revision_for(rule).or(cited) else {
            continue;
        };
        rulings.insert(
            step,
            Ruling {
                step,
                rule,
                revision,
                allowed: rule.text.to_owned(),
                vendor: decisive.is_none() && vendor,
                upholds: fits && !out.violations().iter().any(breaks_it),
                exact: decisive.is_some_and(|(_, exact)| *exact),
            },
        );
    }
    rulings.into_values().collect()
}

fn is_vendors(call: &Call) -> bool {
    let is_specified = Revision::ALL
        .into_iter()
        .any(|revision| shapes::of_client(revision, call.method()).is_some());
    let is_in_order = match call.input {
        Input::Initialize => call.revision.is_some(),
        Input::Request => call.phases.contains(Phase::Ready),
        Input::Modern => call.is_modern(),
        _ => false,
    };
    // No specification says how a server reads a body in another encoding.
    let is_foreign = call.form == Form::Unreadable && call.has_flaw(Flaw::Headers);
    is_foreign || (!call.method().is_empty() && !is_specified) || (is_in_order && !call.illegal)
}
