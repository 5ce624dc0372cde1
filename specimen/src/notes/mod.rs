//! The style `notes`: a small application with state, in place of the specimen's usual tools.

mod catalogue;
mod context;
mod jobs;
mod notebooks;
mod parameters;
mod prose;
mod reply;
mod search;
mod stats;
mod stock;
mod text;

use crate::call::Call;
use crate::store::Store;
use crate::tool_result::failure;
use catalogue::{Effect, TOOLS, Tool};
use context::{Answer, Context, storage_delay};
use serde_json::Value;
use std::sync::Arc;
use tokio::task::JoinHandle;

/// What became of a call.
pub enum Served {
    Now(Value),
    /// The task will reply.
    Later(JoinHandle<()>),
    UnknownTool,
    Crashed,
}

pub fn definitions(call: &Call) -> Vec<Value> {
    TOOLS.iter().map(|tool| tool.definition(call)).collect()
}

pub fn serve(name: &str, call: &Arc<Call>, store: &Arc<Store>) -> Served {
    let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) else {
        return Served::UnknownTool;
    };
    *store.transient().calls.entry(tool.name).or_default() += 1;
    let calls: u64 = store.transient().calls.values().sum();
    if call.config.style("notes-throttled") && calls.is_multiple_of(7) {
        return Served::Now(failure("The server is busy, try again."));
    }
    if let Some(error) = parameters::argument_error(tool.parameters, call) {
        return Served::Now(failure(error));
    }
    let context = Context { call: call.clone(), store: store.clone() };
    let takes_note = tool.parameters.iter().any(|parameter| parameter.name == "note_id");
    if takes_note && call.fault("server.crash:stale-handle") && notebooks::is_stale(&context) {
        return Served::Crashed;
    }
    if tool.effect == Effect::Reads {
        return Served::Now(reply::result(tool, call, run(tool, &context)));
    }
    Served::Later(tokio::spawn(async move {
        let answer = write(tool, &context).await;
        context.call.reply(Ok(reply::result(tool, &context.call, answer)));
    }))
}

/// Writes take time, so those that are sent at once overlap, and the lock makes them take turns.
async fn write(tool: &Tool, context: &Context) -> Answer {
    let forgets_lock = match tool.name {
        "add_stock" => context.fault("tools.concurrent-writes"),
        "claim_job" => context.fault("tools.concurrent-writes:handed-out-twice"),
        _ => false,
    };
    let _lock = if forgets_lock { None } else { Some(context.lock_for_writing().await?) };
    match tool.name {
        "add_stock" => stock::add(context).await,
        "claim_job" => jobs::claim(context).await,
        _ => {
            storage_delay().await;
            search::delay_indexing(context)?;
            run(tool, context)
        }
    }
}

/// Runs a tool that needs the data only once.
fn run(tool: &Tool, context: &Context) -> Answer {
    let handler = match tool.name {
        "create_notebook" => notebooks::create_notebook,
        "list_notebooks" => notebooks::list_notebooks,
        "create_note" => notebooks::create_note,
        "get_note" => notebooks::get_note,
        "list_notes" => notebooks::list_notes,
        "edit_note" => notebooks::edit_note,
        "tag_note" => notebooks::tag_note,
        "delete_note" => notebooks::delete_note,
        "add_comment" => notebooks::add_comment,
        "resolve_comment" => notebooks::resolve_comment,
        "search_notes" => search::search_notes,
        "enqueue_job" => jobs::enqueue,
        "get_stock" => stock::get,
        "get_stats" => stats::get,
        other => unreachable!("the tool {other} has no handler"),
    };
    context.access(|data| handler(context, data))?
}
