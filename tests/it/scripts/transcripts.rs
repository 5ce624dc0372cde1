use super::{initialize, initialized, lines, notification, parse, refusal, reply, request};
use mcp_lockstep_core::script::{Action, Script, Step};
use serde_json::{Value, json};

/// Each message, and whether the client sent it.
fn conversation() -> Vec<(bool, Value)> {
    vec![
        (true, initialize(0)),
        (false, reply(0, json!({"protocolVersion": "2025-11-25"}))),
        (true, initialized()),
        (false, notification("tools/list_changed", json!({}))),
        (
            true,
            request(1, "tools/call", json!({"name": "a", "arguments": {"text": "x -> {\"y\"}"}})),
        ),
        (false, notification("progress", json!({"progressToken": 1, "progress": 1}))),
        (false, request(0, "ping", json!({}))),
        (true, reply(0, json!({}))),
        (false, reply(1, json!({"content": []}))),
        (true, request(2, "ping", json!({}))),
        (false, reply(2, json!({}))),
    ]
}

fn clean() -> Script {
    let calls = conversation()
        .into_iter()
        .filter(|(by_client, message)| *by_client && message["method"].is_string());
    Script::of(calls.map(|(_, message)| Step::send(message)).collect())
}

fn written(line: impl Fn(bool, &Value) -> String) -> String {
    conversation().iter().map(|(by_client, message)| line(*by_client, message) + "\n").collect()
}

fn logged(client: &str, server: &str, suffix: &str) -> String {
    written(|by_client, message| {
        format!("{}{message}{suffix}", if by_client { client } else { server })
    })
}

fn wrapped(key: &str, client: &str, server: &str, payload: fn(&Value) -> Value) -> String {
    written(|by_client, message| {
        json!({"time": 1, key: if by_client { client } else { server }, "message": payload(message)}).to_string()
    })
}

fn claude_log() -> String {
    let prefix = "2025-07-12T05:51:44.601Z [my-server] [info] ";
    let messages = logged(
        &format!("{prefix}Message from client: "),
        &format!("{prefix}Message from server: "),
        " { metadata: undefined }",
    );
    format!(
        "{prefix}Initializing server... {{ metadata: undefined }}\nreceived {}\n{messages}{prefix}Client transport closed\n",
        initialize(0)
    )
}

fn forms() -> Vec<String> {
    let all: Value = conversation().into_iter().map(|(_, message)| message).collect();
    let noise = "2026-07-24 02:03:14.031 [info] Connection state: Starting\n";
    vec![
        lines(clean().steps.iter().filter_map(Step::message)),
        written(|_, message| message.to_string()),
        written(|_, message| format!("\n  {message}\n")),
        written(|_, message| format!("{message:#}")),
        all.to_string(),
        format!("```json\n{all}\n```\n"),
        format!("{all:#}"),
        format!("{:#}", json!({"messages": all})),
        claude_log(),
        noise.to_owned()
            + &logged(
                "02:03:14.089 [debug] [editor -> server] ",
                "02:03:14.151 [debug] [server -> editor] ",
                "",
            ),
        logged("[12:00:01] --> ", "[12:00:01] <-- ", ""),
        logged("1700000000 span{id=1} received: ", "1700000000 span{id=1} sending: ", ""),
        logged("[2026-01-01 12:00] [my-server] ", "[2026-01-01 12:00] [my-server] ", ""),
        written(|_, message| format!("12:00:01 message {message:#}")),
        logged("\x1b[32mclient\x1b[0m -> server ", "\x1b[34mserver\x1b[0m -> client ", "\x1b[0m"),
        format!("It goes like this:\n\n```\n{}```\n", written(|_, message| message.to_string())),
        wrapped("direction", "client_to_server", "server_to_client", Value::clone),
        wrapped("dir", "in", "out", Value::clone),
        wrapped("from", "client", "server", |message| message.to_string().into())
            + r#"{"time": 2, "message": "closed"}"#,
    ]
}

#[test]
fn every_form_in_every_encoding_gives_the_clean_script() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    for form in forms() {
        let windows = format!("\u{feff}{}", form.replace('\n', "\r\n"));
        for bytes in [
            form.clone().into_bytes(),
            form.replace('\n', "\r").into_bytes(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            windows.into_bytes(),
        ] {
            assert_eq!(parse(bytes), clean(), "{form}");
        }
    }
}

#[test]
fn an_array_among_other_lines_is_a_batch() {
    let batch = json!([request(1, "ping", json!({})), request(2, "ping", json!({}))]);
    let script = parse(lines([&initialize(0), &batch]));
    assert_eq!(script.steps[1], Step::send(batch));
}

#[test]
fn issued_cursors_and_states_become_holes() {
    let script = parse(lines(&[
        initialize(0),
        reply(0, json!({})),
        request(1, "tools/list", json!({})),
        reply(1, json!({"nextCursor": "c"})),
        request(2, "tools/list", json!({"cursor": "c"})),
        reply(2, json!({"requestState": "s"})),
        request(3, "tools/list", json!({"cursor": "made up", "requestState": "s"})),
    ]));
    assert_eq!(
        script.steps[2].message().unwrap()["params"]["cursor"],
        json!({"$from": "step-2", "pointer": "/result/nextCursor"})
    );
    assert_eq!(script.steps[3].message().unwrap()["params"]["cursor"], "made up");
    assert_eq!(script.steps[3].needs(), ["step-3"]);
    assert_eq!(parse(script.to_jsonl()), script);
}

