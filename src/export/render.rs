//! Fills a template. A template's line `%% NAME` is replaced by that part, and the lines from
//! `%% stdio` or `%% http` to `%% end` are kept for that transport alone.

use super::text::is_plain;
use super::{Argument, Call, Form, Test};
use serde_json::Value;
use std::fmt::Write;

const LEGEND: &str = include_str!("../../templates/export/legend.txt");
const WIDTH: usize = 100;

impl Form {
    fn template(self) -> &'static str {
        match self {
            Self::Sh => include_str!("../../templates/export/shell.sh.in"),
            Self::Cargo => include_str!("../../templates/export/cargo.rs.in"),
            Self::Pytest => include_str!("../../templates/export/pytest.py.in"),
            Self::Node => include_str!("../../templates/export/node.mjs.in"),
        }
    }

    pub fn usage(self) -> &'static str {
        match self {
            Self::Sh => "Run it with sh. It needs awk, and curl for HTTP.",
            Self::Cargo => "Save it under tests/ and run cargo test. It needs no dependencies.",
            Self::Pytest => "Save it as test_NAME.py and run pytest.",
            Self::Node => "Run it with node --test (Node 20.16 or later).",
        }
    }

    pub(super) fn render(self, test: &Test) -> String {
        let transport = if test.url.is_some() { "http" } else { "stdio" };
        let (mut out, mut skipping) = (String::new(), false);
        for line in self.template().lines() {
            let (indent, part) = line
                .split_once("%% ")
                .filter(|(indent, _)| indent.trim().is_empty())
                .unwrap_or_default();
            let lines = match part {
                "stdio" | "http" | "end" => {
                    skipping = part != "end" && part != transport;
                    continue;
                }
                _ if skipping => continue,
                "comment" => {
                    self.comment(test.comment.iter().flat_map(|paragraph| wrap(paragraph)))
                }
                "legend" => self.comment(LEGEND.lines().map(str::to_owned)),
                "constants" => self.constants(test),
                "scenario" => test.calls.iter().flat_map(|call| self.call(call)).collect(),
                _ => vec![line.replace("%%name%%", &test.name)],
            };
            lines.iter().for_each(|line| _ = writeln!(out, "{indent}{line}"));
        }
        out
    }

    fn comment(self, lines: impl Iterator<Item = String>) -> Vec<String> {
        let marker = if matches!(self, Self::Sh | Self::Pytest) { "#" } else { "//" };
        lines.map(|line| format!("{marker} {line}").trim_end().to_owned()).collect()
    }

    fn constants(self, test: &Test) -> Vec<String> {
        let settings = [
            ("COMMAND", Some(&test.command)),
            ("URL", test.url.as_ref()),
            ("FIXTURE", Some(&test.fixture)),
        ];
        let setting = |(name, value): (&str, Option<&String>)| {
            let value = self.quote(value?);
            Some(match self {
                Self::Sh => format!("{name}=${{MCP_{name}-{value}}}"),
                Self::Cargo => format!("const {name}: &str = {value};"),
                Self::Pytest => format!("{name} = os.environ.get(\"MCP_{name}\", {value})"),
                Self::Node => format!("const {name} = process.env.MCP_{name} ?? {value};"),
            })
        };
        let constant = |name: &str, kind: &str, value: String| match self {
            Self::Sh => format!("{name}={value}"),
            Self::Cargo => format!("const {name}: {kind} = {value};"),
            Self::Pytest => format!("{name} = {value}"),
            Self::Node => format!("const {name} = {value};"),
        };
        let fixed = [
            constant("WHY", "&str", self.quote(&test.why)),
            constant("ROUNDS", "u32", test.rounds.to_string()),
        ];
        settings.into_iter().filter_map(setting).chain(fixed).collect()
    }

    /// On one line, or with a line for each item of a long list.
    fn call(self, call: &Call) -> Vec<String> {
        let (open, close) = match self {
            Self::Sh => (format!("{} ", call.name), ""),
            Self::Cargo => (format!("t.{}(", call.name), ");"),
            Self::Pytest => (format!("t.{}(", call.name), ")"),
            Self::Node => (format!("await t.{}(", camel_case(call.name)), ");"),
        };
        let (gap, list_open, list_close) = match self {
            Self::Sh => (" ", "", ""),
            Self::Cargo => (", ", "&[", "]"),
            Self::Pytest | Self::Node => (", ", "[", "]"),
        };
        let argument = |argument: &Argument| match argument {
            Argument::Number(number) => number.to_string(),
            Argument::Text(text) => self.quote(text),
        };
        let mut arguments: Vec<String> = call.arguments.iter().map(argument).collect();
        arguments.extend(call.list.as_ref().map(|_| list_open.to_owned()));
        let head = open + &arguments.join(gap);
        let items: Vec<String> = call.list.iter().flatten().map(|item| self.quote(item)).collect();
        let tail = format!("{}{close}", if call.list.is_some() { list_close } else { "" });
        let line = format!("{head}{}{tail}", items.join(gap));
        if line.len() <= WIDTH || items.len() <= 2 {
            return vec![line.trim_end().to_owned()];
        }
        let indented = items.iter().map(|item| format!("    {item}{}", gap.trim()));
        let lines: Vec<String> = [head.trim_end().to_owned()].into_iter().chain(indented).collect();
        match self {
            Self::Sh => lines.join(" \\\n").lines().map(str::to_owned).collect(),
            _ => [lines, vec![tail]].concat(),
        }
    }

    fn quote(self, text: &str) -> String {
        let is_simple = text.contains('"') && text.chars().all(|c| c == '@' || is_plain(c));
        match self {
            Self::Sh => format!("'{}'", text.replace('\'', r"'\''")),
            Self::Cargo if is_simple && !text.contains("\"#") => format!("r#\"{text}\"#"),
            Self::Cargo => format!("{text:?}"),
            _ if is_simple && !text.contains('\'') => format!("'{}'", text.replace('\\', r"\\")),
            Self::Pytest | Self::Node => Value::from(text).to_string(),
        }
    }
}

fn camel_case(name: &str) -> String {
    match name.split_once('_') {
        Some((first, second)) => format!("{first}{}{}", second[..1].to_uppercase(), &second[1..]),
        None => name.to_owned(),
    }
}

/// Nothing in a paragraph, which may quote a server, can end the comment that holds it.
fn wrap(paragraph: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in paragraph
        .split(|c: char| c.is_whitespace() || (c != '@' && !is_plain(c)))
        .filter(|word| !word.is_empty())
    {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.len() + word.len() < WIDTH - 3 => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
