use super::*;
use crate::settings::{Command, Target};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use mcp_lockstep_core::script::{Action, Script, Step};
use serde_json::{Value, json};

fn knowing(secrets: &[&str]) -> Secrets {
    let mut known = Secrets::default();
    secrets.iter().for_each(|secret| known.add(secret));
    known
}

fn of_server(line: &str, env: &[(&str, &str)]) -> Secrets {
    let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let command = Command { words: shell_words::split(line).unwrap(), env, cwd: None };
    Secrets::of(&Settings::new(Target::Stdio(command)))
}

fn sending(params: Value) -> Script {
    Script::of(vec![Step::send(json!({"id": 1, "method": "tools/call", "params": params}))])
}

#[test]
fn the_secret_is_found_inside_each_kind_of_value() {
    for value in [
        "swordfish",
        "Authorization: Bearer swordfish",
        "Authorization:swordfish",
        r#"{"headers": {"Authorization": "Bearer swordfish"}}"#,
        r#"["--code", {"anything": "swordfish"}]"#,
        "Server=db;User Id=me;Password=swordfish;Encrypt=true",
        "Server=db;Pwd={swordfish}",
        "host=db password=swordfish user=me",
        "me:swordfish@tcp(db:3306)/shop",
        "mongodb://me:swordfish@one:1,two:2/db",
        "jdbc:sqlserver://db;password=swordfish",
        "https://swordfish:x-oauth-basic@example.com",
        "https://example.com/s/swordfish/mcp",
        "https://example.com/mcp?a=1&code=sword%66ish",
        "cd app; node server.js --code 'swordfish' --verbose",
        "CODE=swordfish node server.js",
        "a=1,code=swordfish",
        "-pswordfish",
    ] {
        let argument = of_server(&shell_words::join(["serve", value]), &[]);
        for secrets in [argument, of_server("serve", &[("SETTING", value)])] {
            assert_eq!(secrets.redact("got swordfish."), "got [redacted].", "{value}");
        }
    }
}

#[test]
fn a_pin_and_a_password_like_a_file_name_are_searched_for() {
    let secrets = of_server("serve --pin 4821 -p S3cret.py", &[]);
    assert_eq!(secrets.redact("got 4821 and S3cret.py"), "got [redacted] and [redacted]");
}

#[test]
fn a_rule_id_in_a_withheld_command_stays_in_our_messages() {
    let secrets = of_server("sh -c 'serve --fault lifecycle.init-once'", &[]);
    assert_eq!(secrets.redact("broke lifecycle.init-once"), "broke lifecycle.init-once");
}

#[test]
fn what_cannot_be_a_secret_is_not_searched_for() {
    let script = "sh -c 'echo Segmentation fault >&2; exec node server.js --port 3000'";
    let secrets = of_server(script, &[("USE_AUTH", "true"), ("NODE_ENV", "production")]);
    let text = "Segmentation fault in server.js on 3000, true production";
    assert_eq!(secrets.redact(text), text);
}

#[test]
fn escaped_and_overlapping_secrets_are_removed_whole() {
    let secrets = knowing(&["a\"b/é c&~", "abcd-1", "cd-1ef"]);
    for form in [
        r#"a\"b/é c&~"#,
        r#"a\\\"b\/\\u00e9 c\u0026~"#,
        "a%22b%2F%C3%A9+c%26%7E",
        "a%22b/%c3%a9%20c%26~",
        "a%2522b%252F%25C3%25A9%2520c%2526~",
        "a&quot;b~1é c&amp;~0",
        "abcd-1ef",
    ] {
        assert_eq!(secrets.redact(&format!("<{form}>")), "<[redacted]>");
    }
}

#[test]
fn base64_is_found_at_each_offset_in_both_alphabets() {
    let secret = "k3y>>>???~~~k3y";
    for before in ["", "m", "me", "me:"] {
        let text = format!("{before}{secret}");
        for encoded in [BASE64_STANDARD.encode(&text), BASE64_URL_SAFE_NO_PAD.encode(&text)] {
            let redacted = knowing(&[secret]).redact(&encoded);
            let left = redacted.strip_suffix(REDACTED).unwrap();
            assert!(left.len() <= before.len() * 8 / 6, "{redacted}");
        }
    }
}

