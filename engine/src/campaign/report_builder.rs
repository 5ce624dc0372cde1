//! All that a run has to report, kept up to date as it goes.

use super::coverage::{self, Coverage};
use super::gate::Gate;
use super::inputs::Inputs;
use super::job::{Listener, Mode, RunEvent};
use super::replay_command;
use super::repros::Repros;
use super::tool_rows;
use crate::confirm::{Acquittal, LONG_WORK, SLOW_CALL, STILL_WORKING};
use crate::probe::{self, Probed};
use crate::runner::Runner;
use crate::saved_trace;
use crate::secrets::{SafeTarget, Secrets};
use crate::settings::{Settings, Target};
use crate::triage::{CaseResult, Diagnosis, Dismissal, Origin, Triage};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::finding::{Finding, REPORT_FORMAT, Report, Stats, UncalledTool};
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Step;
use mcp_lockstep_model::facts::MOST_ITEMS;
use mcp_lockstep_model::{DECLINED, Excuse, Facts, Violation, lacks_parameter};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

/// A server can give endless cause for notes, and list endless tools.
const MOST_NOTES: usize = 100;
const MOST_TOOLS_NAMED: usize = 200;

const SIDE_EFFECT: Excuse = Excuse {
    key: "during-an-outage",
    reason: "A fault showed only now and then, while another finding kept making the same server \
             fail. Fix that one first, or use --spawn to give each case a server of its own.",
};

const WORKS_WITHOUT: Excuse = Excuse {
    key: "needed-only-sometimes",
    reason: "A tool failed without an optional parameter, but other calls of it succeeded without.",
};

pub struct ReportBuilder<'a> {
    pub seed: u64,
    pub target: String,
    pub coverage: Coverage,
    pub gate: Gate<'a>,
    settings: &'a Settings,
    secrets: Secrets,
    runner: Runner,
    repros: Repros,
    /// None until a revision has been spoken.
    profile: Option<Profile>,
    /// The target's own. Under `diff` the profile has only what both servers list.
    facts: Arc<Facts>,
    diagnoses: Vec<Diagnosis>,
    tools_not_called: Vec<UncalledTool>,
    notes: BTreeSet<String>,
    /// The ids of the rules that a case could not check, by the reason.
    unverified: BTreeMap<&'static str, BTreeSet<&'static str>>,
    incomplete: Option<String>,
    /// Whether `--setup` has ever met its expectations, or else how it first fell short.
    setup: Option<Result<(), String>>,
}

impl<'a> ReportBuilder<'a> {
    pub fn new(settings: &'a Settings, inputs: &Inputs, runner: &Runner) -> Self {
        let secrets = Secrets::of(settings);
        // Short enough to type, and for every JSON reader to hold exactly.
        let drawn = || RandomState::new().hash_one(()) % 1_000_000_000;
        let is_random = inputs.mode == Mode::Fuzz;
        let targets = [Some(&settings.target), settings.against.as_ref().map(|it| &it.target)];
        let labels = targets.into_iter().flatten().map(|target| SafeTarget::of(target).label());
        Self {
            seed: settings.search.seed.or(is_random.then(drawn)).unwrap_or_default(),
            target: Vec::from_iter(labels).join(", against "),
            coverage: Coverage::new(),
            gate: Gate {
                settings,
                mode: inputs.mode,
                baseline: inputs.baseline.clone(),
                secrets: secrets.clone(),
                claims: Vec::new(),
                replayed: BTreeSet::new(),
            },
            settings,
            secrets,
            runner: runner.clone(),
            repros: Repros::new(settings.out.clone(), &inputs.files),
            profile: None,
            facts: Arc::default(),
            diagnoses: Vec::new(),
            tools_not_called: Vec::new(),
            notes: BTreeSet::new(),
            unverified: BTreeMap::new(),
            incomplete: inputs.redacted.clone(),
            setup: None,
        }
    }

