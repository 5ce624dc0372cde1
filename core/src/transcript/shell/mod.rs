//! Entries from shell commands: `curl`, and text that is piped into a server.

mod curl;
mod escapes;
mod words;

pub use curl::CurlHistory;

use super::entry::{Content, Entry, Sender};
use super::mention;
use super::scan::Cursor;
use super::servers::Server;
use super::side::Side;
use crate::script::read::without_position;
use regex::Regex;
use serde_json::value::RawValue;
use std::sync::LazyLock;
use words::{Call, Dialect, Word};

const HIDDEN: &str = "this command takes what it sends from a file or a variable, which the \
                      transcript does not show; write the message itself in its place";
const NOT_UNDERSTOOD: &str = "this command holds a message that cannot be told from the rest of \
                              it; put each message on a line of its own, as plain JSON-RPC";

/// A line with such a program after its prompt, or with any program that is given a here-document.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let curl = r#"curl(?:\.exe)? +(?:[-'"$%^\\`]|http|localhost|[0-9])"#;
    let printer = r#"(?:echo|printf)(?: +-[a-zA-Z-]+)* +(?:\$?['"]|%)"#;
    let program = format!(r#"^(?:[^{{"']*?[ \t(>$]|\{{ +)??(?<program>{curl}|{printer})"#);
    let document = r#"<<< *\$?['"]|<<-? *['"\\]?[A-Z_]+['"]?(?:[ \r\n]|$)"#;
    let reader = format!(r#"^(?:[^{{"'<]*?[$%#>❯] )?(?<reader>[[:word:]./][^{{<]*(?:{document}))"#);
    Regex::new(&format!("{program}|{reader}")).expect("the pattern is valid")
});

pub struct Command<'a> {
    /// How much of the text it takes, which may be several lines.
    pub length: usize,
    pub entries: Vec<Entry<'a>>,
    /// False if it sends nothing like JSON-RPC, and so matters only if other commands show that it
    /// went to an MCP server.
    pub is_mcp: bool,
}

