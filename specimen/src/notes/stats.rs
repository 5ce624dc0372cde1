//! The tool that summarises everything.

use super::context::{Answer, Context, now};
use crate::store::Data;
use serde_json::json;

pub fn get(context: &Context, data: &mut Data) -> Answer {
    let mut stats = json!({
        "notebooks": data.notebooks.len(),
        "notes": data.live_notes().count(),
        "comments": data.live_notes().map(|note| note.comments.len()).sum::<usize>(),
        "jobs_waiting": data.jobs.iter().filter(|job| !job.claimed).count(),
        "jobs_claimed": data.jobs.iter().filter(|job| job.claimed).count(),
        "stocked_items": data.stock.keys().collect::<Vec<_>>(),
    });
    if context.style("notes-soft-delete") {
        stats["notes_in_trash"] = json!(data.notes.iter().filter(|note| note.deleted).count());
    }
    if context.style("notes-counters") {
        let calls = &context.store.transient().calls;
        stats["total_calls"] = json!(calls.values().sum::<u64>());
        stats["calls_by_tool"] = json!(calls);
    }
    if context.style("notes-averages") {
        let total: u64 = context.store.transient().calls.values().sum();
        stats["handled"] = json!(total);
        stats["notes_for_each"] = json!(data.notes.len() as f64 / total as f64);
        stats["quota_remaining"] = json!(1_000_000 - total.min(1_000_000));
    }
    if context.style("notes-timestamps") {
        stats["generated_at"] = json!(now());
    }
    Ok(stats)
}
