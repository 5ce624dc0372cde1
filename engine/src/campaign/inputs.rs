//! The user's files, all read before any server starts, so that a bad one fails at once.

use super::job::{Job, Mode};
use crate::baseline::Baseline;
use crate::probe::Probed;
use crate::property::Evaluator;
use crate::saved_trace::KnownGood;
use crate::secrets::{Secrets, sends_redacted};
use crate::settings::Settings;
use crate::triage::Triage;
use crate::witness::Witnesses;
use mcp_lockstep_core::corpus::Corpus;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::Script;
use std::path::{Path, PathBuf};

pub struct Inputs {
    pub mode: Mode,
    /// The scripts to replay, or else the corpus's own.
    pub scripts: Vec<(PathBuf, Script)>,
    /// Every script file of the user's, whether or not it is run.
    pub files: Vec<PathBuf>,
    pub corpus: Option<Corpus>,
    pub baseline: Baseline,
    pub baseline_repros: Vec<(String, Script)>,
    /// Why the run cannot pass, if a script sends `[redacted]` in place of a secret.
    pub redacted: Option<String>,
    known_good: KnownGood,
}

impl Inputs {
    pub fn load(settings: &Settings, job: Job) -> Result<Self, Failure> {
        let (mode, replayed) = match job {
            Job::Check => (Mode::Check, None),
            Job::Fuzz => (Mode::Fuzz, None),
            Job::Replay(scripts) => (Mode::Replay, Some(scripts)),
        };
        let folder = settings.corpus.as_deref();
        let mut corpus = folder.map(|folder| open_corpus(folder, mode)).transpose()?;
        if let Some((corpus, base)) = corpus.as_mut().zip(settings.base_corpus.as_deref()) {
            // `fuzz` would create this one too, so to it a missing folder is an empty one.
            let base =
                if mode == Mode::Fuzz { Corpus::open(base) } else { open_corpus(base, mode) };
            corpus.include(base?);
        }
        let own = corpus.as_mut().map(|it| std::mem::take(&mut it.scripts)).unwrap_or_default();
        let scripts = own.iter().chain(replayed.iter().flatten());
        let files = scripts.map(|(path, _)| path).chain(&settings.setup).cloned().collect();
        let baseline = match &settings.baseline {
            Some(path) => Baseline::load(path, settings.update_baseline)?,
            None => Baseline::default(),
        };
        let (secrets, mut scripts) = (Secrets::of(settings), replayed.unwrap_or(own));
        let redacted = scripts.iter().find_map(|(path, it)| sends_redacted(path.display(), it));
        for (path, script) in &mut scripts {
            secrets.fill(path.display(), script)?;
        }
        // A repro that cannot be sent as it was found does not show its bug to be fixed. It is
        // not run, so its entry is never called stale.
        let mut baseline_repros = baseline.repros()?;
        baseline_repros.retain_mut(|(id, repro)| {
            settings.checks(id)
                && sends_redacted(&id, repro).is_none()
                && secrets.fill(id, repro).is_ok()
        });
        Ok(Self {
            mode,
            scripts,
            redacted,
            files,
            corpus,
            baseline_repros,
            baseline,
            known_good: KnownGood::load(folder.into_iter().chain(settings.base_corpus.as_deref()))?,
        })
    }

    /// How each transcript was changed to make a script of it.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.scripts.iter().flat_map(|(path, script)| {
            script.header.notes.iter().map(move |note| format!("{}: {note}", path.display()))
        })
    }

    pub fn triage(&self, settings: &Settings, probed: &Probed) -> Triage {
        Triage {
            evaluator: Evaluator::conformance(&probed.runner, &probed.options),
            against: probed.against.clone(),
            witnesses: Witnesses::new(settings, probed),
            known_good: self.known_good.clone(),
            errata: self.baseline.errata.clone(),
            secrets: Secrets::of(settings).except_listed(&probed.options.facts),
        }
    }
}

fn open_corpus(folder: &Path, mode: Mode) -> Result<Corpus, Failure> {
    match mode {
        Mode::Fuzz => Corpus::create(folder),
        // A misspelt folder would be an empty one that passes.
        Mode::Check if !folder.exists() => {
            Err(Failure::Usage(format!("--corpus: there is no folder {}", folder.display())))
        }
        _ => Corpus::open(folder),
    }
}
