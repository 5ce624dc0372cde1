//! What a run has put to the test, and so what it may say of each rule.

use super::job::Mode;
use crate::settings::Settings;
use crate::triage::{CaseResult, Moment};
use mcp_lockstep_core::finding::{
    ExcuseCount, Finding, RuleOutcome, Stats, Status, UncalledTool, Verdict,
};
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::tools::listing::Listing;
use mcp_lockstep_model::facts::MOST_ITEMS;
use mcp_lockstep_model::{Event, Excuse, Judgement, Offer, Service, ToolUse, tasks};
use mcp_lockstep_spec::{Rule, Transport, rules};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// The capability that a server has to declare for the rules with this prefix to come into play.
const FEATURES: [(&str, &str); 5] = [
    ("tools.", "tools"),
    ("prompts.", "prompts"),
    ("resources.", "resources"),
    ("completion.", "completions"),
    ("logging.", "logging"),
];

pub struct Coverage {
    started: Instant,
    pub messages: u64,
    pub transitions: BTreeSet<usize>,
    pub heard_a_reply: bool,
    cases: u64,
    held: BTreeMap<&'static str, u64>,
    violated: BTreeMap<&'static str, u64>,
    excuses: BTreeMap<Excuse, u64>,
    /// The rules, by id, that an excuse kept from being checked in full.
    unverified: BTreeMap<&'static str, Excuse>,
    /// By method.
    pub service: BTreeMap<String, Service>,
    pub tools: BTreeMap<String, ToolUse>,
    pub links: Links,
    /// The tools that a call was sent to.
    called: BTreeSet<String>,
}

