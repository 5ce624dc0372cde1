//! The passes that rewrite steps in place.

use super::values::{self, Edit};
use super::{Oracle, Piece, Shrinker, Spent, plain};
use crate::script::{Action, Step};
use mcp_lockstep_model::Credential;
use serde_json::Value;

impl<O: Oracle> Shrinker<O> {
    pub(super) async fn plain_request(&mut self) -> Result<(), Spent> {
        let is_open = |piece: &Piece| piece.request_id().is_some() && !piece.is_frozen();
        let Some(at) = self.best.iter().rposition(is_open) else {
            return Ok(());
        };
        let request = &self.best[at];
        let version = request.greeting().unwrap_or(self.preferred.as_str());
        let alone = plain::greeting(request, version);
        let plainest = plain::plainest_request(request);
        let legacy = !request.is_modern();
        if !(legacy && self.attempt(vec![alone]).await?) {
            self.replace(at, plainest).await?;
        }
        Ok(())
    }

    pub(super) async fn drop_options(&mut self) -> Result<(), Spent> {
        if !self.rewrite_all(plain::without_options).await? {
            self.rewrite_all(plain::unhurried).await?;
            self.vary(one_option_less, |_, piece| piece).await?;
        }
        Ok(())
    }

    pub(super) async fn handshake(&mut self) -> Result<(), Spent> {
        self.rewrite_all(plain::with_canonical_greeting).await?;
        let preferred = self.preferred;
        let simpler = move |piece: &Piece| {
            let Some(version) = piece.greeting() else {
                return Vec::new();
            };
            let versions = plain::simplest_versions(version, preferred).into_iter();
            let asking = |v: &str| plain::with_value(piece, "/params/protocolVersion", &v.into());
            let canonical = plain::with_canonical_greeting(piece);
            [canonical].into_iter().chain(versions.map(asking)).collect()
        };
        self.vary(simpler, |_, piece| piece).await
    }

    pub(super) async fn renumber(&mut self) -> Result<(), Spent> {
        if self.attempt(plain::renumbered(&self.best, |_| true)).await? {
            return Ok(());
        }
        for at in 0..self.best.len() {
            let origin = self.best[at].origin;
            let one = plain::renumbered(&self.best, |piece| piece.origin == origin);
            if !self.attempt(one).await? {
                self.share_number(at).await?;
            }
        }
        Ok(())
    }

    /// Where it matters that requests share an id, they may share the number of the first.
    async fn share_number(&mut self, first: usize) -> Result<bool, Spent> {
        let id = self.best[first].request_id();
        let number = self.best[..=first].iter().filter_map(Piece::request_id);
        let number = Value::from(number.count());
        let shared = |piece: &Piece| match piece.request_id() {
            own @ Some(_) if own == id => plain::with_value(piece, "/id", &number),
            _ => piece.clone(),
        };
        self.attempt(self.best.iter().map(shared).collect()).await
    }

    pub(super) async fn values(&mut self) -> Result<(), Spent> {
        self.rewrite_all(plain::ungarbled).await?;
        let apply = |piece: &Piece, edit: Edit| edit.applied_to(piece);
        self.vary(values::edits, apply).await
    }

    async fn rewrite_all(&mut self, rewrite: fn(&Piece) -> Piece) -> Result<bool, Spent> {
        self.attempt(self.best.iter().map(rewrite).collect()).await
    }

    async fn replace(&mut self, at: usize, piece: Piece) -> Result<bool, Spent> {
        let mut candidate = self.best.clone();
        candidate[at] = piece;
        self.attempt(candidate).await
    }

    /// Tries each change to each step. After one succeeds the list is made afresh, but those
    /// before it are not tried again.
    async fn vary<Change: Send>(
        &mut self,
        changes: impl Fn(&Piece) -> Vec<Change> + Send,
        apply: impl Fn(&Piece, Change) -> Piece + Send,
    ) -> Result<(), Spent> {
        for at in 0..self.best.len() {
            let mut tried = 0;
            'afresh: while let Some(piece) = self.best.get(at).filter(|p| !p.is_frozen()).cloned() {
                for change in changes(&piece).into_iter().skip(tried) {
                    let changed = apply(&piece, change);
                    if self.replace(at, changed).await? {
                        continue 'afresh;
                    }
                    tried += 1;
                }
                break;
            }
        }
        Ok(())
    }
}

fn one_option_less(piece: &Piece) -> Vec<Piece> {
    let resets: [fn(&mut Step); 7] = [
        |step| step.wait = true,
        |step| step.frame.crlf = false,
        |step| step.frame.split.clear(),
        |step| step.frame.split.truncate(1),
        |step| step.token = Credential::Configured,
        |step| (step.follow, step.until) = (false, false),
        |step| {
            if let Action::Raw(bytes) = &step.action
                && let Ok(message) = serde_json::from_slice(bytes)
            {
                step.action = Action::Send(message);
            }
        },
    ];
    let header = |name| piece.edited(|step| drop(step.headers.shift_remove(name)));
    let answer = |method| piece.edited(|step| drop(step.answers.shift_remove(method)));
    let resets = resets.into_iter().map(|reset| piece.edited(reset));
    let headers = piece.headers.keys().map(header);
    let answers = piece.answers.keys().map(answer);
    resets.chain(headers).chain(answers).collect()
}