/// The command that starts on the cursor's line, if there is one.
pub fn command(cursor: Cursor<'_>) -> Option<Command<'_>> {
    let line = cursor.rest_of_line();
    if !["curl", "echo", "printf", "<<"].iter().any(|word| line.contains(word)) {
        return None;
    }
    let found = START.captures(line)?;
    let start = found.name("program").or(found.name("reader"))?.start();
    // The transcript does not say which shell it is from, so each is tried until one gives
    // well-formed messages.
    let mut readings = likely_shells(line, start).into_iter().filter_map(|shell| {
        let (calls, length) = words::split(&cursor.rest[start..], shell)?;
        let text = &cursor.rest[start..start + length];
        let mut reading = Reading { line: cursor.line, shell, entries: Vec::new(), is_mcp: false };
        reading.run(calls);
        Some(reading.finish(text, start + length))
    });
    let is_sound = |command: &Command| !command.entries.iter().any(is_damaged);
    let likeliest = readings.next()?;
    if is_sound(&likeliest) {
        return Some(likeliest);
    }
    // A reading that ends sooner may have cut the command off from its message.
    let better =
        readings.find(|other| is_sound(other) && other.is_mcp && other.length >= likeliest.length);
    better.or(Some(likeliest))
}

fn is_damaged(entry: &Entry) -> bool {
    matches!(entry.content, Content::Damaged(_))
}

fn likely_shells(line: &str, start: usize) -> [Dialect; 3] {
    let (prompt, end) = (&line[..start], line.trim_end());
    if prompt.starts_with("PS ") || end.ends_with(" `") {
        [Dialect::PowerShell, Dialect::Cmd, Dialect::Posix]
    } else if prompt.contains(":\\") || end.ends_with(" ^") || line.contains(" ^\"") {
        [Dialect::Cmd, Dialect::PowerShell, Dialect::Posix]
    } else {
        [Dialect::Posix, Dialect::PowerShell, Dialect::Cmd]
    }
}

/// The messages that one command sends, when it is read in one shell's dialect.
struct Reading {
    line: usize,
    shell: Dialect,
    entries: Vec<Entry<'static>>,
    is_mcp: bool,
}

impl Reading {
    fn run(&mut self, calls: Vec<Call>) {
        let mut printed = Word::default();
        for call in calls {
            let words: Vec<_> = call.words.iter().map(|word| word.text.as_str()).collect();
            let output = match words[..] {
                ["echo", ref arguments @ ..] => echo(arguments),
                ["printf", "--", format, ref arguments @ ..]
                | ["printf", format, ref arguments @ ..] => escapes::printf(format, arguments),
                ["cat" | "tee", ..] => {
                    let input = call.input.unwrap_or_default();
                    printed.has_variable |= input.has_variable;
                    let reads_file = words[0] == "cat" && words[1..].iter().any(|it| *it != "-");
                    printed.has_variable |= reads_file;
                    printed.text += &input.text;
                    continue;
                }
                [] => continue,
                [program, ..] => {
                    let piped = call.is_piped.then(|| std::mem::take(&mut printed));
                    let input = call.input.or(piped);
                    if matches!(program, "curl" | "curl.exe") {
                        self.curl(curl::Request::of(&call.words[1..], input));
                    } else if let Some(input) = input {
                        self.pipe(&input, Some(Server::started_by(&words)));
                    }
                    continue;
                }
            };
            printed.has_variable |= output.is_none() || call.words.iter().any(|it| it.has_variable);
            printed.text += &output.unwrap_or_default();
        }
        // The pipe may be on a later line, or the text may go to a file that is sent afterwards.
        self.pipe(&printed, None);
    }

    fn pipe(&mut self, input: &Word, server: Option<Server>) {
        let lines = input.text.lines().filter(|line| !line.trim().is_empty());
        let mut contents: Vec<_> = lines.map(|line| self.content(line)).collect();
        if input.has_variable {
            contents = vec![Content::Damaged(HIDDEN.to_owned())];
        }
        if server.is_some() && !contents.is_empty() {
            contents.push(Content::Restart);
        }
        for content in contents {
            self.add(content, server.clone(), Sender::Pipe);
        }
    }

    fn curl(&mut self, request: curl::Request) {
        let usual = if request.body.is_some() { "POST" } else { "GET" };
        let content = match (request.method.as_deref().unwrap_or(usual), request.body) {
            (_, Some(body)) if request.is_from_file || body.has_variable => {
                self.is_mcp |= request.is_from_file || body.text.starts_with('$');
                Content::Damaged(HIDDEN.to_owned())
            }
            ("POST", body) => self.content(&body.unwrap_or_default().text),
            (method @ ("GET" | "DELETE" | "OPTIONS"), None) => Content::Bodiless(method.to_owned()),
            _ => Content::Damaged(
                "a script can make only a POST, or a GET, DELETE or OPTIONS without a body".into(),
            ),
        };
        self.add(content, Some(Server::at_url(&request.url)), Sender::Curl(request.headers));
    }

    /// Text that is nothing like a message is sent as it is, since it may be the cause of a failure.
    /// A message that is not JSON more likely means that its quoting was misread.
    fn content(&self, text: &str) -> Content {
        // Windows PowerShell passes quotes on to a program only if they are escaped for it too.
        let is_escaped =
            self.shell == Dialect::PowerShell && text.trim_start().starts_with("{\\\"");
        let text = if is_escaped { text.replace("\\\"", "\"") } else { text.to_owned() };
        match serde_json::from_str::<&RawValue>(&text) {
            Err(error) if looks_like_message(&text) => Content::Damaged(format!(
                "the shell would not pass this command's message on as JSON ({}); correct its \
                 quoting, or send it from a script with {{\"raw\": TEXT}}",
                without_position(&error)
            )),
            _ => Content::Captured(text),
        }
    }

    fn add(&mut self, content: Content, server: Option<Server>, sender: Sender) {
        let entry = Entry::new(self.line, Side::Client, content);
        self.entries.push(Entry { server, command: Some(sender), ..entry });
    }

    /// The entries claim all of `text`, which hides it from `unread`. So this checks that each
    /// message in it became an entry.
    fn finish(mut self, text: &str, length: usize) -> Command<'_> {
        let sent: usize = self.entries.iter().filter_map(Entry::json).map(mention::count).sum();
        if sent < mention::count(text) && !self.entries.iter().any(is_damaged) {
            self.add(Content::Damaged(NOT_UNDERSTOOD.to_owned()), None, Sender::Pipe);
        }
        let entries = self.entries.into_iter().map(|entry| entry.moved_to(self.line, text));
        Command {
            length,
            entries: entries.collect(),
            is_mcp: self.is_mcp || looks_like_message(text),
        }
    }
}

fn looks_like_message(text: &str) -> bool {
    text.contains("jsonrpc") || mention::count(text) > 0
}

/// None if its escapes give bytes that are not text.
fn echo(arguments: &[&str]) -> Option<String> {
    let is_option = |word: &&&str| {
        word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = words.join(" ") + if has('n') { "" } else { "\n" };
    if has('e') { escapes::unescape(&text) } else { Some(text) }
}