impl Coverage {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            messages: 0,
            transitions: BTreeSet::new(),
            heard_a_reply: false,
            cases: 0,
            held: BTreeMap::new(),
            violated: BTreeMap::new(),
            excuses: BTreeMap::new(),
            unverified: BTreeMap::new(),
            service: BTreeMap::new(),
            tools: BTreeMap::new(),
            links: Links::default(),
            called: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, case: &CaseResult) {
        let (trace, judgement) = (case.trace(), &case.trace().judgement);
        self.cases += 1;
        self.messages += case.outcome.traces.iter().map(|it| it.judgement.messages).sum::<u64>();
        for (tool, used) in &judgement.tools {
            self.tools.entry(tool.clone()).or_default().add(used);
        }
        self.links.add(&case.links);
        for rule in &case.outcome.held {
            *self.held.entry(rule.id).or_default() += 1;
        }
        self.transitions.extend(&judgement.transitions);
        for (rule, times) in &judgement.held {
            *self.held.entry(rule).or_default() += times;
        }
        for violation in &case.outcome.violations {
            *self.violated.entry(violation.rule.id).or_default() += 1;
        }
        for (excuse, times) in &judgement.excuses {
            self.excuse(*excuse, *times);
        }
        self.unverified.extend(&judgement.unverified);
        self.count_service(judgement);
        if !case.origin.is_generated() {
            self.count_calls(case.script.steps.iter().take(trace.steps_run));
        }
        if case.origin.file().is_some() {
            let expected = case.script.steps.iter().filter(|it| it.expect.is_some()).count();
            let (rule, unmet) = (rules::SCRIPT_EXPECT.id, trace.unmet.len());
            *self.held.entry(rule).or_default() += expected.saturating_sub(unmet) as u64;
            *self.violated.entry(rule).or_default() += unmet as u64;
        }
        let is_reply = |event: &Event| {
            matches!(event, Event::Received { message, .. }
                if message.json().is_some_and(|it| it.get("jsonrpc").is_some()))
        };
        self.heard_a_reply = self.heard_a_reply || trace.events.iter().any(is_reply);
    }

    pub fn count_calls<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        let messages = steps.into_iter().filter_map(Step::message);
        let calls = messages.filter(|message| message["method"] == "tools/call");
        self.called.extend(calls.filter_map(|it| Some(it["params"]["name"].as_str()?.to_owned())));
    }

    pub fn count_service(&mut self, judgement: &Judgement) {
        for (method, service) in &judgement.service {
            let sum = self.service.entry(method.clone()).or_default();
            sum.was_served |= service.was_served;
            sum.is_absent |= service.is_absent;
            sum.refusal = sum.refusal.take().or_else(|| service.refusal.clone());
        }
    }

    pub fn excuse(&mut self, excuse: Excuse, times: u64) {
        if times > 0 {
            *self.excuses.entry(excuse).or_default() += times;
        }
    }

    pub fn leave_unverified(&mut self, rule: &'static Rule, excuse: Excuse) {
        self.unverified.insert(rule.id, excuse);
    }

    pub fn excuses(&self) -> Vec<ExcuseCount> {
        let count = |(excuse, times): (&Excuse, &u64)| ExcuseCount {
            key: excuse.key.to_owned(),
            reason: excuse.reason.to_owned(),
            times: *times,
        };
        self.excuses.iter().map(count).collect()
    }

    pub fn moment(&self) -> Moment {
        Moment {
            seconds: (self.started.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            messages: self.messages,
        }
    }

    pub fn stats(&self, server_starts: u64) -> Stats {
        Stats {
            cases: self.cases,
            messages: self.messages,
            server_starts,
            seconds: self.moment().seconds,
        }
    }

    /// `profile` is none if no revision could be spoken.
    pub fn outcomes(
        &self,
        findings: &[Finding],
        profile: Option<&Profile>,
        mode: Mode,
        settings: &Settings,
    ) -> Vec<RuleOutcome> {
        let outcome = |rule: &'static Rule| {
            let count =
                |counts: &BTreeMap<_, u64>| counts.get(rule.id).copied().unwrap_or_default();
            let (held, violated) = (count(&self.held), count(&self.violated));
            let has = |verdicts: &[Verdict]| {
                findings.iter().any(|it| it.rule == rule.id && verdicts.contains(&it.verdict))
            };
            let unverified = |reason: &str| (Status::NotVerified, Some(reason.to_owned()));
            let (status, reason) =
                if has(&[Verdict::ServerBug, Verdict::Underspecified, Verdict::HarnessError]) {
                    (Status::Broken, None)
                } else if has(&[Verdict::Unconfirmed]) {
                    unverified("it was seen to break, but that was not reproduced")
                } else if has(&[Verdict::ModelError]) {
                    unverified("it asked for more than the specification does")
                } else if let Some(excuse) = self.unverified.get(rule.id) {
                    unverified(excuse.reason)
                } else if held > 0 {
                    (Status::Held, None)
                } else if !settings.checks(rule.id) {
                    let reason = match settings.against {
                        Some(_) => "the run compared two servers; check and fuzz test it",
                        None => "it compares two servers; diff tests it",
                    };
                    (Status::NotApplicable, Some(reason.to_owned()))
                } else if let Some(reason) = why_inapplicable(rule, profile) {
                    (Status::NotApplicable, Some(reason))
                } else {
                    unverified(&why_unverified(rule, profile, mode))
                };
            RuleOutcome {
                id: rule.id.to_owned(),
                status,
                times: if status == Status::Broken { held + violated } else { held },
                reason,
            }
        };
        rules::ALL.iter().copied().map(outcome).collect()
    }
}

fn why_inapplicable(rule: &Rule, profile: Option<&Profile>) -> Option<String> {
    if rule.id == rules::HARNESS_ERROR.id {
        return Some("it asks nothing of the server".to_owned());
    }
    if rule.id == rules::SCRIPT_EXPECT.id {
        return Some("no script had an expectation".to_owned());
    }
    let Profile { transport, revisions, fixture_paths, .. } = profile?;
    if rule.id == rules::DIFF_FILES.id && fixture_paths.is_empty() {
        return Some("there is no --fixture".to_owned());
    }
    if !rule.transports.contains(transport) {
        return Some(format!("it does not concern {}", transport_name(*transport)));
    }
    let is_spoken = revisions.iter().any(|it| rule.applies(*it, *transport));
    (!is_spoken).then(|| "it belongs to none of the revisions spoken".to_owned())
}

