//! Fills a template. A template's line `%% NAME` is replaced by that part, and the lines from
//! `%% stdio` or `%% http` to `%% end` are kept for that transport alone.

use super::replay::Replay;
use super::server::{Server, shell_line};
use super::text::{WIDTH, is_plain, wrap};
use serde_json::Value;
use std::fmt::Write;

const LEGEND: &str = include_str!("../../templates/export/standalone/legend.txt");

macro_rules! templates {
    ($name:literal) => {
        (
            include_str!(concat!("../../templates/export/replay/", $name)),
            include_str!(concat!("../../templates/export/standalone/", $name)),
        )
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Sh,
    Rust,
    Python,
    JavaScript,
}

/// All that a template is filled with.
pub struct Test<'a> {
    /// An identifier in every language.
    pub name: String,
    /// Paragraphs.
    pub comment: Vec<String>,
    /// Shown when the test fails.
    pub why: String,
    pub server: &'a Server,
    /// The variables that have to be set.
    pub required: Vec<String>,
    pub body: Body,
}

pub enum Body {
    Replay(Replay),
    Standalone(Vec<Call>),
}

/// A call of one of the functions that every standalone template defines.
pub struct Call {
    name: &'static str,
    arguments: Vec<Argument>,
    /// The last argument.
    list: Option<Vec<String>>,
}

enum Argument {
    Number(usize),
    Text(String),
}

impl Call {
    pub fn new(name: &'static str) -> Self {
        Self { name, arguments: Vec::new(), list: None }
    }

    pub fn number(mut self, number: usize) -> Self {
        self.arguments.push(Argument::Number(number));
        self
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.arguments.push(Argument::Text(text.into()));
        self
    }

    pub fn list(self, list: Vec<String>) -> Self {
        Self { list: Some(list), ..self }
    }
}

impl Body {
    pub fn needs(&self, language: Language) -> &'static str {
        match (self, language) {
            (Self::Replay(_), _) => "It needs mcp-lockstep, on PATH or named by MCP_LOCKSTEP.",
            (Self::Standalone(_), Language::Sh) => "It needs awk, and curl for HTTP.",
            (Self::Standalone(_), _) => "It needs no dependencies.",
        }
    }
}

