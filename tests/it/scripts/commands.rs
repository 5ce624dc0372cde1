//! Shell commands from a bug report, in the quoting of each shell.

use super::{initialize, initialized, lines, parse, refusal, reply, request};
use crate::support::{HttpSpecimen, Sandbox};
use mcp_lockstep_core::script::{Action, Step};
use mcp_lockstep_core::transcript::parse_picking;
use serde_json::{Value, json};

const URL: &str = "http://localhost:3000/mcp";

/// Its text has every character that some shell treats specially.
fn call() -> Value {
    let text = "it's \"50%\" of $HOME\\ & `more` | ^(tea) 🍵!\n";
    request(1, "tools/call", json!({"name": "echo", "arguments": {"text": text}}))
}

fn messages() -> [Value; 3] {
    [initialize(0), initialized(), call()]
}

fn escaped(text: &str, special: &str, escape: char) -> String {
    let with_escape = |c| [special.contains(c).then_some(escape), Some(c)];
    text.chars().flat_map(with_escape).flatten().collect()
}

fn single(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn double(text: &str) -> String {
    format!("\"{}\"", escaped(text, "\"\\$`", '\\'))
}

fn dollar(text: &str) -> String {
    format!("$'{}'", escaped(text, "'\\", '\\').replace('!', r"\u0021").replace('é', r"\xc3\xa9"))
}

fn powershell_single(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn powershell_double(text: &str) -> String {
    format!("\"{}\"", escaped(text, "\"$`", '`'))
}

/// As a browser's "Copy as cURL (cmd)" writes it.
fn cmd(text: &str) -> String {
    let argument = text.replace(r#"\""#, r#"\\""#).replace('"', r#"\""#);
    escaped(&format!("\"{argument}\""), "\"\\{}^&|()%", '^')
}

#[test]
fn curl_commands_give_the_clean_script_in_every_quoting() {
    let forms: [fn(&str) -> String; 11] = [
        |body| format!("curl {URL} -d {}", single(body)),
        |body| format!("$ curl -sS -X POST {URL} \\\r\n>  --data-raw {}  # next", double(body)),
        |body| format!("me@box:~/app$ curl '{URL}' --data-binary {} | jq .", dollar(body)),
        |body| format!("ID=$(curl -sid{} -XPOST {URL} 2>&1 | grep -i session)", single(body)),
        |body| format!("echo {} | curl --url {URL} --json @-", single(body)),
        |body| format!("curl {URL} -d @- <<'EOF'\n{body}\nEOF"),
        |body| format!("PS C:\\app> curl.exe {URL} `\n  -d {}", powershell_single(body)),
        |body| format!("curl.exe {URL} -d {}", powershell_double(body)),
        |body| format!("curl ^\"{URL}^\" ^\r\n  --data-raw {}", cmd(body)),
        |body| format!("C:\\app>curl {URL} -d {}", cmd(body)),
        |body| format!("curl {URL}/health\ncurl \"{URL}\" -d {}\n", single(body)),
    ];
    for form in forms {
        let text = lines(messages().map(|message| form(&message.to_string())));
        assert_eq!(parse(&text), parse(lines(messages())), "{text}");
    }
    let ping = request(1, "ping", json!({})).to_string();
    for body in
        [format!("\"{}\"", ping.replace('"', "\"\"")), format!("'{}'", ping.replace('"', "\\\""))]
    {
        assert_eq!(parse(format!("curl {URL} -d {body}")), parse(&ping), "{body}");
    }
}

#[test]
fn piped_text_gives_the_clean_script() {
    let texts = messages().map(|message| message.to_string());
    let quoted = |quote: fn(&str) -> String| texts.clone().map(|text| quote(&text));
    let ([first, second, third], all) = (quoted(single), lines(&texts));
    let as_format = escaped(&all, "\\", '\\').replace('\n', r"\n");
    for text in [
        format!("printf '%s\\n' {first} {second} {third} | node server.js"),
        format!("$ printf \"%s\\n\" \\\n  {} |\n  node server.js", quoted(double).join(" \\\n  ")),
        format!("printf {} | tee in.log | npx -y server", single(&as_format.replace('%', "%%"))),
        format!("echo -ne {} | python server.py 2>/dev/null", single(&as_format)),
        format!("(echo {first}; sleep 1; echo {second}; echo {third}) | node server.js"),
        format!("{{ echo {first}\n  echo {second}\n  echo {third}; }} | node server.js"),
        format!("cat <<'EOF' | node server.js\n{all}EOF\n"),
        format!("$ node server.js <<END\n{}END\n", escaped(&all, "\\$`", '\\')),
        format!("node server.js <<< {}", single(&all)),
    ] {
        let output = lines([reply(0, json!({})), reply(1, json!({}))]);
        assert_eq!(parse(format!("{text}\n{output}")), parse(&all), "{text}");
    }
}

#[test]
fn what_is_sent_to_the_server_need_not_be_a_message() {
    let opening = single(&initialize(0).to_string());
    for text in [
        format!("echo 'starting'\nprintf '%s\\n' {opening} oops | node server.js"),
        format!("curl {URL} -d {opening}\ncurl {URL} -d oops\ncurl {URL}/token -d code=$CODE"),
    ] {
        let sent = [Step::send(initialize(0)), Step::new(Action::Raw(b"oops".into()))];
        assert_eq!(parse(&text).steps, sent, "{text}");
    }
}

#[test]
fn a_command_whose_message_cannot_be_known_is_refused_with_its_line() {
    let opening = format!("curl {URL} -d {}\n", single(&initialize(0).to_string()));
    let ping = request(1, "ping", json!({})).to_string();
    for (command, cause) in [
        (format!("curl {URL} -d @call.json"), "from a file or a variable"),
        (format!("curl {URL} -d \"$BODY\""), "from a file or a variable"),
        (
            format!("curl {URL} -d {}", double(&ping).replace('1', "$N")),
            "from a file or a variable",
        ),
        (format!("curl {URL} -d \"{ping}\""), "correct its quoting"),
        (format!("curl {URL} -X PUT -d '{ping}'"), "only a POST"),
        (format!("curl {URL} --data-urlencode '{ping}'"), "cannot be told from the rest"),
        (format!("curl {URL} -d {}", double(&ping).trim_end_matches('"')), "looks like a `ping`"),
        (format!("wget --header='Origin: http://a.invalid' --post-data='{ping}'"), "Origin"),
    ] {
        let said = refusal(opening.clone() + &command);
        assert!(said.starts_with("input:2: ") && said.contains(cause), "{command}: {said}");
    }
}

#[test]
fn commands_to_several_servers_are_named_without_their_secrets() {
    let (opening, call) = (single(&initialize(0).to_string()), single(&call().to_string()));
    for (text, pick) in [
        (format!("curl {URL} -d {opening}\ncurl {URL}/hunter2 -d {call}"), "localhost:3000-2"),
        (format!("echo {opening} | ./notes\necho {call} | KEY=hunter2 ./disk hunter2"), "disk"),
    ] {
        let cause = refusal(&text);
        assert!(
            cause.contains(&format!("`{pick}` (line 2)")) && !cause.contains("hunter2"),
            "{cause}"
        );
        let picked = parse_picking("input", text.as_bytes(), &[pick.to_owned()]).unwrap();
        assert_eq!(picked.steps, [Step::send(self::call())]);
    }
}

#[test]
fn sessions_follow_the_responses_that_are_shown() {
    let (opening, ping) = (initialize(0), request(1, "ping", json!({})));
    let post = |id: &str| format!("curl {URL} -H \"Mcp-Session-Id: {id}\" -d '{ping}'\n");
    let text = [
        format!("curl -i {URL} -d '{opening}'\nHTTP/1.1 200 OK\nMcp-Session-Id: abc\n\n"),
        format!("event: message\ndata: {}\n\n", reply(0, json!({}))),
        post("made-up"),
        post("abc"),
        post("$SESSION"),
        format!("curl -X DELETE {URL} -H 'mcp-session-id: abc'\n"),
    ];
    let made_up = json!({"send": ping, "headers": {"mcp-session-id": "made-up"}});
    let expected = [opening, made_up, ping.clone(), ping.clone(), json!({"http": "DELETE"})];
    assert_eq!(parse(text.concat()), parse(lines(expected)));

    let tail = parse(post("abc"));
    assert_eq!((tail.steps.len(), &tail.steps[2]), (3, &Step::send(ping.clone())));
    assert_eq!(parse(post("abc") + "HTTP/1.1 404 Not Found\n").steps.len(), 1);
}

#[test]
fn a_pin_keeps_the_origin_of_a_curl_command_and_no_credential() {
    let (sandbox, server) = (Sandbox::new(), HttpSpecimen::start(&[]));
    let headers = "-H 'Origin: http://elsewhere.invalid' -H 'X-Api-Key: hunter2' -u me:hunter2";
    sandbox.write("report.txt", format!("curl {URL} {headers} -d '{}'", initialize(0)));
    let pin = ["pin", "report.txt", "-o", "pin.jsonl", "--http", &server.url];
    sandbox.run(&pin).exits(0).says("authorization, x-api-key");
    let pinned = sandbox.read("pin.jsonl");
    assert!(!pinned.contains("hunter2"));
    let step = &parse(pinned).steps[0];
    assert_eq!(Value::from(step.headers.clone()), json!({"origin": "http://elsewhere.invalid"}));
    assert_eq!(step.expect.as_ref().unwrap().status, Some(403));
    let careless = HttpSpecimen::start(&["--fault", "http.origin"]);
    sandbox.run(&["replay", "pin.jsonl", "--http", &careless.url]).exits(1);
}
