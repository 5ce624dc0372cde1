//! The passes that rewrite steps in place.

use super::values::{self, Edit};
use super::{Oracle, OutOfBudget, Shrinker, TrackedStep, canonical};
use crate::script::{Action, Step};
use crate::tools::marker;
use mcp_lockstep_model::Credential;
use serde_json::Value;

impl<O: Oracle> Shrinker<O> {
    pub(super) async fn plain_request(&mut self) -> Result<(), OutOfBudget> {
        let is_open = |step: &TrackedStep| step.request_id().is_some() && !step.is_frozen();
        let Some(at) = self.best.iter().rposition(is_open) else {
            return Ok(());
        };
        let request = &self.best[at];
        let version = request.initialize_version().unwrap_or(self.preferred.as_str());
        let alone = canonical::initialize(request, version);
        let plainest = canonical::simplest_request(request);
        let legacy = !request.is_modern();
        if !(legacy && self.attempt(vec![alone]).await?) {
            self.replace(at, plainest).await?;
        }
        Ok(())
    }

    pub(super) async fn drop_options(&mut self) -> Result<(), OutOfBudget> {
        if !self.rewrite_all(canonical::without_options).await? {
            self.rewrite_all(canonical::without_pipelining).await?;
            self.try_changes(one_option_less, |_, step| step).await?;
        }
        Ok(())
    }

    pub(super) async fn handshake(&mut self) -> Result<(), OutOfBudget> {
        self.rewrite_all(canonical::with_canonical_initialize).await?;
        let preferred = self.preferred;
        let simpler = move |step: &TrackedStep| {
            let Some(version) = step.initialize_version() else {
                return Vec::new();
            };
            let versions = canonical::simplest_versions(version, preferred).into_iter();
            let asking =
                |v: &str| canonical::with_value(step, "/params/protocolVersion", &v.into());
            let canonical = canonical::with_canonical_initialize(step);
            [canonical].into_iter().chain(versions.map(asking)).collect()
        };
        self.try_changes(simpler, |_, step| step).await
    }

    pub(super) async fn renumber(&mut self) -> Result<(), OutOfBudget> {
        if self.attempt(canonical::renumbered(&self.best, |_| true)).await? {
            return Ok(());
        }
        for at in 0..self.best.len() {
            let origin = self.best[at].origin;
            let one = canonical::renumbered(&self.best, |step| step.origin == origin);
            if !self.attempt(one).await? {
                self.share_number(at).await?;
            }
        }
        Ok(())
    }

    /// If the failure needs a repeated id, gives all the requests with that id the number of the first.
    async fn share_number(&mut self, first: usize) -> Result<bool, OutOfBudget> {
        let id = self.best[first].request_id();
        let number = self.best[..=first].iter().filter_map(TrackedStep::request_id);
        let number = Value::from(number.count());
        let shared = |step: &TrackedStep| match step.request_id() {
            own @ Some(_) if own == id => canonical::with_value(step, "/id", &number),
            _ => step.clone(),
        };
        self.attempt(self.best.iter().map(shared).collect()).await
    }

    pub(super) async fn values(&mut self) -> Result<(), OutOfBudget> {
        self.rewrite_all(canonical::with_canonical_invalid_utf8).await?;
        self.shorten_markers().await?;
        let apply = |step: &TrackedStep, edit: Edit| edit.applied_to(step);
        self.try_changes(values::edits, apply).await
    }

    /// Puts `x` in place of each marker that the failure does not need, in all steps at once, and
    /// numbers the others from 1.
    async fn shorten_markers(&mut self) -> Result<(), OutOfBudget> {
        let mut markers = Vec::new();
        for message in self.best.iter().filter_map(|step| step.message()) {
            let new = marker::all_in(&message.to_string()).into_iter();
            markers.extend(Vec::from_iter(new.filter(|it| !markers.contains(it))));
        }
        let mut kept = 0;
        for old in &markers {
            let numbered = marker::numbered(kept + 1);
            if !self.replace_marker(old, "x").await? {
                kept += 1;
                if !markers.contains(&numbered) {
                    self.replace_marker(old, &numbered).await?;
                }
            }
        }
        Ok(())
    }

    async fn replace_marker(&mut self, old: &str, new: &str) -> Result<bool, OutOfBudget> {
        let replaced = |step: &TrackedStep| {
            let text = marker::replace(&step.message()?.to_string(), old, new);
            Some(step.sending(serde_json::from_str(&text).ok().filter(|_| !step.is_frozen())?))
        };
        let steps = self.best.iter().map(|step| replaced(step).unwrap_or_else(|| step.clone()));
        self.attempt(steps.collect()).await
    }

    async fn rewrite_all(
        &mut self,
        rewrite: fn(&TrackedStep) -> TrackedStep,
    ) -> Result<bool, OutOfBudget> {
        self.attempt(self.best.iter().map(rewrite).collect()).await
    }

    async fn replace(&mut self, at: usize, step: TrackedStep) -> Result<bool, OutOfBudget> {
        let mut candidate = self.best.clone();
        candidate[at] = step;
        self.attempt(candidate).await
    }

    /// Tries each change to each step. After a change is accepted the list is computed again,
    /// and the changes that were already rejected are skipped.
    async fn try_changes<Change: Send>(
        &mut self,
        changes: impl Fn(&TrackedStep) -> Vec<Change> + Send,
        apply: impl Fn(&TrackedStep, Change) -> TrackedStep + Send,
    ) -> Result<(), OutOfBudget> {
        for at in 0..self.best.len() {
            let mut tried = 0;
            'relist: while let Some(step) = self.best.get(at).filter(|p| !p.is_frozen()).cloned() {
                for change in changes(&step).into_iter().skip(tried) {
                    let changed = apply(&step, change);
                    if self.replace(at, changed).await? {
                        continue 'relist;
                    }
                    tried += 1;
                }
                break;
            }
        }
        Ok(())
    }
}

fn one_option_less(step: &TrackedStep) -> Vec<TrackedStep> {
    let resets: [fn(&mut Step); 8] = [
        |step| step.wait = true,
        |step| step.frame.crlf = false,
        |step| step.frame.split.clear(),
        |step| step.frame.split.truncate(1),
        |step| step.token = Credential::Configured,
        |step| (step.follow, step.until, step.poll) = (false, false, false),
        |step| step.observe = false,
        |step| {
            if let Action::Raw(bytes) = &step.action
                && let Ok(message) = serde_json::from_slice(bytes)
            {
                step.action = Action::Send(message);
            }
        },
    ];
    let header = |name| step.edited(|step| drop(step.headers.shift_remove(name)));
    let answer = |method| step.edited(|step| drop(step.answers.shift_remove(method)));
    let resets = resets.into_iter().map(|reset| step.edited(reset));
    let constant = |(name, _): (&String, _)| step.edited(|step| step.headers[name] = "x".into());
    let holes = step.headers.iter().filter(|(_, value)| value.is_object());
    let headers = step.headers.keys().map(header).chain(holes.map(constant));
    let answers = step.answers.keys().map(answer);
    resets.chain(headers).chain(answers).collect()
}
