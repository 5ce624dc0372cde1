//! A server's answer in a few words that do not vary from run to run.

use mcp_lockstep_core::script::Answer;

pub(super) fn describe(answer: &Answer) -> String {
    let reply = answer.reply.as_ref().map(|reply| match reply.get("error") {
        Some(error) => format!("error {}", error["code"].as_i64().unwrap_or_default()),
        None if reply["result"]["isError"] == true => "a result with isError".to_owned(),
        None => "a result".to_owned(),
    });
    match (answer.status, reply) {
        (None | Some(200), Some(reply)) => reply,
        (Some(status), Some(reply)) => format!("HTTP {status} with {reply}"),
        (Some(status), None) => format!("HTTP {status}"),
        (None, None) => "no reply".to_owned(),
    }
}