fn why_unverified(rule: &Rule, profile: Option<&Profile>, mode: Mode) -> String {
    let Some(profile) = profile else {
        return "no revision could be spoken with the server".to_owned();
    };
    let offers = || profile.facts.offers.values();
    let feature = FEATURES.iter().find(|(prefix, _)| rule.id.starts_with(prefix));
    let feature = feature.map(|(_, capability)| *capability);
    if let Some(feature) =
        feature.filter(|it| offers().all(|offer| offer.capabilities.get(it).is_none()))
    {
        return format!("the server declares no {feature} capability");
    }
    let has_tasks =
        |(revision, offer): (&_, &Offer)| tasks::are_offered(&offer.capabilities, *revision);
    if rule.id.starts_with("tasks.") && !profile.facts.offers.iter().any(has_tasks) {
        return "the server declares no tasks".to_owned();
    }
    if let Some(annotation) = missing_annotation(rule, profile) {
        return format!("no tool declares {annotation}");
    }
    let has_barred_tools = || !uncalled_tools(profile).is_empty();
    match mode {
        Mode::Replay => "no script reached it",
        _ if feature == Some("tools") && has_barred_tools() => {
            "no call reached it; --sandbox or --allow-tool allows more tools"
        }
        _ if rule.id.starts_with("auth.") && profile.bad_credentials.is_empty() => {
            "the server asks for no credentials"
        }
        Mode::Check => "the tour did not reach it; fuzz tries more",
        Mode::Fuzz => "the server did nothing that it applies to",
    }
    .to_owned()
}

/// The annotation that the rule is about, if no tool has it in a way that means something.
fn missing_annotation(rule: &Rule, profile: &Profile) -> Option<&'static str> {
    let tools = Listing::by_name(&profile.facts);
    let annotations = [
        (&rules::TOOLS_READ_ONLY, "readOnlyHint: true", Listing::says_read_only as fn(&_) -> bool),
        (&rules::TOOLS_IDEMPOTENT, "idempotentHint: true and writes", Listing::says_idempotent),
        (
            &rules::TOOLS_NON_DESTRUCTIVE,
            "destructiveHint: false and writes",
            Listing::says_non_destructive,
        ),
    ];
    let (_, annotation, has_it) = annotations.into_iter().find(|it| it.0.id == rule.id)?;
    (!tools.values().any(has_it)).then_some(annotation)
}

/// The tools that a flag could allow. No flag allows those that the user denied.
pub fn uncalled_tools(profile: &Profile) -> Vec<UncalledTool> {
    let tools = profile.facts.offers.values().flat_map(|offer| offer.tools.iter());
    let names = tools.filter_map(|tool| tool["name"].as_str());
    let names = names.filter(|name| !profile.denied.contains(*name));
    let barred: BTreeSet<_> = names.filter(|name| !profile.callable.contains(*name)).collect();
    let uncalled = barred.into_iter().map(|name| UncalledTool {
        name: name.to_owned(),
        flag: format!("--allow-tool {}", shell_words::quote(&globset::escape(name))),
    });
    uncalled.collect()
}

/// Why the server's tools, prompts or resources were not put to the test, if they were not.
pub fn why_untested(coverage: &Coverage, profile: &Profile) -> Option<String> {
    let offers = || profile.facts.offers.values();
    let declares = |method: &str| {
        let capability = method.split('/').next().unwrap_or_default();
        offers().any(|offer| offer.capabilities.get(capability).is_some())
    };
    for method in ["tools/list", "prompts/list", "resources/list", "tools/call"] {
        if let Some(Service { was_served: false, refusal: Some(refusal), .. }) =
            coverage.service.get(method)
            && declares(method)
        {
            return Some(format!("{method} was never served: it {refusal}"));
        }
    }
    let is_absent = coverage.service.get("tools/list").is_some_and(|service| service.is_absent);
    let is_listed = offers().any(|offer| offer.listed.contains("tools/list"));
    if declares("tools/list") && !is_listed && !is_absent {
        let limits = [&rules::PAGINATION_TERMINATES, &rules::SERVER_BOUNDED_OUTPUT];
        let limit = limits.iter().find_map(|rule| coverage.unverified.get(rule.id));
        let advice = limit.map(|excuse| format!(". {}", excuse.reason)).unwrap_or_default();
        return Some(format!("the list of tools was never read to its end{advice}"));
    }
    if offers().any(|offer| offer.tools.len() >= MOST_ITEMS) {
        return Some(format!(
            "only the first {MOST_ITEMS} tools that the server lists were tested"
        ));
    }
    let spoken = profile.revisions.iter().filter_map(|it| profile.facts.offers.get(it));
    let mut listed = spoken.flat_map(|it| it.tools.iter()).filter_map(|it| it["name"].as_str());
    let missed =
        listed.find(|name| profile.callable.contains(*name) && !coverage.called.contains(*name));
    missed.map(|name| format!("the tour never reached the tool {name}"))
}

pub fn transport_name(transport: Transport) -> &'static str {
    match transport {
        Transport::Stdio => "stdio",
        Transport::Http => "Streamable HTTP",
        Transport::Sse => "HTTP+SSE",
    }
}
