//! The cost of shrinking a long transcript whose crash needs three scattered messages.

use crate::{Measured, Options, bare, runs, table};
use serde_json::{Value, json};

pub fn scattered_crash(options: &Options) -> Measured {
    let server =
        shell_words::join([&runs::binary()?, "specimen", "--fault", "server.crash:three-steps"]);
    let folder = tempfile::tempdir()?;
    let [input, output] =
        ["long.jsonl", "short.jsonl"].map(|name| folder.path().join(name).display().to_string());
    table("Shrinking", &["Messages", "Steps left", "Server starts", "Seconds", "Peak, MiB"]);
    for length in [options.messages, 10 * options.messages] {
        std::fs::write(&input, transcript(length))?;
        let run = runs::command(
            &runs::binary()?,
            &["shrink", &input, "-o", &output, "--stdio", &server],
        )?;
        let steps = run.report.findings.first().ok_or("nothing failed")?.steps;
        let starts = run.report.stats.server_starts;
        println!("| {length} | {steps} | {starts} | {:.1} | {:.0} |", run.seconds, run.peak);
    }
    Ok(())
}

fn transcript(length: usize) -> String {
    let request = |id| {
        let (method, params) = match id {
            _ if id == length / 4 => ("logging/setLevel", json!({"level": "error"})),
            _ if id == length / 2 => {
                ("resources/subscribe", json!({"uri": "specimen://files/readme"}))
            }
            _ if id == 3 * length / 4 => ("prompts/get", json!({"name": "greeting"})),
            _ if id % 3 == 0 => ("ping", json!({})),
            _ if id % 3 == 1 => ("prompts/list", json!({})),
            _ => {
                ("tools/call", json!({"name": "echo", "arguments": {"text": format!("call {id}")}}))
            }
        };
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    };
    let messages = bare::handshake().into_iter().chain((2..length).map(request));
    messages.map(|message: Value| format!("{message}\n")).collect()
}
