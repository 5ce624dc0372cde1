//! Every value of a run that may be or hold a secret, each named for where it came from.

use super::allow_list::is_flag;
use super::description::SafeCommand;
use super::names::{TOKEN_VARIABLES, assignment, is_secret_key, is_secret_name};
use super::parts::{Evidence, Part};
use crate::settings::{Against, Command, Settings};
use serde_json::Value;

/// All the values of this run. Where two have the same name, the first one fills that hole.
pub(super) fn of(settings: &Settings) -> Vec<Part> {
    let given = &settings.credentials;
    let tokens = [&given.token, &given.expired_token, &given.foreign_token];
    let tokens = TOKEN_VARIABLES.iter().zip(tokens);
    let mut sources = Vec::from_iter(
        tokens.filter_map(|(name, token)| Some(part(name, token.as_ref()?, Evidence::Credential))),
    );
    sources.extend(given.headers.iter().map(|(name, value)| header(name, value)));
    // A recording names the token by the header that its client sent it in.
    sources.extend(given.token.iter().map(|it| header("authorization", &format!("Bearer {it}"))));
    if let Some(command) = settings.target.command() {
        sources.extend(of_command("argument", command));
    }
    sources.extend(settings.target.url().map(|url| part("url", url, Evidence::Withheld)));
    if let Some(Against { target, credentials }) = &settings.against {
        sources.extend(target.command().into_iter().flat_map(|it| of_command("against", it)));
        sources.extend(target.url().map(|url| part("against.url", url, Evidence::Withheld)));
        sources.extend(credentials.headers.iter().map(|(name, value)| header(name, value)));
    }
    for (index, witness) in settings.witnesses.iter().enumerate() {
        sources.extend(of_command(&format!("witness.{}", index + 1), witness));
    }
    sources.extend(settings.values.iter().map(|(name, it)| value(name, it)));
    sources.extend(inherited());
    sources
}

pub(super) fn header(name: &str, value: &str) -> Part {
    let evidence = if is_secret_name(name) { Evidence::Credential } else { Evidence::Withheld };
    part(&format!("header.{}", name.to_lowercase()), value, evidence)
}

/// Most values of `--value` are ordinary ids, which a repro should show. So one is withheld only if
/// its name or its form suggests a secret.
fn value(name: &str, value: &Value) -> Part {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_named = name.rsplit('.').next().is_some_and(is_secret_name);
    let evidence = if is_named { Evidence::Named } else { Evidence::Inherited };
    part(&format!("value.{name}"), &text, evidence)
}

fn part(name: &str, text: &str, evidence: Evidence) -> Part {
    // The name has to fit in a hole.
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"_-.".contains(c), "_");
    Part { name, text: text.trim().to_owned(), evidence }
}

fn withheld(name: &str, known_as: &str, text: &str) -> Part {
    part(name, text, if is_secret_name(known_as) { Evidence::Named } else { Evidence::Withheld })
}

/// The values that the safe description of the command withholds.
fn of_command(prefix: &str, command: &Command) -> Vec<Part> {
    let safe = SafeCommand::of(command);
    let variables = command.env.iter().zip(&safe.env).rev();
    let hidden = variables.filter(|(_, (_, shown))| shown.is_none());
    let mut sources = Vec::from_iter(hidden.map(|((name, value), _)| withheld(name, name, value)));
    for (index, (word, shown)) in command.words.iter().zip(&safe.words).enumerate() {
        if word == shown {
            continue;
        }
        let before = index.checked_sub(1).map_or("", |before| &command.words[before]);
        let (key, value) = match assignment(word) {
            // `A=b c` may be a command, in which `b` is a value of its own.
            Some((name, value)) if value.contains(' ') && !is_flag(name) => (name, word.as_str()),
            Some(pair) if assignment(shown).is_some() => pair,
            _ => (if is_flag(before) { before } else { "" }, word.as_str()),
        };
        let mut name = format!("{prefix}.{}", key.trim_start_matches('-'));
        if name.ends_with('.') || sources.iter().any(|source| source.name == name) {
            name = format!("{prefix}.{index}");
        }
        sources.push(withheld(&name, key, value));
    }
    sources
}

/// Most of our own environment is ordinary, and none of it is ever shown, so only those variables
/// count that show some sign of a secret. They are sorted, so that a hole's name never varies.
fn inherited() -> Vec<Part> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let (name, value) = (name.to_str()?, value.to_str()?);
        let evidence = match name {
            _ if TOKEN_VARIABLES.contains(&name) => Evidence::Credential,
            _ if is_secret_name(name) => Evidence::Named,
            _ => Evidence::Inherited,
        };
        let source = part(name, value, evidence);
        let may_hold_one = evidence > Evidence::Inherited
            || source.can_be_secret()
            || value.contains('@')
            || value.contains("://")
            || value.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_key);
        may_hold_one.then_some(source)
    });
    let mut variables = Vec::from_iter(variables);
    variables.sort_by(|a, b| a.name.cmp(&b.name));
    variables
}