impl Language {
    fn template(self, body: &Body) -> &'static str {
        let (replay, standalone) = match self {
            Self::Sh => templates!("shell.sh.in"),
            Self::Rust => templates!("cargo.rs.in"),
            Self::Python => templates!("pytest.py.in"),
            Self::JavaScript => templates!("node.mjs.in"),
        };
        if matches!(body, Body::Replay(_)) { replay } else { standalone }
    }

    pub fn how_to_run(self) -> &'static str {
        match self {
            Self::Sh => "Run it with sh.",
            Self::Rust => "Save it under tests/ and run cargo test.",
            Self::Python => "Save it as test_NAME.py and run pytest.",
            Self::JavaScript => "Run it with node --test (Node 20.16 or later).",
        }
    }

    pub fn render(self, test: &Test) -> String {
        let transport = if test.server.url.is_some() { "http" } else { "stdio" };
        let (mut out, mut skipping) = (String::new(), false);
        for line in self.template(&test.body).lines() {
            let (indent, part) = line
                .split_once("%% ")
                .filter(|(indent, _)| indent.trim().is_empty())
                .unwrap_or_default();
            let lines = match (part, &test.body) {
                ("stdio" | "http" | "end", _) => {
                    skipping = part != "end" && part != transport;
                    continue;
                }
                _ if skipping => continue,
                ("comment", _) => {
                    self.comment(test.comment.iter().flat_map(|paragraph| wrap(paragraph)))
                }
                ("legend", _) => self.comment(LEGEND.lines().map(str::to_owned)),
                ("constants", _) => self.constants(test),
                ("scenario", Body::Standalone(calls)) => {
                    calls.iter().flat_map(|call| self.call(call)).collect()
                }
                ("script", Body::Replay(replay)) => self.items(&replay.script),
                ("flags", Body::Replay(replay)) => self.items(&replay.flags),
                _ => vec![line.replace("%%name%%", &test.name)],
            };
            lines.iter().for_each(|line| _ = writeln!(out, "{indent}{line}"));
        }
        out
    }

    fn comment(self, lines: impl Iterator<Item = String>) -> Vec<String> {
        let marker = if matches!(self, Self::Sh | Self::Python) { "#" } else { "//" };
        lines.map(|line| format!("{marker} {line}").trim_end().to_owned()).collect()
    }

    /// The items of a list that the template opens and closes, one a line.
    fn items(self, items: &[String]) -> Vec<String> {
        let separator = if self == Self::Sh { " \\" } else { "," };
        items.iter().map(|item| self.quote(item) + separator).collect()
    }

    fn constants(self, test: &Test) -> Vec<String> {
        let server = test.server;
        let replay = match &test.body {
            Body::Replay(replay) => Some(replay),
            Body::Standalone(_) => None,
        };
        let command = server.command.as_ref().filter(|_| !server.is_command_withheld);
        let command = command.map(|it| shell_line(it, |word| shell_words::quote(word).into()));
        let settings = [
            ("COMMAND", Some(command.unwrap_or_default())),
            (
                "URL",
                server
                    .url
                    .clone()
                    .map(|url| if server.is_url_withheld { String::new() } else { url }),
            ),
            ("FIXTURE", Some(server.fixture.clone().unwrap_or_default())),
            ("TIMEOUT", replay.map(|replay| replay.timeout.clone())),
        ];
        // A setting is a constant that an MCP_ variable overrides.
        let setting = |(name, value): (&str, Option<String>)| {
            let value = self.quote(&value?);
            Some(match self {
                Self::Sh => format!("{name}=${{MCP_{name}-{value}}}"),
                Self::Rust => format!("const {name}: &str = {value};"),
                Self::Python => format!("{name} = os.environ.get(\"MCP_{name}\", {value})"),
                Self::JavaScript => format!("const {name} = process.env.MCP_{name} ?? {value};"),
            })
        };
        let constant = |name: &str, kind: &str, value: String| match self {
            Self::Sh => format!("{name}={value}"),
            Self::Rust => format!("const {name}: {kind} = {value};"),
            Self::Python => format!("{name} = {value}"),
            Self::JavaScript => format!("const {name} = {value};"),
        };
        let text = |name: &str, value: &str| constant(name, "&str", self.quote(value));
        let mut lines: Vec<_> = settings.into_iter().filter_map(setting).collect();
        lines.extend([text("REQUIRED", &test.required.join(" ")), text("WHY", &test.why)]);
        if let Some(replay) = replay {
            lines.extend(server.url.as_ref().map(|_| text("HEADERS", &replay.headers)));
            lines.push(constant("ROUNDS", "u32", replay.rounds.to_string()));
        }
        lines
    }

    /// On one line, or with a line for each item of a long list.
    fn call(self, call: &Call) -> Vec<String> {
        let (open, close) = match self {
            Self::Sh => (format!("{} ", call.name), ""),
            Self::Rust => (format!("t.{}(", call.name), ");"),
            Self::Python => (format!("t.{}(", call.name), ")"),
            Self::JavaScript => (format!("await t.{}(", camel_case(call.name)), ");"),
        };
        let (gap, list_open, list_close) = match self {
            Self::Sh => (" ", "", ""),
            Self::Rust => (", ", "&[", "]"),
            Self::Python | Self::JavaScript => (", ", "[", "]"),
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
            Self::Rust if is_simple && !text.contains("\"#") => format!("r#\"{text}\"#"),
            Self::Rust => format!("{text:?}"),
            _ if is_simple && !text.contains('\'') => format!("'{}'", text.replace('\\', r"\\")),
            Self::Python | Self::JavaScript => Value::from(text).to_string(),
        }
    }
}

fn camel_case(name: &str) -> String {
    match name.split_once('_') {
        Some((first, second)) => format!("{first}{}{}", second[..1].to_uppercase(), &second[1..]),
        None => name.to_owned(),
    }
}
