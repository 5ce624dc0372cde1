//! Mistakes on the command line: exit 2, the cause, and never a credential.

use crate::support::{Run, Sandbox};

const SECRET: &str = "hunter2-swordfish";

fn run(line: &str) -> Run {
    let words = shell_words::split(line).unwrap();
    Sandbox::new().run(&Vec::from_iter(words.iter().map(String::as_str)))
}

#[test]
fn bad_usage_exits_2_with_the_cause() {
    for (line, cause) in [
        ("", "no command given"),
        ("check", "no target"),
        ("check --stdio a --http http://127.0.0.1:0", "cannot be used with"),
        ("check --stdio ''", "--stdio needs a command"),
        (r#"check --stdio "a 'b""#, "missing closing quote"),
        ("check --stdio a --deny lifecycle.init-onse", "did you mean `lifecycle.init-once`"),
        ("check --stdio a --revision 2025-01-01", "2025-03-26"),
        ("check --stdio a --timeout 0", "no time"),
        ("check --stdio a --fixture absent", "no folder absent"),
        ("check --stdio a --allow-tool '['", "--allow-tool"),
        ("check --stdio a --update-baseline", "needs --baseline"),
        ("check --stdio a --config absent.toml", "absent.toml"),
        ("check --stdio a --client-info []", "JSON object"),
        ("check --http 127.0.0.1:0/mcp", "http://"),
        ("fuzz --stdio a --time soon", "such as 500ms"),
        ("fuzz --stdio a --shard 3/2", "I from 1 to N"),
        ("fuzz --stdio a --jobs 0", "above 0"),
        ("replay absent.jsonl --stdio a", "absent.jsonl"),
        ("replay . --stdio a", "there is no script in ."),
        ("shrink absent.jsonl -o b --stdio a", "absent.jsonl"),
    ] {
        run(line).exits(2).says(cause);
    }
}

#[test]
fn a_mistake_beside_a_credential_does_not_show_it() {
    for mistake in [
        "--header SECRET",
        "--header 'Bad Name: SECRET'",
        "--header Authorization: SECRET",
        "--token Bearer SECRET",
        "--token SECRET --token SECRET",
        "--tokne=SECRET",
        "--token 'SECRET\nmore'",
        "--env API_KEY SECRET",
        "http://user:SECRET@127.0.0.1:0/mcp",
    ] {
        let run = run(&format!("check --stdio a {}", mistake.replace("SECRET", SECRET))).exits(2);
        assert!(!run.output().contains(SECRET), "{}", run.output());
    }
}

#[test]
fn help_names_the_token_variable_but_not_its_value() {
    let sandbox = Sandbox::new();
    let output = sandbox.command(&["fuzz", "--help"]).env("MCP_LOCKSTEP_TOKEN", SECRET).output();
    let help = Run::from(output.unwrap()).exits(0).says("MCP_LOCKSTEP_TOKEN");
    assert!(!help.output().contains(SECRET));
}

#[test]
fn a_closed_stdout_is_no_error() {
    for args in [&["rules"][..], &["completions", "zsh"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let sandbox = Sandbox::new();
        let run = Run::from(sandbox.command(args).stdout(writer).output().unwrap());
        assert_eq!(run.exits(0).stderr, "");
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        run(&format!("completions {shell}")).exits(0).says("allow-tool");
    }
}
