use super::{initialize, initialized, lines, parse, refusal, reply, request};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const URL: &str = "http://127.0.0.1:3000/mcp";

fn headers(session: Option<&str>) -> Vec<Value> {
    session.iter().map(|id| json!({"name": "Mcp-Session-Id", "value": id})).collect()
}

fn entry(method: &str, session: Option<&str>, body: &Value, content: Value) -> Value {
    let secret = json!({"name": "Authorization", "value": "Bearer s3cret"});
    let request = json!({"method": method, "url": URL, "headers": ([headers(session), vec![secret]].concat()), "postData": {"text": body.to_string()}});
    json!({"request": request, "response": {"status": 200, "headers": [], "content": content}})
}

fn opening(session: &str) -> Value {
    let mut entry =
        entry("POST", None, &initialize(0), json!({"text": reply(0, json!({})).to_string()}));
    entry["response"]["headers"] = headers(Some(session)).into();
    entry
}

fn archive(entries: &[Value]) -> String {
    format!("{:#}", json!({"log": {"version": "1.2", "entries": entries}}))
}

#[test]
fn an_archive_gives_the_same_script_as_its_messages() {
    let (first, page) = (request(1, "tools/list", json!({})), reply(1, json!({"nextCursor": "c"})));
    let second = request(2, "tools/list", json!({"cursor": "c"}));
    let stream = BASE64_STANDARD.encode(format!("event: message\r\ndata: {page}\r\n"));
    let mut unauthorized = opening("never");
    unauthorized["response"]["status"] = 401.into();
    let script = parse(archive(&[
        json!({"request": {"method": "GET", "url": "http://127.0.0.1:3000/favicon.ico"}}),
        json!({"request": {"method": "POST", "url": "http://127.0.0.1:3000/token", "postData": {"text": "code=1"}}}),
        json!({"request": {"method": "OPTIONS", "url": URL}}),
        unauthorized,
        opening("old"),
        entry("POST", Some("old"), &initialized(), json!({})),
        entry("POST", Some("old"), &first, json!({"text": stream, "encoding": "base64"})),
        entry("POST", Some("old"), &second, json!({})),
    ]));
    assert_eq!(
        script,
        parse(lines(&[initialize(0), reply(0, json!({})), initialized(), first, page, second]))
    );
}

#[test]
fn sessions_are_named_and_only_a_made_up_id_is_kept() {
    let ping = request(1, "ping", json!({}));
    let script = parse(archive(&[
        opening("a"),
        opening("b"),
        entry("GET", Some("a"), &Value::Null, json!({})),
        entry("DELETE", Some("b"), &Value::Null, json!({})),
        entry("POST", Some("made-up"), &ping, json!({})),
        entry("POST", None, &ping, json!({})),
    ]));
    let expected = [
        json!({"send": initialize(0), "session": "session-2"}),
        json!({"http": "GET"}),
        json!({"http": "DELETE", "session": "session-2"}),
        json!({"send": ping, "session": "session-2", "headers": {"mcp-session-id": "made-up"}}),
        json!({"send": ping, "session": "session-2", "headers": {"mcp-session-id": null}}),
    ];
    assert_eq!(script.steps[1..], parse(lines(&expected)).steps);
}

#[test]
fn requests_that_overlap_in_time_are_pipelined() {
    let call = |id, second, milliseconds: u64| {
        let mut entry = entry("POST", None, &request(id, "ping", json!({})), json!({}));
        entry["startedDateTime"] = format!("2026-01-01T10:00:0{second}.000+01:00").into();
        entry["time"] = milliseconds.into();
        entry
    };
    let script = parse(archive(&[call(2, 2, 5), call(1, 1, 9000), call(3, 3, 5)]));
    let waits: Vec<_> = script.steps.iter().map(|step| step.wait).collect();
    assert_eq!(waits, [false, true, true]);
}

#[test]
fn a_damaged_entry_is_refused_with_its_line() {
    let text = archive(&[json!({"response": {}})]);
    assert_eq!(refusal(text), "input:5: not a HAR entry: missing field `request`");
}

#[test]
fn a_request_whose_body_was_left_out_is_refused() {
    let bodiless = json!({"request": {"method": "POST", "url": URL, "bodySize": 99}});
    assert!(refusal(archive(&[opening("a"), bodiless])).contains("left out this request's body"));
}