    /// Takes in what the probe learned.
    pub fn learn_from_probe(&mut self, probed: &Probed) {
        self.secrets = std::mem::take(&mut self.secrets).except_listed(&probed.profile.facts);
        self.facts = probed.options.facts.clone();
        self.profile = probed.obstacle.is_none().then(|| probed.profile.clone());
        if self.gate.mode == Mode::Replay {
            return;
        }
        if let Some(obstacle) = &probed.obstacle {
            return self.mark_incomplete(&obstacle.to_string());
        }
        // Every shard probes, though only one counts the probe's cases.
        probed.cases.iter().for_each(|(_, trace)| self.coverage.count_service(&trace.judgement));
        let Settings { allow_tools, deny_tools, .. } = self.settings;
        for (flag, globs) in [("--allow-tool", allow_tools), ("--deny-tool", deny_tools)] {
            for glob in probe::unmatched_globs(&probed.profile.facts, globs) {
                self.note(&format!("{flag} {glob} matches no tool that the server lists"));
            }
        }
        let denied = Vec::from_iter(probed.profile.denied.iter().map(String::as_str));
        if !denied.is_empty() {
            self.note(&format!(
                "--deny-tool kept these tools from being called: {}",
                denied.join(", ")
            ));
        }
        for name in probe::unmatched_values(&probed.profile) {
            self.note(&format!("--value {name} matches no parameter of a tool that may be called"));
        }
        let mut offers = probed.profile.facts.offers.values();
        if offers.any(|it| it.resources.len().max(it.prompts.len()) >= MOST_ITEMS) {
            self.note(&format!(
                "only the first {MOST_ITEMS} listed resources and prompts are read"
            ));
        }
        let mut uncalled = coverage::uncalled_tools(&probed.profile);
        if let more @ 1.. = uncalled.len().saturating_sub(MOST_TOOLS_NAMED) {
            self.note(&format!("{more} more tools were not called; --sandbox allows them"));
            uncalled.truncate(MOST_TOOLS_NAMED);
        }
        let redacted = uncalled.iter().map(|tool| UncalledTool {
            name: self.secrets.redact(&tool.name),
            flag: self.secrets.redact(&tool.flag),
        });
        self.tools_not_called = redacted.collect();
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(note) {
            self.notes.insert(self.secrets.redact(note));
        }
    }

    /// Records why the run proves less than was asked. The first reason stands.
    pub fn mark_incomplete(&mut self, reason: &str) {
        self.incomplete.get_or_insert_with(|| self.secrets.redact(reason));
    }

    pub fn lose_target(&mut self, cause: impl std::fmt::Display) {
        self.mark_incomplete(&format!("the target was lost during the run: {cause}"));
    }

    /// A file that cannot be written costs the run its pass, but not its findings.
    pub fn check_written(&mut self, outcome: Result<(), Failure>) {
        if let Err(failure) = outcome {
            self.mark_incomplete(&failure.to_string());
        }
    }

    /// A rule that has a finding was verified, even if some case could not check it.
    fn notes(&self, findings: &[Finding]) -> Vec<String> {
        let mut notes = self.notes.clone();
        for (reason, rules) in &self.unverified {
            let unbroken = rules.iter().filter(|rule| findings.iter().all(|it| it.rule != **rule));
            let rules = Vec::from_iter(unbroken.copied());
            let verb = if rules.len() == 1 { "is" } else { "are" };
            let note = format!("{} {verb} not verified. {reason}", rules.join(", "));
            notes.extend((!rules.is_empty()).then_some(note));
        }
        notes.into_iter().collect()
    }

    pub fn count(&mut self, case: &CaseResult, triage: &Triage) {
        self.coverage.add(case);
        for skip in &case.trace().judgement.skips {
            self.note(skip);
        }
        for (rule, excuse) in &case.trace().judgement.unverified {
            self.unverified.entry(excuse.reason).or_default().insert(rule);
        }
        let settings = self.settings;
        match (&case.origin, &settings.out) {
            // A repro that was not judged to its end does not show that its bug is fixed.
            (Origin::Baseline(id), _)
                if case.unfinished.is_none()
                    && !case.trace().judgement.excuses.contains_key(&DECLINED) =>
            {
                self.gate.replayed.insert(id.clone());
            }
            (Origin::File(script) | Origin::FileToShrink(script), Some(out))
                if settings.save_traces =>
            {
                let name = Path::new(script.file_name().unwrap_or_default());
                let path = out.join("traces").join(name.with_extension(saved_trace::EXTENSION));
                self.check_written(saved_trace::write(&path, &triage.saved(case.trace())));
                self.note(&format!("saved the trace {}", path.display()));
            }
            (Origin::Tour | Origin::TourAgain, _) if settings.setup.is_some() => {
                self.count_setup(case)
            }
            _ => {}
        }
    }