#[test]
fn a_secret_that_was_cut_is_removed_too() {
    let secrets = knowing(&["hunter2-long-one", "first-line-0f-a-key\nsecond-line-0f-a-key"]);
    assert_eq!(secrets.redact_tail("2-long-one, hunter2-long-one"), ", [redacted]");
    assert_eq!(secrets.redact("got \"hunter2-lo…"), "got \"[redacted]…");
    assert_eq!(secrets.redact("second-line-0f-a-key"), REDACTED);
}

#[test]
fn a_password_that_is_a_word_counts_only_where_it_stands_alone() {
    let secrets = knowing(&["error", "postgres"]);
    let names = r#"harness.error-1a2b postgres_query errors {"error":1}"#;
    assert_eq!(secrets.redact(names), names);
    let alone = secrets.redact(r"me:postgres@db a%20error \nerror.");
    assert_eq!(alone, r"me:[redacted]@db a%20[redacted] \n[redacted].");
}

#[test]
fn redacted_json_keeps_its_structure() {
    let secrets = knowing(&["error", "123456", "a\"b-secret"]);
    let json = r#"{"error" : {"pin": 123456, "n": 1.50, "m": "no a\"b-secret, error"}}"#;
    let clean = r#"{"error" : {"pin": "[redacted]", "n": 1.50, "m": "no [redacted], [redacted]"}}"#;
    assert_eq!(secrets.redact_json(json), clean);
}

#[test]
fn a_masked_script_is_filled_to_what_it_was() {
    let secrets = of_server("serve --api-key 'k3y one/two'", &[("DB", "pg://me:name@db")]);
    let mut script = sending(json!({
        "name": "name",
        "k3y one/two": ["k3y%20one%2Ftwo", "k3y+one%2Ftwo", BASE64_STANDARD.encode("k3y one/two")],
        "literal": "[redacted] {secret:DB} {secret: 1}",
    }));
    script.steps.push(Step::new(Action::Raw(b"\xff k3y one/two".to_vec())));
    let mut masked = secrets.mask(&script);
    let text = masked.to_jsonl();
    assert!(text.contains(r#""name":"{secret:DB/password}""#), "{text}");
    assert!(text.contains("{secret:argument.api-key|base64}") && !text.contains("k3y"), "{text}");
    assert_eq!(sends_redacted("script", &masked), None);
    secrets.fill("script", &mut masked).unwrap();
    assert_eq!(masked, script);
}

#[test]
fn a_secret_number_is_masked_and_sent_as_a_number() {
    let secrets = of_server("serve", &[("PIN_PASSWORD", "739184")]);
    let script = sending(json!({"pin": 739_184}));
    let mut masked = secrets.mask(&script);
    assert!(!masked.to_jsonl().contains("739184"));
    secrets.fill("script", &mut masked).unwrap();
    let sent = script.steps[0].message().unwrap().to_string();
    assert_eq!(masked.steps[0].action, Action::Raw(sent.into_bytes()));
}

#[test]
fn a_spelling_that_no_hole_gives_back_cannot_pass() {
    let secrets = of_server("serve --api-key k3y-k3y-k3y", &[]);
    let masked = secrets.mask(&sending(json!({"basic": BASE64_STANDARD.encode("m:k3y-k3y-k3y")})));
    assert!(sends_redacted("script", &masked).unwrap().contains("step 1"));
}

#[test]
fn a_setting_in_our_own_words_leaves_our_messages_whole() {
    let text = "tools/list was never served in a session";
    assert_eq!(
        of_server("node s.js", &[("WHEN", "session"), ("M", "tools/list")]).redact(text),
        text
    );
    assert!(of_server("node s.js", &[("PASSWORD", "session")]).redact(text).ends_with(REDACTED));
}
