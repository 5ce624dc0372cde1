//! What earlier cases teach the generator: which steps end a case, and which sequences reached
//! new behaviour.
//!
//! A case sees only the observations of cases well before it, in their order. So it is the same case
//! whatever `--jobs` is, and it seldom has to wait for a slow one.

use crate::secrets::Secrets;
use crate::settings::Settings;
use crate::triage::CaseResult;
use mcp_lockstep_core::corpus::{MOST_SEQUENCES, Sequence};
use mcp_lockstep_core::links::Links;
use mcp_lockstep_core::profile::{Profile, Trigger};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

/// The cases before this one see no feedback.
const WARM_UP: u64 = 32;
const LONGEST_LAG: u64 = 256;
/// A step is avoided once it has been trouble twice, and one time in this many or more.
const TOLERATED_ODDS: u64 = 8;

pub struct Feedback {
    pub profile: Arc<Profile>,
    pending: BTreeMap<u64, Vec<Observations>>,
    behaviours: BTreeSet<u64>,
    /// Oldest first.
    pub sequences: VecDeque<Sequence>,
    fatal: TroubleCounts<Trigger>,
    slow: TroubleCounts<String>,
    /// Timings differ from run to run, so a run that has to repeat learns nothing from them.
    heeds_timings: bool,
    secrets: Secrets,
}

#[derive(Default)]
struct Observations {
    behaviours: Vec<u64>,
    sequence: Option<Sequence>,
    links: Links,
    fatal: TroubleCounts<Trigger>,
    slow: TroubleCounts<String>,
}

/// For each kind of step, how often it was trouble and how often it was taken.
struct TroubleCounts<K>(BTreeMap<K, (u64, u64)>);

/// The case at `position` learns from the cases before this one.
pub fn horizon(position: u64) -> u64 {
    match position {
        ..WARM_UP => 0,
        _ => (position / 4).max(position.saturating_sub(LONGEST_LAG)),
    }
}

impl Feedback {
    pub fn new(settings: &Settings, profile: Profile) -> Self {
        Self {
            secrets: Secrets::of(settings).except_listed(&profile.facts),
            profile: Arc::new(profile),
            pending: BTreeMap::new(),
            behaviours: BTreeSet::new(),
            sequences: VecDeque::new(),
            fatal: TroubleCounts::default(),
            slow: TroubleCounts::default(),
            heeds_timings: settings.search.cases.is_none(),
        }
    }

    /// Notes what a case teaches, for [`Self::advance`] to apply.
    pub fn observe(&mut self, position: u64, case: &CaseResult) {
        let (steps, trace) = (&case.script.steps, case.trace());
        let fatal = case.outcome.violations.iter().filter(|it| case.is_fatal(it));
        let culprits: Vec<_> = fatal.filter_map(|violation| violation.step).collect();
        let mut observations = Observations::default();
        // A run on a slow server has few cases, so one that need not repeat uses links at once.
        if self.heeds_timings {
            self.add_links(&case.links);
        } else {
            observations.links = case.links.clone();
        }
        for (index, step) in steps.iter().enumerate().take(trace.steps_run) {
            if !step.tag.is_empty() {
                observations.fatal.count(Trigger::of(step), culprits.contains(&index));
            }
            let call =
                step.message().filter(|it| self.heeds_timings && it["method"] == "tools/call");
            let tool = call.and_then(|call| call["params"]["name"].as_str());
            if let Some(tool) = tool.filter(|tool| self.profile.callable.contains(*tool)) {
                observations.slow.count(tool.to_owned(), trace.slow_calls.contains(&index));
            }
        }
        let unseen = trace.judgement.behaviours.difference(&self.behaviours);
        observations.behaviours = unseen.copied().collect();
        if case.origin.is_generated() {
            let is_wanted = culprits.is_empty()
                && case.unfinished.is_none()
                && !observations.behaviours.is_empty();
            let sequence = is_wanted.then(|| Sequence::of(&case.script)).flatten();
            // One that holds a secret is not kept, so a kept sequence never has a hole to fill.
            observations.sequence =
                sequence.filter(|_| self.secrets.mask(&case.script) == *case.script);
            // Behaviours stay new until a sequence that can be kept reaches them.
            if observations.sequence.is_none() {
                observations.behaviours.clear();
            }
        }
        self.pending.entry(position).or_default().push(observations);
    }

    /// Applies the observations of the cases before `horizon`.
    pub fn advance(&mut self, horizon: u64) {
        let later = self.pending.split_off(&horizon);
        for observations in std::mem::replace(&mut self.pending, later).into_values().flatten() {
            self.apply(observations);
        }
    }

    fn add_links(&mut self, links: &Links) {
        if !links.tools.is_empty() {
            Arc::make_mut(&mut Arc::make_mut(&mut self.profile).links).add(links);
        }
    }

    fn apply(&mut self, observations: Observations) {
        let known = self.behaviours.len();
        self.behaviours.extend(observations.behaviours);
        if self.behaviours.len() > known {
            self.sequences.extend(observations.sequence);
        }
        // Behaviour that took longer to reach is the rarer.
        if self.sequences.len() > MOST_SEQUENCES {
            self.sequences.pop_front();
        }
        self.add_links(&observations.links);
        for trigger in self.fatal.absorb(observations.fatal) {
            Arc::make_mut(&mut self.profile).muted.insert(trigger);
        }
        for tool in self.slow.absorb(observations.slow) {
            Arc::make_mut(&mut self.profile).slow_tools.insert(tool);
        }
    }
}

impl<K> Default for TroubleCounts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone> TroubleCounts<K> {
    fn count(&mut self, kind: K, was_trouble: bool) {
        let (trouble, taken) = self.0.entry(kind).or_default();
        *trouble += u64::from(was_trouble);
        *taken += 1;
    }

    /// Adds one case's counts, and returns the kinds that it shows to be worth avoiding.
    fn absorb(&mut self, case: Self) -> Vec<K> {
        let mut avoided = Vec::new();
        for (kind, (new_trouble, new_taken)) in case.0 {
            let (trouble, taken) = self.0.entry(kind.clone()).or_default();
            *trouble += new_trouble;
            *taken += new_taken;
            if new_trouble > 0 && *trouble >= 2 && *trouble * TOLERATED_ODDS >= *taken {
                avoided.push(kind);
            }
        }
        avoided
    }
}
