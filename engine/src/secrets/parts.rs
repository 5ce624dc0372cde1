//! Takes a value apart, since a server may echo only the piece of it that it uses: the token in a
//! header, the password in a connection string, a member of a JSON object.

use super::allow_list::{could_be_password, is_among, is_flag, is_path, is_plain, is_switch};
use super::names::{assignment, is_identifier, is_secret_key};
use super::url::{UrlParts, percent_decoded};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

const MOST_DEPTH: usize = 6;

/// How strongly its origin suggests that a value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// A variable that we merely inherited, or a piece of one.
    Inherited,
    /// A piece of a withheld value, with no flag or key of its own.
    Fragment,
    /// A value that the description withholds, or the value of a flag or key inside one.
    Withheld,
    /// Its name says that it is a secret.
    Named,
    /// The user gave it to us as a credential.
    Credential,
}

#[derive(Clone)]
pub(super) struct Part {
    /// Where it came from, such as `DATABASE_URL/login/password`. Scripts store this in holes, so
    /// the way that values are split is part of their format.
    pub name: String,
    pub text: String,
    pub evidence: Evidence,
}

/// A piece of a value, after the flag or key that introduces it.
type Piece = (Option<String>, String);

impl Part {
    /// Adds this part to `all`, followed by its pieces at every depth.
    pub fn add_with_pieces(self, all: &mut Vec<Self>) {
        self.add_down_to(MOST_DEPTH, all);
    }

    fn add_down_to(self, depth: usize, all: &mut Vec<Self>) {
        all.push(self.clone());
        let pieces = if depth == 0 { Vec::new() } else { split(&self.text) };
        for (index, (key, text)) in pieces.into_iter().enumerate() {
            let evidence = match &key {
                Some(key) if is_secret_key(key) => Evidence::Named,
                _ if self.evidence == Evidence::Inherited => Evidence::Inherited,
                Some(_) => Evidence::Withheld,
                None => Evidence::Fragment,
            };
            let key = key.map(|key| key.trim_start_matches('-').to_lowercase());
            let step = key.filter(|key| is_identifier(key));
            let mut name = format!("{}/{}", self.name, step.unwrap_or((index + 1).to_string()));
            if all.iter().any(|part| part.name == name) {
                name = format!("{name}.{}", index + 1);
            }
            if text != self.text {
                Self { name, text, evidence }.add_down_to(depth - 1, all);
            }
        }
    }

    /// Whether output should be searched for this value. Redacting what cannot be a secret would
    /// only garble the text.
    pub fn can_be_secret(&self) -> bool {
        let text = self.text.as_str();
        let is_token = |length| {
            text.len() >= length
                && text.contains(|c: char| c.is_ascii_digit())
                && text.contains(|c: char| c.is_ascii_alphabetic())
                && !text.contains(char::is_whitespace)
        };
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_capitalised = text.rfind(char::is_uppercase) == Some(0);
        let is_long_word = is_word && text.len() >= 12 && !is_capitalised;
        let here = Path::new(".");
        // A fragment may be the script in a shell's command, which is in some other folder.
        let is_file = || {
            is_path(text, here)
                && (self.evidence == Evidence::Fragment || !could_be_password(text, here))
        };
        let is_ordinary = || {
            is_plain(text)
                || is_in_our_own_words(text)
                || is_flag(text)
                || is_file()
                || is_among("application/json text/event-stream", text)
                || super::safe_url(text) == text
        };
        match self.evidence {
            Evidence::Credential => text.len() >= 3,
            Evidence::Named => text.len() >= 4 && !is_switch(text),
            Evidence::Withheld => text.len() >= 6 && !is_ordinary(),
            Evidence::Fragment => (is_token(6) || is_long_word) && !is_ordinary(),
            Evidence::Inherited => is_word && is_token(20) && !is_identifier(text),
        }
    }
}

/// Whether it is made of words that the rules use, such as `session` or `tools/list`. Redacting such
/// a value would take the meaning out of our own messages.
fn is_in_our_own_words(text: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let texts = rules::ALL.iter().map(|rule| rule.text);
        texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphabetic())).collect()
    });
    text.split('/').all(|word| WORDS.contains(word))
}

fn split(text: &str) -> Vec<Piece> {
    if let Some(members) = json_members(text) {
        return members;
    }
    let statements = split_outside_quotes(text, &[';', '\n']);
    if let Some(url) = UrlParts::of(text) {
        // JDBC and ODBC put more settings after a semicolon.
        return url_pieces(&url).into_iter().chain(unkeyed(statements).skip(1)).collect();
    }
    if statements.len() > 1 {
        return unkeyed(statements).collect();
    }
    // `A=b c` may be one setting or a command, so both readings are kept.
    let mut pieces = Vec::from_iter(setting(text));
    if text.contains(char::is_whitespace) {
        pieces.extend(words(text));
    } else if text.contains([',', '&']) {
        pieces.extend(unkeyed(text.split([',', '&']).collect()));
    } else if pieces.is_empty() {
        pieces.extend(login(text));
    }
    pieces
}

