//! HAR files that are cut off, mixed, or missing parts.

use super::logs::{WHOLE, call, methods};
use super::{initialize, parse, refusal};
use mcp_lockstep_core::script::Step;
use mcp_lockstep_core::transcript::parse_picking;
use serde_json::{Value, json};

/// The URL, the body, the response's status and the request's headers.
type Post<'a> = (&'a str, Value, u16, &'a [(&'a str, &'a str)]);

fn archive(calls: &[Post]) -> String {
    let entry = |(url, body, status, headers): &Post| {
        let headers = headers.iter().map(|(name, value)| json!({"name": name, "value": value}));
        let (headers, body) = (Value::from_iter(headers), json!({"text": body.to_string()}));
        let request = json!({"method": "POST", "url": url, "headers": headers, "postData": body});
        json!({"request": request, "response": {"status": status}})
    };
    json!({"log": {"entries": Value::from_iter(calls.iter().map(entry))}}).to_string()
}

#[test]
fn no_request_in_an_archive_is_lost() {
    let (here, there) = ("http://127.0.0.1:1/mcp", "http://127.0.0.1:2/s/hunter2/mcp");
    let mixed = archive(&[(here, initialize(0), 200, &[]), (there, call(1, "erase"), 200, &[])]);
    let cause = refusal(&mixed);
    assert!(cause.contains("`127.0.0.1:2`") && !cause.contains("hunter2"), "{cause}");
    let picked = parse_picking("input", mixed.as_bytes(), &["127.0.0.1:1".into()]).unwrap();
    assert_eq!(methods(&picked), ["initialize"]);

    let unrepeated = archive(&[(here, initialize(0), 200, &[]), (here, call(1, "a"), 401, &[])]);
    assert_eq!(methods(&parse(unrepeated)), ["initialize", "tools/call"]);
    let relayed = json!({"forward": call(1, "a")});
    let hidden = archive(&[(here, initialize(0), 200, &[]), (there, relayed, 200, &[])]);
    assert!(refusal(hidden).contains("would not be sent"));
    let bodiless = archive(&[(here, initialize(0), 200, &[]), (here, json!(7), 200, &[])]);
    assert!(
        refusal(bodiless.replace(r#""text":"7""#, "")).contains("left out this request's body")
    );
    let on_sse = archive(&[("http://127.0.0.1:1/messages?session=a", call(1, "a"), 202, &[])]);
    assert_eq!(methods(&parse(on_sse)), WHOLE);
}

#[test]
fn an_archive_that_begins_in_a_session_opens_one_and_keeps_a_foreign_origin() {
    let tail = |status, origin| {
        let headers = [("Mcp-Session-Id", "old"), ("Origin", origin)];
        parse(archive(&[("http://127.0.0.1:1/mcp", call(1, "echo"), status, &headers)]))
    };
    let served = tail(200, "http://localhost:6274");
    assert_eq!(methods(&served), WHOLE);
    assert_eq!(served.steps[2], Step::send(call(1, "echo")));
    let refused = tail(404, "http://elsewhere.invalid");
    let kept = json!({"origin": "http://elsewhere.invalid", "mcp-session-id": "old"});
    assert_eq!(Value::from(refused.steps[0].headers.clone()), kept);
}