#[test]
fn without_replies_a_cursor_is_bound_to_the_last_list_unless_there_is_a_header() {
    let text = lines(&[
        request(1, "tools/list", json!({})),
        request(2, "prompts/list", json!({})),
        request(3, "tools/list", json!({"cursor": "c"})),
    ]);
    let cursor = |text: &str| parse(text).steps[2].message().unwrap()["params"]["cursor"].clone();
    assert_eq!(
        cursor(&text),
        json!({"$from": "step-1", "pointer": "/result/nextCursor", "else": "c"})
    );
    assert_eq!(cursor(&format!("{{\"lockstep\":1}}\n{text}")), "c");
}

#[test]
fn pipelining_is_kept() {
    let call = |id| request(id, "tools/call", json!({"name": "wait"}));
    let cancel = notification("cancelled", json!({"requestId": 3}));
    let script = parse(lines(&[
        call(1),
        call(2),
        reply(2, json!({})),
        reply(1, json!({})),
        call(3),
        cancel.clone(),
    ]));
    let waits: Vec<_> = script.steps.iter().map(|step| step.wait).collect();
    // The first two are the handshake that is added.
    assert_eq!(waits, [true, true, false, true, true, false, true]);
    assert_eq!(script.steps[4].action, Action::Await("step-1".into()));

    let waits: Vec<_> =
        parse(lines(&[call(2), call(3), cancel])).steps.iter().map(|step| step.wait).collect();
    assert_eq!(waits, [true, false, true]);
}

#[test]
fn the_clients_answers_become_the_steps_answers() {
    let (call, roots) =
        (request(1, "tools/call", json!({})), json!({"roots": [{"uri": "file:///a"}]}));
    let whole = [
        call.clone(),
        request(1, "roots/list", json!({})),
        reply(1, roots.clone()),
        reply(1, json!({})),
    ];
    let script = parse(lines(&whole));
    assert_eq!((script.steps.len(), &script.steps[2].answers["roots/list"]), (3, &roots));
    let added = script.steps[0].message().unwrap();
    assert_eq!(added["params"]["capabilities"], json!({"roots": {}}));
    assert_eq!(parse(lines(&[call, reply(1, roots)])).steps, script.steps[2..]);
}

#[test]
fn a_log_may_cut_the_servers_messages_short_but_not_the_clients() {
    let log = claude_log();
    assert_eq!(parse(log.replace(r#""content":[]"#, r#""cont[90 chars truncated]"#)), clean());
    for cut in [r#""name":"a[90 chars truncated]""#, r#""name"#] {
        assert!(refusal(log.replace(r#""name":"a""#, cut)).starts_with("input:7: "));
    }
}

#[test]
fn no_message_in_a_log_is_lost_to_its_layout() {
    let [first, second] = [1, 2].map(|id| request(id, "ping", json!({})));
    let both = Script::of(vec![Step::send(first.clone()), Step::send(second.clone())]);
    assert_eq!(parse(format!("12:00 client: {first}{second}\n")), both);
    let announced = |message| format!("12:00 Message from client:\n{message:#}\n");
    assert_eq!(parse(announced(&first) + &announced(&second)), both);
    let cut = format!("12:00 mcp {first}\n12:00 mcp {{\"jsonrpc\": \"2.0\", \"id\":");
    assert!(refusal(cut).starts_with("input:2: "));
}

#[test]
fn the_runs_in_a_log_share_one_handshake_and_one_server() {
    let twice = parse(claude_log().repeat(2));
    assert_eq!(twice.steps, [&clean().steps[..], &clean().steps[2..]].concat());
    assert!(
        refusal(claude_log() + &claude_log().replace("my-server", "other"))
            .contains("mixes the servers")
    );
}

#[test]
fn an_empty_or_unreadable_file_is_refused() {
    for empty in ["", "\n\n", "\u{feff}", "[]", "{\"lockstep\": 1}"] {
        assert_eq!(refusal(empty), "input:1: the file holds no client messages");
    }
    // Windows-1252, and UTF-16 without its mark, as PowerShell appends it to a file in UTF-8.
    for bytes in [&b"{}\n\"caf\xe9\"\n"[..], b"{}\n{\0}\0"] {
        assert!(refusal(bytes).starts_with("input:2: this is not text in UTF-8"));
    }
    assert!(refusal("[\n  {\"method\": \"a\"},\n  {\"method\" 1}\n]").starts_with("input:3: "));
    assert!(refusal("12:00 [info] Handling CallTool action\n").contains("neither JSON nor a log"));
}

#[test]
fn a_long_transcript_is_read_whole() {
    let page = |id: i64| {
        [
            request(id, "tools/list", json!({"cursor": format!("c{id}")})),
            reply(id, json!({"nextCursor": format!("c{}", id + 1)})),
        ]
    };
    let script = parse(lines((1..=10_000).flat_map(page)));
    assert_eq!(script.steps.len(), 2 + 10_000);
    assert_eq!(script.steps[2 + 9_999].needs(), ["step-9999"]);
}

#[test]
fn a_wrapped_line_from_the_client_need_not_be_json() {
    let wrapped = |line: String| json!({"from": "client", "line": line});
    let script = parse(lines(&[wrapped(initialize(0).to_string()), wrapped("oops".into())]));
    assert_eq!(script.steps[1].action, Action::Raw(b"oops".into()));
}
