//! One server in a client's file. Members that only a client needs, such as `type`, are ignored.

use super::{Pairs, env_file};
use crate::cli::placeholders::{Placeholders, with_home};
use mcp_lockstep_engine::settings::{Command, Target};
use serde_json::Value;
use std::path::{Path, PathBuf};

// Each list holds the names that different clients give to one member.
const URL: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const ARGS: [&str; 2] = ["args", "arguments"];
const ENV: [&str; 3] = ["env", "envs", "environment"];
const ENV_FILE: [&str; 2] = ["envFile", "env_file"];
const CWD: [&str; 3] = ["cwd", "workingDirectory", "working_directory"];
const HEADERS: [&str; 2] = ["headers", "http_headers"];

/// The variables and headers that the command line gives, so that the file need not resolve them.
#[derive(Default)]
pub struct Overrides {
    /// Each `--env`, as `NAME=VALUE` or `NAME`.
    pub variables: Vec<String>,
    /// The names of the headers.
    pub headers: Vec<String>,
}

impl Overrides {
    pub(super) fn values(&self) -> Pairs {
        let pair = |text: &String| match text.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.to_owned())),
            None => Some((text.clone(), std::env::var(text).ok()?)),
        };
        self.variables.iter().filter_map(pair).collect()
    }

    fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|text| text.split('=').next() == Some(name))
    }

    fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|given| given.eq_ignore_ascii_case(name))
    }
}

pub fn is_entry(members: &Value) -> bool {
    let has_target =
        |it: &Value| it.get("command").is_some() || URL.iter().any(|key| it[key].is_string());
    has_target(members) || has_target(&members["transport"])
}

pub struct Entry<'a> {
    pub members: &'a Value,
    pub placeholders: Placeholders<'a>,
    pub overrides: &'a Overrides,
}

impl<'a> Entry<'a> {
    pub fn target(&self) -> Result<(Target, Pairs), String> {
        self.refuse_misspellings()?;
        if let Some(url) = self.text(&URL)? {
            return Ok((Target::Http { url, spawn: None }, self.headers()?));
        }
        let cwd = self.path(&CWD)?.unwrap_or_else(|| self.placeholders.workspace.to_owned());
        let words = self.words(&cwd)?;
        let cwd = Some(cwd).filter(|cwd| cwd != Path::new(""));
        Ok((Target::Stdio(Command { words, env: self.env()?, cwd }), Vec::new()))
    }

