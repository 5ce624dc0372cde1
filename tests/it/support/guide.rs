//! Runs the commands that a page of the documentation shows.
//!
//! A `sh` block holds commands; other blocks (such as `bash`) are not run. A command has to exit 0,
//! or N if its last line ends in `# exits N`.
//! A block whose info string has `title="NAME"` is saved as the file NAME.

use super::{Run, Sandbox, repository};

/// Runs the page's blocks in order, and returns the folder that they ran in.
pub fn run_guide(page: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let text = std::fs::read_to_string(repository(page)).unwrap();
    let mut commands_run = 0;
    for (info, body) in blocks(&text) {
        if let Some((_, title)) = info.split_once("title=") {
            sandbox.write(title.trim_matches('"'), body.join("\n") + "\n");
        }
        if info != "sh" {
            continue;
        }
        for command in commands(&body) {
            assert!(is_repeatable(&command, &sandbox), "{page}: {command} needs a seed");
            let run = Run::from(sandbox.program("sh").args(["-c", &command]).output().unwrap());
            let expected = Some(expected_code(&command));
            assert_eq!(run.code, expected, "{page}: {command}\n{}", run.output());
            commands_run += 1;
        }
    }
    assert!(commands_run > 0, "{page} shows no command");
    sandbox
}

/// Without a seed `fuzz` draws one, and the page could fail on some runs only.
fn is_repeatable(command: &str, sandbox: &Sandbox) -> bool {
    let config = std::fs::read_to_string(sandbox.path("lockstep.toml")).unwrap_or_default();
    !command.contains("mcp-lockstep fuzz")
        || command.contains("--seed")
        || config.lines().any(|line| line.starts_with("seed ="))
}

fn blocks(text: &str) -> Vec<(&str, Vec<&str>)> {
    let mut lines = text.lines();
    let mut blocks = Vec::new();
    while let Some(info) = lines.find_map(|line| line.strip_prefix("```")) {
        blocks.push((info, lines.by_ref().take_while(|line| *line != "```").collect()));
    }
    blocks
}

fn commands(body: &[&str]) -> Vec<String> {
    let continued = body.chunk_by(|line, _| line.ends_with('\\'));
    continued.map(|lines| lines.join("\n")).collect()
}

fn expected_code(command: &str) -> i32 {
    let stated = command.lines().find_map(|line| line.rsplit_once("# exits "));
    stated.map_or(0, |(_, code)| code.trim().parse().unwrap())
}
