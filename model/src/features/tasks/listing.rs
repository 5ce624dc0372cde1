//! The pages of `tasks/list`, which have to hold every task that can be read.

use crate::tracker::{History, Reply};
use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::Exchange;
use crate::wire::names::{self, INVALID_PARAMS};
use fnv::{FnvHashMap, FnvHashSet};
use mcp_lockstep_spec::rules;

frozen_keys! {
    enum Cause {
        Unlisted = "unlisted",
    }
}

#[derive(Default)]
pub struct Listings {
    partial: Option<Partial>,
    /// The tasks that a complete listing lacked, and when it ended. They may have been deleted.
    unlisted: FnvHashMap<String, Exchange>,
}

/// A listing whose pages are being followed.
struct Partial {
    began: Exchange,
    ids: FnvHashSet<String>,
    next_cursor: String,
}

impl Listings {
    pub fn check(&mut self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let call = reply.call;
        if call.method() == "tasks/list" {
            return self.add_page(reply, history, out);
        }
        let unlisted = call.task_id().and_then(|id| self.unlisted.get(id));
        if call.method() == "tasks/get"
            && reply.result.is_some()
            && unlisted.is_some_and(|by| *by < call.exchange)
        {
            let summary = "tasks/get finds a task that is on no page of tasks/list";
            out.broke(&rules::TASKS_LISTED, Breach::new(Cause::Unlisted, summary));
        }
    }

    fn add_page(&mut self, reply: &Reply<'_>, history: &History, out: &mut Verdicts<'_>) {
        let listing = match reply.call.params()["cursor"].as_str() {
            None => Some((reply.call.exchange, FnvHashSet::default())),
            Some(cursor) if names::is_made_up(cursor) => {
                let what = "with a cursor that was never issued";
                return reply.require_error(&rules::TASKS_UNKNOWN, &[INVALID_PARAMS], what, out);
            }
            Some(cursor) => {
                self.partial.take_if(|it| it.next_cursor == cursor).map(|it| (it.began, it.ids))
            }
        };
        let Some(((began, mut ids), page)) = listing.zip(reply.result) else { return };
        ids.extend(
            reply.reported_tasks().iter().filter_map(|it| Some(it["taskId"].as_str()?.to_owned())),
        );
        if let Some(cursor) = page["nextCursor"].as_str() {
            self.partial = Some(Partial { began, ids, next_cursor: cursor.to_owned() });
            return;
        }
        for (id, task) in &reply.channel.tasks {
            if ids.contains(id) {
                out.held(&rules::TASKS_LISTED);
            } else if task.created_by < began && !history.calls[task.creator].is_modern() {
                self.unlisted.entry(id.clone()).or_insert(history.now());
            }
        }
    }
}
