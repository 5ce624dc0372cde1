//! Which cases a run has, and in what order: probe, baseline, corpus, tour, kept, generated.

use super::coverage::transport_name;
use super::inputs::Inputs;
use super::job::Mode;
use super::report_builder::ReportBuilder;
use crate::probe::{Obstacle, Probed};
use crate::runner::Client;
use crate::settings::Settings;
use crate::triage::Origin;
use mcp_lockstep_core::corpus::Sequence;
use mcp_lockstep_core::generate::{self, paired};
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::{Action, Script, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::{Credential, Excuse};
use mcp_lockstep_spec::Transport;
use std::collections::VecDeque;
use std::iter::StepBy;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

const OTHER_TRANSPORT: Excuse = Excuse {
    key: "other-transport",
    reason: "A script in the corpus was not run, since its header says that it is for another \
             transport.",
};

/// A case that has yet to run.
pub struct Assignment {
    pub origin: Origin,
    pub recipe: Recipe,
    /// What the probe saw, which saves running its case again.
    pub trace: Option<Trace>,
    /// The pause before each step, if it is longer than the run's own.
    pub pace: Duration,
}

/// Workers make their own scripts, so that generation runs in parallel.
pub enum Recipe {
    Ready(Arc<Script>),
    Kept(Sequence),
    ReachEachTool,
    Drawn { seed: u64, index: u64 },
}

pub struct Schedule {
    pub mode: Mode,
    fixed: VecDeque<Assignment>,
    /// The tour, the user's scripts and the baseline's repros, in case they have to be sent again more slowly.
    required: Vec<(Origin, Arc<Script>)>,
    pace: Duration,
    seed: u64,
    /// The indices of the generated cases that are left to this shard.
    indices: StepBy<Range<u64>>,
}

impl Assignment {
    pub fn of(origin: Origin, script: impl Into<Arc<Script>>) -> Self {
        Self::from_recipe(origin, Recipe::Ready(script.into()))
    }

    fn from_recipe(origin: Origin, recipe: Recipe) -> Self {
        Self { origin, recipe, trace: None, pace: Duration::ZERO }
    }

    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }
}

impl Schedule {
    /// Takes the scripts out of `inputs` and `probed`. What it leaves out is noted in the report.
    pub fn new(
        settings: &Settings,
        inputs: &mut Inputs,
        probed: &mut Probed,
        report: &mut ReportBuilder<'_>,
    ) -> Self {
        let (mode, profile) = (inputs.mode, &probed.profile);
        let mut explores = mode != Mode::Replay && probed.obstacle.is_none();
        let mut shared = Vec::new();
        let compared = |script| Assignment::of(Origin::Exploration, script);
        if explores && probed.against.is_some() {
            shared.extend(paired::surfaces(profile, &settings.revisions).into_iter().map(compared));
            explores = profile.revisions.iter().any(|it| probed.options.facts.serves(*it));
            if !explores {
                report.mark_incomplete("the servers share no revision, so no call was compared");
            }
        }
        if mode != Mode::Replay {
            shared.extend(probed.cases.drain(..).map(|(script, trace)| Assignment {
                trace: Some(trace),
                ..Assignment::of(Origin::Probe, script)
            }));
        }
        probed.cases.clear();
        shared.extend(users_scripts(inputs, probed, report));
        let mut fixed = VecDeque::new();
        if explores {
            if probed.against.is_some() {
                let tour = paired::tour(profile, probed.shares_a_transport());
                shared.extend(tour.into_iter().map(compared));
            } else {
                let tour = generate::tour(profile).into_iter();
                shared.extend(tour.map(|script| Assignment::of(Origin::Tour, script)));
            }
            if !profile.callable.is_empty() {
                shared.push(Assignment::from_recipe(Origin::Exploration, Recipe::ReachEachTool));
            }
            let kept = inputs.corpus.iter().flat_map(|corpus| corpus.sequences());
            shared.extend(
                kept.map(|it| Assignment::from_recipe(Origin::Kept, Recipe::Kept(it.clone()))),
            );
            // Every shard runs these, since each has to tell which entries are stale.
            let transport = probed.runner.transport();
            fixed.extend(baseline_repros(inputs, &Profile { transport, ..profile.clone() }));
        }
        let (number, shards) = settings.search.shard.unwrap_or((1, 1));
        let (first, stride) = (number.saturating_sub(1), shards.max(1) as usize);
        for (index, assignment) in shared.into_iter().enumerate() {
            match (&assignment.origin, &assignment.recipe) {
                _ if index % stride == first as usize => fixed.push_back(assignment),
                // The shard that has this case answers for reaching its tools.
                (Origin::Tour | Origin::Exploration, Recipe::Ready(script)) => {
                    report.coverage.count_calls(&script.steps)
                }
                _ => {}
            }
        }
        let end = match mode {
            Mode::Fuzz if explores => settings.search.cases.unwrap_or(u64::MAX),
            _ => 0,
        };
        let required = fixed.iter().filter_map(|it| match (&it.origin, &it.recipe) {
            (Origin::Tour | Origin::File(_) | Origin::Baseline(_), Recipe::Ready(script)) => {
                Some((it.origin.clone(), script.clone()))
            }
            _ => None,
        });
        Self {
            mode,
            required: required.collect(),
            pace: probed.options.client.pace,
            fixed,
            seed: report.seed,
            indices: (first..end).step_by(stride),
        }
    }