    /// In a case of the tour, only the steps of `--setup` expect anything.
    fn count_setup(&mut self, case: &CaseResult) {
        if let Some(unmet) = case.trace().unmet.first() {
            self.note("a step of --setup did not meet its expectation in some cases");
            self.setup.get_or_insert_with(|| Err(unmet.shortfall.clone()));
        } else if case.script.steps.iter().any(Step::has_expectation) {
            self.setup = Some(Ok(()));
        }
    }

    /// For a violation that did not stand up to confirmation.
    pub fn acquit(&mut self, violation: Option<&Violation>, acquittal: Acquittal) {
        let excuse = acquittal.excuse();
        self.coverage.excuse(excuse, 1);
        if let Some(call) =
            violation.filter(|_| [SLOW_CALL, LONG_WORK, STILL_WORKING].contains(&excuse))
        {
            let names = Vec::from_iter(call.concerns.iter().map(String::as_str)).join(", ");
            self.note(&format!("{names}: {}", excuse.reason));
        }
        if let (Some(violation), Acquittal::Undecided(_)) = (violation, acquittal) {
            self.coverage.leave_unverified(violation.rule, excuse);
        }
    }

    pub fn dismiss(&mut self, dismissal: Dismissal) {
        match dismissal {
            Dismissal::Excused(excuse) => self.coverage.excuse(excuse, 1),
            Dismissal::AlsoIn { known, name } => {
                let is_it = |it: &&mut Diagnosis| {
                    it.violation.as_ref().is_some_and(|it| it.explains(&known))
                };
                let diagnosis = self.diagnoses.iter_mut().find(is_it);
                diagnosis.into_iter().for_each(|it| _ = it.also_in.insert(name.clone()));
            }
        }
    }

    /// Adds a finding, unless it adds nothing, and puts its repro on disk.
    pub fn record(&mut self, mut new: Diagnosis, listener: Listener<'_>) {
        if let Some(cause) = &new.target_lost {
            self.lose_target(cause);
        }
        if self.diagnoses.iter().any(|old| old.covers(&new)) {
            return;
        }
        let replaced: Vec<_> = self.diagnoses.extract_if(.., |old| new.covers(old)).collect();
        if new.violation.as_ref().is_some_and(|violation| !violation.concerns.is_empty()) {
            new.also_in.extend(replaced.into_iter().flat_map(|old| old.also_in));
        }
        new.finding.repro = self.repros.name(&new);
        let path = self.repros.path(&new.finding.repro);
        new.finding.replay = replay_command::replay_command(self.settings, &path);
        if new.trace.is_some() {
            let evidence = "its whole trace is beside the repro, in a .trace file";
            new.finding.evidence.push(evidence.to_owned());
        }
        self.check_written(self.repros.write(&new));
        new.trace = None;
        let finding = self.gate.finding_for(&new);
        let provisional = !new.minimal;
        self.diagnoses.push(new);
        self.drop_side_effects();
        self.drop_parameters_that_are_optional();
        if self.diagnoses.iter().all(|it| it.finding.id != finding.id) {
            return;
        }
        let so_far = Report {
            passed: false,
            incomplete: Some("the run had not finished when this report was written".to_owned()),
            ..self.build()
        };
        listener(RunEvent::Found { finding: &finding, so_far: &so_far, provisional });
    }

    /// A server that we did not start serves all cases at once. If one of them makes it fail, the
    /// others see faults that come and go.
    fn drop_side_effects(&mut self) {
        let is_steady = |it: &Diagnosis| {
            it.was_repeated() && it.finding.reproduced[0] == it.finding.reproduced[1]
        };
        let is_outage =
            |it: &Diagnosis| it.violation.as_ref().is_some_and(Violation::shows_an_outage);
        let is_shared = matches!(self.settings.target, Target::Http { spawn: None, .. });
        if is_shared && self.diagnoses.iter().any(|it| is_outage(it) && is_steady(it)) {
            let before = self.diagnoses.len();
            self.diagnoses.retain(|it| {
                is_steady(it) || it.violation.as_ref().is_none_or(Violation::is_death)
            });
            self.coverage.excuse(SIDE_EFFECT, (before - self.diagnoses.len()) as u64);
        }
    }