fn unkeyed(texts: Vec<&str>) -> impl Iterator<Item = Piece> {
    texts.into_iter().map(|text| (None, text.trim().to_owned()))
}

fn json_members(text: &str) -> Option<Vec<Piece>> {
    let piece = |key, value| match value {
        Value::String(text) => (key, text),
        other => (key, other.to_string()),
    };
    match serde_json::from_str(text).ok()? {
        Value::Object(members) => {
            Some(members.into_iter().map(|(key, value)| piece(Some(key), value)).collect())
        }
        Value::Array(items) => Some(items.into_iter().map(|item| piece(None, item)).collect()),
        _ => None,
    }
}

fn url_pieces(url: &UrlParts) -> Vec<Piece> {
    let keyed = |key: &str, text: &str| (Some(key.to_owned()), percent_decoded(text));
    let mut pieces = Vec::new();
    if let Some(login) = url.login {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        pieces.extend([keyed("password", password), keyed("user", user)]);
        pieces.push(keyed("login", &format!("{user}:{password}")));
    }
    pieces.extend(url.path.split('/').skip(1).map(|segment| keyed("path", segment)));
    for (name, value) in url.parameters() {
        let name = name.unwrap_or("query");
        pieces.push(keyed(name, value));
        pieces.extend(value.contains('+').then(|| keyed(name, &value.replace('+', " "))));
    }
    pieces.extend(url.fragment.map(|fragment| keyed("fragment", fragment)));
    pieces
}

/// `Key=value`, where a connection string allows spaces in the key, or a header such as `X-Key: value`.
fn setting(text: &str) -> Option<Piece> {
    let spaced = || {
        let (key, value) = text.split_once('=')?;
        let is_key = key.split_whitespace().all(is_identifier) && key.contains(' ');
        is_key.then_some((key, value))
    };
    let header = || {
        let (name, value) = text.split_once(':')?;
        let is_custom = name.starts_with("X-") || name.starts_with("x-");
        (is_identifier(name) && (is_custom || is_secret_key(name))).then_some((name, value))
    };
    let (key, value) = assignment(text).or_else(header).or_else(spaced)?;
    let value = value.trim();
    let quoted = ["\"\"", "''", "{}"]
        .iter()
        .find_map(|quotes| value.strip_prefix(&quotes[..1])?.strip_suffix(&quotes[1..]));
    let bare = quoted.filter(|_| json_members(value).is_none()).unwrap_or(value);
    Some((Some(key.trim().to_owned()), bare.to_owned()))
}

fn words(text: &str) -> Vec<Piece> {
    // Shell quoting is tried first. It drops comments and can fail, and in those cases the text is
    // split at white space.
    let quoted = crate::platform::split_command(text).ok().filter(|_| !text.contains(" #"));
    let words = quoted.unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
    let piece = |(index, word): (usize, &String)| {
        let before = index.checked_sub(1).map(|before| &words[before]);
        let key = match before {
            _ if is_flag(word) => None,
            Some(scheme) if is_among("basic bearer token", scheme) => Some("token".to_owned()),
            _ => before.filter(|flag| is_flag(flag)).cloned(),
        };
        (key, word.clone())
    };
    words.iter().enumerate().map(piece).collect()
}

/// `USER:PASSWORD`, which may go on with `@HOST`, or `-pPASSWORD`.
fn login(text: &str) -> Vec<Piece> {
    if let Some(attached) = text.strip_prefix('-').filter(|_| !is_flag(text)) {
        return Vec::from_iter(attached.get(1..).map(|it| (Some("value".to_owned()), it.into())));
    }
    let (login, key) = match text.rsplit_once('@') {
        Some((login, _)) => (login, Some("password".to_owned())),
        None => (text, None),
    };
    let pair = login.split_once(':');
    pair.map_or(Vec::new(), |(user, password)| vec![(None, user.into()), (key, password.into())])
}

/// A quote opens only at the start of a value, so that a password may hold an apostrophe.
fn split_outside_quotes<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let (mut closing, mut previous) = (None, ' ');
    let is_separator = |c: char| {
        let starts_value = matches!(std::mem::replace(&mut previous, c), ' ' | '=');
        match (closing, c) {
            (Some(quote), _) => closing = Some(quote).filter(|quote| *quote != c),
            (None, '"' | '\'') if starts_value => closing = Some(c),
            (None, '{') if starts_value => closing = Some('}'),
            (None, _) => return separators.contains(&c),
        }
        false
    };
    text.split(is_separator).collect()
}