    pub fn add(&mut self, cases: Vec<Assignment>) {
        self.fixed.extend(cases);
    }

    /// Whether the next case depends on feedback.
    pub fn is_generating(&self) -> bool {
        self.fixed.is_empty()
    }

    pub fn next(&mut self) -> Option<Assignment> {
        self.fixed.pop_front().or_else(|| {
            let recipe = Recipe::Drawn { seed: self.seed, index: self.indices.next()? };
            Some(Assignment::from_recipe(Origin::Generated, recipe))
        })
    }

    /// For a server that limited its load at `too_fast`. False if there is no slower pace to try.
    pub fn repeat_more_slowly(&mut self, too_fast: Duration) -> bool {
        if too_fast < self.pace {
            return true;
        }
        let Some(pace) = Client::pace_below(too_fast) else {
            return false;
        };
        self.pace = pace;
        self.fixed.retain(|it| it.origin != Origin::Tour && !it.origin.is_replayed());
        let required = self.required.iter().cloned();
        self.fixed
            .extend(required.map(|(origin, script)| Assignment::of(origin, script).paced(pace)));
        true
    }

    /// Drops the generated cases, which are all that `--time` bounds.
    pub fn end_search(&mut self) {
        self.indices = (0..0).step_by(1);
    }

    pub fn clear(&mut self) {
        self.end_search();
        self.fixed.clear();
        self.required.clear();
    }
}

fn users_scripts(
    inputs: &mut Inputs,
    probed: &Probed,
    report: &mut ReportBuilder<'_>,
) -> Vec<Assignment> {
    let transport = probed.runner.transport();
    let locked_out = probed.obstacle.as_ref().filter(|it| matches!(it, Obstacle::Unauthorized(_)));
    let mut assignments = Vec::new();
    for (path, script) in inputs.scripts.drain(..) {
        if let Some(own) = foreign_transport(&script, transport) {
            let (path, own) = (path.display(), transport_name(own));
            let reason = format!("skipped {path}: it is a script for {own}");
            // One corpus may serve several transports, but `replay` is asked for these very scripts.
            if inputs.mode == Mode::Replay {
                report.mark_incomplete(&reason);
            } else {
                report.note(&reason);
                report.coverage.excuse(OTHER_TRANSPORT, 1);
            }
        } else if let Some(obstacle) = locked_out.filter(|_| !is_about_authorization(&script)) {
            report.mark_incomplete(&obstacle.to_string());
        } else {
            assignments.push(Assignment::of(Origin::File(path), script));
        }
    }
    assignments
}

fn baseline_repros(inputs: &mut Inputs, profile: &Profile) -> impl Iterator<Item = Assignment> {
    let runnable = inputs.baseline_repros.drain(..).filter(|(_, script)| can_run(script, profile));
    runnable.map(|(id, script)| Assignment::of(Origin::Baseline(id), script))
}

/// Whether this run's transport and tool policy let it replay the script unchanged.
pub fn can_run(script: &Script, profile: &Profile) -> bool {
    foreign_transport(script, profile.transport).is_none() && obeys(script, profile)
}

/// Whether the run would have been allowed to generate the script's calls.
pub fn obeys(script: &Script, profile: &Profile) -> bool {
    generate::permitted(script, profile).steps == script.steps
}

fn foreign_transport(script: &Script, transport: Transport) -> Option<Transport> {
    script.header.transport.filter(|own| *own != transport)
}

fn is_about_authorization(script: &Script) -> bool {
    let needs_no_token = |step: &Step| {
        let expected = step.expect.as_ref().and_then(|expect| expect.status);
        step.token != Credential::Configured
            || step.headers.contains_key("authorization")
            || matches!(step.action, Action::Http { url: Some(_), .. })
            || matches!(expected, Some(401 | 403))
    };
    let rule = script.header.rule.as_deref();
    rule.is_some_and(|rule| rule.starts_with("auth.")) || script.steps.iter().all(needs_no_token)
}