    /// The first of `keys` that the entry has. Some clients nest them one level down.
    fn member<'k>(&self, keys: &[&'k str]) -> Option<(&'k str, &'a Value)> {
        let members = self.members;
        let places =
            [&members["command"], &members["transport"], members, &members["requestOptions"]];
        keys.iter().find_map(|&key| {
            let mut values = places.iter().filter_map(|place| place.get(key));
            Some((key, values.find(|value| !value.is_null())?))
        })
    }

    /// Refuses keys such as `arg` or `Env`. Ignoring them would test a different server from the
    /// one that the user means.
    fn refuse_misspellings(&self) -> Result<(), String> {
        let known = [&["command"][..], &URL, &ARGS, &ENV, &ENV_FILE, &CWD, &HEADERS].concat();
        let keys = self.members.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        for key in keys.filter(|key| !known.contains(key)) {
            let is_near = |known: &&&str| {
                strsim::damerau_levenshtein(&key.to_lowercase(), &known.to_lowercase()) <= 1
            };
            let is_absent = |known: &&&str| self.members.get(known).is_none();
            if let Some(meant) = known.iter().find(is_near).filter(is_absent) {
                return Err(format!("unknown key `{key}`; did you mean `{meant}`?"));
            }
        }
        Ok(())
    }

    fn words(&self, cwd: &Path) -> Result<Vec<String>, String> {
        let (_, command) =
            self.member(&["command"]).ok_or("it has neither a `command` nor a `url`")?;
        let mut given = match command {
            Value::Array(words) if !words.is_empty() => words.iter().collect(),
            // Zed's older form, whose `args` and `env` are beside the path.
            Value::Object(members) if members.contains_key("path") => vec![&command["path"]],
            program => vec![program],
        };
        let from_command = given.len();
        if let Some((key, args)) = self.member(&ARGS) {
            given.extend(args.as_array().ok_or(format!("`{key}` has to be a list"))?);
        }
        let expanded = given.iter().enumerate().map(|(index, word)| {
            self.expanded(if index < from_command { "command" } else { "args" }, word)
        });
        let mut words = expanded.collect::<Result<Vec<_>, _>>()?;
        words[0] = with_home(words[0].trim());
        if words[0].is_empty() {
            return Err("`command` is empty".into());
        }
        if holds_arguments(&words[0], cwd) {
            return Err(
                "`command` holds a program and its arguments in one string, but it has to \
                        be the program alone; move the rest to `args`, as a list"
                    .into(),
            );
        }
        Ok(words)
    }

    /// The file's variables come first, so that the entry's own replace them.
    fn env(&self) -> Result<Pairs, String> {
        let mut env = match self.path(&ENV_FILE)? {
            Some(path) => env_file::read(&path).map_err(|cause| format!("`envFile`: {cause}"))?,
            None => Vec::new(),
        };
        for (key, name, value) in self.pairs(&ENV)? {
            match self.setting(key, value) {
                Ok(value) => env.push((name.clone(), value)),
                Err(_) if self.overrides.has_variable(name) => {}
                Err(cause) => return Err(format!("{cause}, or give --env {name}=VALUE")),
            }
        }
        Ok(env)
    }

    fn headers(&self) -> Result<Pairs, String> {
        let mut wanted = Vec::new();
        for (key, name, value) in self.pairs(&HEADERS)? {
            wanted.push((name.as_str(), self.setting(key, value)));
        }
        // Codex names the variable that holds a header's value.
        let held_in = |key: &str, variable: &Value| {
            let value = self.placeholders.required(&self.expanded(key, variable)?);
            value.map_err(|cause| format!("`{key}` {cause}"))
        };
        for (key, name, variable) in self.pairs(&["env_http_headers"])? {
            wanted.push((name, held_in(key, variable)));
        }
        if let Some((key, variable)) = self.member(&["bearer_token_env_var"]) {
            wanted.push(("Authorization", held_in(key, variable).map(|it| format!("Bearer {it}"))));
        }
        wanted.retain(|(name, _)| !self.overrides.has_header(name));
        let header = |(name, value): (&str, Result<_, String>)| {
            let advise = |cause| format!("{cause}, or give --header '{name}: VALUE'");
            Ok((name.to_owned(), value.map_err(advise)?))
        };
        wanted.into_iter().map(header).collect()
    }

    /// The key that the entry uses, with each name and value under it.
    fn pairs<'k>(&self, keys: &[&'k str]) -> Result<Vec<(&'k str, &'a String, &'a Value)>, String> {
        let Some((key, pairs)) = self.member(keys) else {
            return Ok(Vec::new());
        };
        let pairs = pairs.as_object().ok_or(format!("`{key}` has to be an object"))?;
        let set = pairs.iter().filter(|(_, value)| !value.is_null());
        Ok(set.map(|(name, value)| (key, name, value)).collect())
    }

    fn text(&self, keys: &[&str]) -> Result<Option<String>, String> {
        self.member(keys).map(|(key, value)| self.expanded(key, value)).transpose()
    }

    fn path(&self, keys: &[&str]) -> Result<Option<PathBuf>, String> {
        Ok(self.text(keys)?.map(|path| self.placeholders.workspace.join(with_home(&path))))
    }

    /// The value of a variable or a header, which may be just `$NAME` or `%NAME%`.
    fn setting(&self, key: &str, value: &Value) -> Result<String, String> {
        match value.as_str().and_then(|text| self.placeholders.expand_unbraced(text)) {
            Some(expanded) => expanded.map_err(|cause| format!("`{key}` {cause}")),
            None => self.expanded(key, value),
        }
    }

    fn expanded(&self, key: &str, value: &Value) -> Result<String, String> {
        match value {
            Value::String(text) => {
                self.placeholders.expand(text).map_err(|cause| format!("`{key}` {cause}"))
            }
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("`{key}` has to hold text")),
        }
    }
}

/// Tells `npx -y notes` from the path of a program that has a space in it.
pub fn holds_arguments(program: &str, cwd: &Path) -> bool {
    let is_file = |path: &str| cwd.join(path).is_file();
    program.split_once(' ').is_some_and(|(first, _)| {
        !is_file(program) && (is_file(first) || !first.contains(['/', '\\']))
    })
}
