//! The queue of jobs.

use super::context::{Answer, Context, storage_delay};
use crate::store::{Data, Job};
use serde_json::json;

const TRACEBACK: &str = r#"Traceback (most recent call last):
  File "/app/notes/server.py", line 212, in call_tool
    result = await handler(**arguments)
  File "/app/notes/jobs.py", line 31, in claim_job
    job = waiting[0]
IndexError: list index out of range"#;

pub fn enqueue(context: &Context, data: &mut Data) -> Answer {
    let id = context.new_id("job", data);
    data.jobs.push(Job { id: id.clone(), task: context.text("task").into(), claimed: false });
    Ok(json!({"job_id": id}))
}

pub async fn claim(context: &Context) -> Answer {
    let oldest = context.access(|data| data.jobs.iter().find(|job| !job.claimed).cloned())?;
    storage_delay().await;
    let Some(Job { id, task, .. }) = oldest else {
        return match context.fault("tools.exception-leaked") {
            true => Err(TRACEBACK.into()),
            false => Ok(json!({"job": null})),
        };
    };
    context.access(|data| {
        data.jobs.iter_mut().filter(|job| job.id == id).for_each(|job| job.claimed = true);
    })?;
    Ok(json!({"job": {"id": id, "task": task}}))
}