    /// One case can show that a parameter made a difference, but only the whole run whether the tool
    /// can do without it.
    fn drop_parameters_that_are_optional(&mut self) {
        let needless = Vec::from_iter(self.coverage.links.needless());
        let is_refuted =
            |it: &Violation| needless.iter().any(|(tool, name)| lacks_parameter(it, tool, name));
        let refuted =
            self.diagnoses.extract_if(.., |it| it.violation.as_ref().is_some_and(is_refuted));
        self.coverage.excuse(WORKS_WITHOUT, refuted.count() as u64);
    }

    /// Whether the run is sure to end with an exit code other than 0.
    pub fn cannot_pass(&self) -> bool {
        // An update of the baseline will accept the findings that fail the gate now.
        self.incomplete.is_some() || (!self.settings.update_baseline && !self.build().passed)
    }

    pub fn announce(&self, activity: &str, listener: Listener<'_>) {
        listener(RunEvent::Progress {
            stats: &self.stats(),
            findings: self.diagnoses.len(),
            activity,
        });
    }

    /// The final report of a run that got past its probe.
    pub fn close(mut self) -> Report {
        self.drop_parameters_that_are_optional();
        if self.coverage.messages == 0 {
            self.mark_incomplete("nothing was judged");
        }
        if let Some(profile) = self.profile.as_ref().filter(|_| self.gate.mode != Mode::Replay)
            && let Some(cause) = coverage::why_untested(&self.coverage, profile)
        {
            self.mark_incomplete(&cause);
        }
        if let Some(Err(shortfall)) = self.setup.take() {
            self.mark_incomplete(&format!("a step of --setup failed in every case: {shortfall}"));
        }
        let is_complete = self.incomplete.is_none();
        if self.settings.update_baseline {
            let removed = self.gate.update_baseline(&self.diagnoses, is_complete);
            for id in removed.iter().flatten() {
                self.note(&format!("removed {id} from the baseline: it no longer reproduces"));
            }
            self.check_written(removed.map(drop));
        }
        // Replaying one repro of a run says nothing against the others.
        if self.gate.mode != Mode::Replay {
            let current: Vec<_> = self.diagnoses.iter().map(|it| &*it.finding.repro).collect();
            self.repros.set_aside_all_but(&current);
        }
        let stale = self.gate.stale(&self.diagnoses).filter(|_| is_complete);
        Report { stale_baseline: stale.map(|entry| entry.id.clone()).collect(), ..self.build() }
    }

    pub fn build(&self) -> Report {
        let ruled = self.diagnoses.iter().map(|it| self.gate.finding_for(it));
        let mut findings: Vec<_> = ruled.collect();
        findings.sort_by(|a, b| (a.level, &a.id).cmp(&(b.level, &b.id)));
        let profile = self.profile.as_ref();
        let notes = self.notes(&findings);
        let mut report = Report {
            format: REPORT_FORMAT,
            target: self.target.clone(),
            seed: self.seed,
            strict: self.settings.strict,
            shard: self.settings.search.shard,
            passed: false,
            stats: self.stats(),
            rules: self.coverage.outcomes(&findings, profile, self.gate.mode, self.settings),
            findings,
            revisions: profile.map(|it| it.revisions.clone()).unwrap_or_default(),
            transitions: self.coverage.transitions.iter().copied().collect(),
            tools: profile
                .map(|_| tool_rows::rows(&self.facts, &self.coverage.tools, &self.secrets))
                .unwrap_or_default(),
            links: tool_rows::links(&self.coverage.links, &self.secrets),
            tools_not_called: self.tools_not_called.clone(),
            stale_baseline: Vec::new(),
            excuses: self.coverage.excuses(),
            notes,
            incomplete: self.incomplete.clone(),
            next: None,
        };
        report.passed = report.exit_code() == 0;
        report
    }

    fn stats(&self) -> Stats {
        self.coverage.stats(self.runner.server_starts())
    }
}
