//! Recognises a server's SDK by the errors that the SDK writes itself, before the author's code runs.

use crate::runner::{RunOptions, Runner};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::report::text::clip;
use mcp_lockstep_core::script::{Script, Step};
use mcp_lockstep_spec::Revision;
use mcp_lockstep_spec::sdk::{Fingerprint, Recording};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Enough of an error to tell the SDKs apart, and too little for the details that vary by release.
const OPENING_CHARS: usize = 40;
const UNKNOWN_METHOD: &str = "unknown method";
/// Begins the name of each request that an SDK refuses without asking the author's handler.
const MALFORMED: &str = "malformed";

/// None of these calls a tool, or names a prompt or a resource that exists.
fn questions() -> [(&'static str, &'static str, Value); 7] {
    [
        (UNKNOWN_METHOD, "lockstep/unknown", json!({})),
        ("malformed tools/list", "tools/list", json!({"cursor": 7})),
        ("malformed prompts/get", "prompts/get", json!({})),
        ("malformed resources/read", "resources/read", json!({})),
        ("malformed tools/call", "tools/call", json!({})),
        // These tell a framework from the SDK below it.
        ("missing prompt", "prompts/get", json!({"name": "lockstep-missing"})),
        ("missing resource", "resources/read", json!({"uri": "lockstep-missing://a"})),
    ]
}

/// Asks in one case of its own, which is not judged.
pub(super) async fn take(runner: &Runner, options: &RunOptions) -> Result<Fingerprint, Failure> {
    let served = options.facts.offers.keys().copied().rfind(|it| !it.is_modern());
    let client = json!({
        "protocolVersion": served.unwrap_or(Revision::LATEST_LEGACY),
        "capabilities": {},
        "clientInfo": {"name": "c", "version": "1"},
    });
    let request = |id: usize, method: &str, params: &Value| {
        Step::send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    };
    let mut steps = vec![
        request(1, "initialize", &client),
        Step::send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})),
    ];
    let asked = questions().map(|(name, method, params)| {
        steps.push(request(steps.len(), method, &params));
        (name, steps.len() - 1)
    });
    let trace = runner.run(&Script::of(steps), options).await?;
    let answered = asked.into_iter().filter_map(|(name, step)| {
        let answer = trace.answer(step);
        let error = answer.reply.as_ref().and_then(|reply| reply.get("error"));
        let refusal = answer.status.filter(|status| *status >= 400).map(|it| format!("HTTP {it}"));
        Some((name.to_owned(), error.map(describe).or(refusal)?))
    });
    Ok(answered.collect())
}

fn describe(error: &Value) -> String {
    let first_line = error["message"].as_str().and_then(|text| text.lines().next());
    let data = if error.get("data").is_some() { " (with data)" } else { "" };
    format!("{} {}{data}", error["code"], clip(first_line.unwrap_or_default(), OPENING_CHARS))
}

/// The SDK that answers most alike. Many servers word an unknown method as some SDK does, so that
/// is needed but not enough: the refusal of a malformed request has to be the same too.
pub(super) fn recognise<'a>(
    recordings: &'a [Recording],
    seen: &Fingerprint,
) -> Option<&'a Recording> {
    let likeness = |recorded: &Fingerprint| {
        let same = seen.iter().filter(|(name, answer)| recorded.get(*name) == Some(answer));
        let same = Vec::from_iter(same);
        let is_telling = |(name, answer): &(&String, &String)| {
            name.starts_with(MALFORMED) && !answer.starts_with("HTTP")
        };
        let has_unknown_method = same.iter().any(|(name, _)| *name == UNKNOWN_METHOD);
        // A long answer is less likely to be the same by chance, and a repeated one adds nothing.
        let distinct = BTreeSet::from_iter(same.iter().map(|(_, answer)| answer.as_str()));
        let length: usize = distinct.into_iter().map(str::len).sum();
        (has_unknown_method && same.iter().any(is_telling)).then_some(length)
    };
    let ranked = recordings.iter().filter_map(|recording| {
        Some((recording.fingerprints.values().filter_map(likeness).max()?, recording))
    });
    // Of equals, the first is the one that the others are built on.
    ranked.rev().max_by_key(|(likeness, _)| *likeness).map(|(_, recording)| recording)
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcp_lockstep_spec::sdk::recordings;

    fn recognised(seen: &Fingerprint) -> Option<&'static str> {
        recognise(recordings(), seen).map(|recording| &*recording.sdk)
    }

    #[test]
    fn each_sdk_is_told_from_the_others_on_each_transport() {
        for recording in recordings() {
            assert_eq!(recording.fingerprints.len(), 2, "{}", recording.sdk);
            for fingerprint in recording.fingerprints.values() {
                assert_eq!(recognised(fingerprint), Some(&*recording.sdk));
            }
        }
    }

    #[test]
    fn the_standard_wording_of_json_rpc_is_no_sdk() {
        let answer = |name: &str| match name {
            UNKNOWN_METHOD => "-32601 Method not found",
            _ => "-32602 Invalid params",
        };
        let plain = questions().map(|(name, ..)| (name.to_owned(), answer(name).to_owned()));
        assert_eq!(recognised(&plain.into()), None);
        let absent = questions().map(|(name, ..)| (name.to_owned(), answer(UNKNOWN_METHOD).into()));
        assert_eq!(recognised(&absent.into()), None);
    }
}
