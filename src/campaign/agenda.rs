//! Which cases a run has, and in what order: probe, baseline, corpus, tour, kept, generated.

use super::Mode;
use super::feedback::Feedback;
use super::inputs::Inputs;
use super::ledger::Ledger;
use crate::corpus::Sequence;
use crate::failure::Failure;
use crate::generate;
use crate::probe::{Obstacle, Probed};
use crate::profile::Profile;
use crate::script::{Action, Script, Step};
use crate::settings::Settings;
use crate::trace::Trace;
use mcp_lockstep_model::Credential;
use mcp_lockstep_spec::Transport;
use std::collections::VecDeque;
use std::iter::StepBy;
use std::ops::Range;
use std::path::PathBuf;

/// One generated case in this many is a variation on a kept sequence.
const MUTATION_PERIOD: u64 = 5;

/// Why a case is run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Probe,
    /// The repro of the baseline entry with this id.
    Baseline(String),
    File(PathBuf),
    Tour,
    Kept,
    Generated,
}

pub struct Assignment {
    pub origin: Origin,
    pub recipe: Recipe,
    /// What the probe saw, which saves running its case again.
    pub trace: Option<Trace>,
}

/// Workers make their own scripts, so that generation runs in parallel.
pub enum Recipe {
    Ready(Script),
    Kept(Sequence),
    Drawn { seed: u64, index: u64, parent: Option<Sequence> },
}

pub struct Agenda {
    pub mode: Mode,
    fixed: VecDeque<Assignment>,
    seed: u64,
    /// The indices of the generated cases that are left to this shard.
    indices: StepBy<Range<u64>>,
}

impl Assignment {
    pub fn of(origin: Origin, script: Script) -> Self {
        Self { origin, recipe: Recipe::Ready(script), trace: None }
    }
}

impl Recipe {
    pub fn script(self, profile: &Profile) -> Result<Script, Failure> {
        Ok(match self {
            Self::Ready(script) => script,
            Self::Kept(sequence) => generate::permitted(&sequence.script()?, profile),
            Self::Drawn { seed, index, parent } => match parent {
                Some(parent) => generate::mutation(seed, index, &parent.script()?, profile),
                None => generate::case(seed, index, profile),
            },
        })
    }
}

impl Agenda {
    /// Takes the scripts out of `inputs` and `probed`. What it leaves out is noted in the ledger.
    pub fn new(
        settings: &Settings,
        inputs: &mut Inputs,
        probed: &mut Probed,
        ledger: &mut Ledger<'_>,
    ) -> Self {
        let (mode, profile) = (inputs.mode, &probed.profile);
        let explores = mode != Mode::Replay && probed.obstacle.is_none();
        let mut shared = Vec::new();
        if mode != Mode::Replay {
            shared.extend(probed.cases.drain(..).map(|(script, trace)| Assignment {
                trace: Some(trace),
                ..Assignment::of(Origin::Probe, script)
            }));
        }
        probed.cases.clear();
        shared.extend(users_scripts(inputs, probed, ledger));
        let mut fixed = VecDeque::new();
        if explores {
            let tour = generate::tour(profile).into_iter();
            shared.extend(tour.map(|script| Assignment::of(Origin::Tour, script)));
            let kept = inputs.corpus.iter().flat_map(|corpus| corpus.sequences());
            shared.extend(kept.map(|sequence| Assignment {
                origin: Origin::Kept,
                recipe: Recipe::Kept(sequence.clone()),
                trace: None,
            }));
            // Every shard runs these, since each has to tell which entries are stale.
            fixed.extend(baseline_repros(inputs, profile));
        }
        let (number, shards) = settings.search.shard.unwrap_or((1, 1));
        let (first, stride) = (number.saturating_sub(1), shards.max(1) as usize);
        fixed.extend(shared.into_iter().skip(first as usize).step_by(stride));
        let end = match mode {
            Mode::Fuzz if explores => settings.search.cases.unwrap_or(u64::MAX),
            _ => 0,
        };
        Self { mode, fixed, seed: ledger.seed, indices: (first..end).step_by(stride) }
    }

    /// Whether the next case depends on feedback.
    pub fn is_generating(&self) -> bool {
        self.fixed.is_empty()
    }

    pub fn next(&mut self, feedback: &Feedback) -> Option<Assignment> {
        self.fixed.pop_front().or_else(|| {
            let (seed, index) = (self.seed, self.indices.next()?);
            // Scrambled, so that no number of shards gives one of them all the mutations.
            let draw = (index ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            let parent = draw
                .is_multiple_of(MUTATION_PERIOD)
                .then(|| feedback.parent(draw / MUTATION_PERIOD));
            Some(Assignment {
                origin: Origin::Generated,
                recipe: Recipe::Drawn { seed, index, parent: parent.flatten() },
                trace: None,
            })
        })
    }

    /// Drops all that `--time` bounds, and tells whether any of the tour was among it.
    pub fn end_search(&mut self) -> bool {
        let tour_left = self.fixed.iter().any(|it| it.origin == Origin::Tour);
        self.fixed.retain(|it| !it.origin.is_search());
        self.indices = (0..0).step_by(1);
        tour_left
    }

    pub fn clear(&mut self) {
        self.end_search();
        self.fixed.clear();
    }
}

impl Origin {
    /// The user's own scripts are run however short the time.
    pub fn is_search(&self) -> bool {
        matches!(self, Self::Tour | Self::Kept | Self::Generated)
    }
}

fn users_scripts(inputs: &mut Inputs, probed: &Probed, ledger: &mut Ledger<'_>) -> Vec<Assignment> {
    let transport = probed.profile.transport;
    let locked_out = probed.obstacle.as_ref().filter(|it| matches!(it, Obstacle::Unauthorized(_)));
    let mut assignments = Vec::new();
    for (path, script) in inputs.scripts.drain(..) {
        if let Some(own) = foreign_transport(&script, transport) {
            let (path, own) = (path.display(), transport_name(own));
            ledger.note(&format!("skipped {path}: it is a script for {own}"));
        } else if let Some(obstacle) = locked_out.filter(|_| !is_about_authorization(&script)) {
            ledger.fall_short(&obstacle.to_string());
        } else {
            assignments.push(Assignment::of(Origin::File(path), script));
        }
    }
    assignments
}

/// Those that this run's transport and tool policy let it replay unchanged.
fn baseline_repros(inputs: &mut Inputs, profile: &Profile) -> impl Iterator<Item = Assignment> {
    let runnable = inputs.baseline_repros.drain(..).filter(|(_, script)| {
        foreign_transport(script, profile.transport).is_none() && obeys(script, profile)
    });
    runnable.map(|(id, script)| Assignment::of(Origin::Baseline(id), script))
}

/// Whether the run would have been allowed to generate the script's calls.
pub fn obeys(script: &Script, profile: &Profile) -> bool {
    generate::permitted(script, profile).steps == script.steps
}

fn foreign_transport(script: &Script, transport: Transport) -> Option<Transport> {
    script.header.transport.filter(|own| *own != transport)
}

pub fn transport_name(transport: Transport) -> &'static str {
    match transport {
        Transport::Stdio => "stdio",
        Transport::Http => "Streamable HTTP",
        Transport::Sse => "HTTP+SSE",
    }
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
