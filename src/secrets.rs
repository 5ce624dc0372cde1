//! Keeps credentials out of everything that is written or shown.

use crate::settings::Settings;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fmt::Write;
use url::{Url, form_urlencoded};

pub const REDACTED: &str = "[redacted]";
pub const TOKEN_VARIABLES: [&str; 3] =
    ["MCP_LOCKSTEP_TOKEN", "MCP_LOCKSTEP_EXPIRED_TOKEN", "MCP_LOCKSTEP_FOREIGN_TOKEN"];

/// Removing anything shorter would garble ordinary text.
const SHORTEST_GIVEN: usize = 3;
const SHORTEST_GUESSED: usize = 6;
const SHORTEST_LINE: usize = 16;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Every spelling of every secret.
    forms: Vec<String>,
}

impl Secrets {
    /// The tokens, the header values, and the values of environment variables named like secrets.
    pub fn of(settings: &Settings) -> Self {
        let mut secrets = Self::default();
        let given = &settings.credentials;
        let tokens = [&given.token, &given.expired_token, &given.foreign_token];
        for token in tokens.into_iter().flatten() {
            secrets.add(token);
        }
        for (name, value) in &given.headers {
            secrets.add_header(name, value);
        }
        if let Some(url) = settings.target.url() {
            secrets.add_url(&url.replace("{port}", "1"));
        }
        for command in settings.target.command().into_iter().chain(&settings.witnesses) {
            secrets.add_arguments(&command.words);
            for (name, value) in &command.env {
                secrets.add_variable(name, value);
            }
        }
        for (name, value) in std::env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        secrets
    }

    /// Adds a value that is known to be secret.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST_GIVEN {
            return;
        }
        let escaped = json_escaped(secret);
        let spellings = [
            secret.to_owned(),
            ascii_escaped(&escaped),
            escaped.replace('/', "\\/"),
            // As Go writes JSON, and as a JSON Pointer names a member.
            escaped.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
            crate::pointer::escaped(secret),
            json_escaped(&escaped),
            escaped,
            form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        ];
        for form in spellings {
            if !self.forms.contains(&form) {
                self.forms.push(form);
            }
        }
        // Output is taken line by line, and so is a key in it.
        if secret.contains('\n') {
            secret.lines().filter(|line| line.len() >= SHORTEST_LINE).for_each(|it| self.add(it));
        }
    }

    /// Adds a header's value, and the part of it that a server would pick out.
    pub fn add_header(&mut self, name: &str, value: &str) {
        if !is_secret_name(name) {
            return self.add_guess(value);
        }
        self.add(value);
        for part in value.split([' ', ';', '=']).skip(1) {
            self.add_guess(part);
        }
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_from(0, text)
    }

    /// For text whose beginning was cut off, perhaps in the middle of a secret.
    pub fn redact_tail(&self, text: &str) -> String {
        let endings = self.forms.iter().flat_map(|form| {
            let starts = form.char_indices().map(|(start, _)| start);
            starts.map(|start| &form[start..])
        });
        let cut = endings.filter(|ending| text.starts_with(ending));
        self.redact_from(cut.map(str::len).max().unwrap_or(0), text)
    }

    /// Secrets may overlap, so all are found before any is removed.
    fn redact_from(&self, mut done: usize, text: &str) -> String {
        let found = self.forms.iter().flat_map(|form| text.match_indices(form));
        let mut spans: Vec<_> = found.map(|(at, form)| (at, at + form.len())).collect();
        spans.sort_unstable();
        let mut clean = String::with_capacity(text.len());
        for (start, end) in spans {
            if start >= done {
                clean.extend([&text[done..start], REDACTED]);
            }
            done = done.max(end);
        }
        clean + &text[done..]
    }

    fn add_guess(&mut self, value: &str) {
        const TRIVIAL: [&str; 8] = [
            "enabled",
            "disabled",
            "default",
            "required",
            "optional",
            "bearer",
            "application/json",
            "text/event-stream",
        ];
        let is_trivial = TRIVIAL.iter().any(|word| value.eq_ignore_ascii_case(word))
            || mcp_lockstep_spec::Revision::parse(value).is_some();
        if value.len() >= SHORTEST_GUESSED && !is_trivial {
            self.add(value);
        }
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        if TOKEN_VARIABLES.contains(&name) {
            self.add(value);
        } else if is_secret_name(name) {
            self.add_guess(value);
        } else if value.contains("://") {
            self.add_url(value);
        }
    }

    /// `--api-key VALUE`, `--api-key=VALUE`, `API_KEY=VALUE` and URLs.
    fn add_arguments(&mut self, words: &[String]) {
        for (index, word) in words.iter().enumerate() {
            self.add_url(word);
            let next = words.get(index + 1).filter(|next| !next.starts_with('-'));
            match (word.split_once('='), next) {
                (Some((name, value)), _) => self.add_variable(name, value),
                (None, Some(value)) if word.starts_with("--") => self.add_variable(word, value),
                _ => {}
            }
        }
    }

    fn add_url(&mut self, text: &str) {
        let Ok(url) = Url::parse(text) else { return };
        let written = url.password().unwrap_or(url.username());
        self.add_guess(written);
        self.add_guess(&percent_decoded(written));
        if let Some(basic) = basic_credentials(&url) {
            self.add(&basic);
        }
        let pairs = url.query().unwrap_or_default().split('&');
        for (name, value) in pairs.filter_map(|pair| pair.split_once('=')) {
            if is_secret_name(name) {
                self.add(value);
                self.add(&percent_decoded(value));
            }
        }
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Whether a variable, flag, header or query parameter of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 5] = ["secret", "password", "passwd", "passphrase", "credential"];
    const ENDINGS: [&str; 6] = ["token", "key", "keys", "auth", "authorization", "cookie"];
    const WORDS: [&str; 7] = ["pass", "pat", "jwt", "dsn", "sig", "signature", "bearer"];
    const ABOUT_ONE: [&str; 6] = ["file", "path", "dir", "sock", "type", "mode"];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    let is_about_one = words.clone().next_back().is_some_and(|last| ABOUT_ONE.contains(&last));
    let is_secret = |word: &str| {
        WORDS.contains(&word)
            || ENDINGS.iter().any(|ending| word.ends_with(ending))
            || ANYWHERE.iter().any(|part| word.contains(part))
    };
    let is_named_so = name.ends_with("_pwd") || words.any(is_secret);
    // Git numbers its settings GIT_CONFIG_KEY_0 and so on, and they hold mere names.
    !is_about_one && !name.starts_with("git_config_key") && is_named_so
}

/// A URL's user and password, as `Authorization: Basic` carries them.
pub fn basic_credentials(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (pair != ":").then(|| BASE64_STANDARD.encode(percent_decoded(&pair)))
}

fn percent_decoded(text: &str) -> String {
    // Escaped first, since the form decoder gives these three a meaning.
    let plain = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let pairs = form_urlencoded::parse(plain.as_bytes());
    pairs.map(|(decoded, _)| decoded).collect()
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python writes JSON.
fn ascii_escaped(text: &str) -> String {
    text.encode_utf16().fold(String::new(), |mut out, unit| {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => out.push(byte.into()),
            _ => _ = write!(out, "\\u{unit:04x}"),
        }
        out
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Command, Target};

    fn knowing(secrets: &[&str]) -> Secrets {
        let mut known = Secrets::default();
        secrets.iter().for_each(|secret| known.add(secret));
        known
    }

    #[test]
    fn every_source_of_secrets_is_covered() {
        let words = ["serve", "--api-key", "from-flag", "--port", "plain-port"];
        let env = [("DB_PASSWORD", "from-env"), ("KEYBOARD", "plain-env"), ("USE_AUTH", "true")];
        let mut settings = Settings::new(Target::Http {
            url: "http://me:from%2Fuser@localhost:{port}/?apiKey=from-query&v=plain-query".into(),
            spawn: Some(Command {
                words: words.map(String::from).into(),
                env: env.map(|(name, value)| (name.into(), value.into())).into(),
                cwd: None,
            }),
        });
        settings.credentials.token = Some("from-token".into());
        settings.credentials.headers = vec![("Authorization".into(), "Key from-header".into())];
        let secrets = Secrets::of(&settings);
        for source in ["-flag", "-env", "/user", "%2Fuser", "-query", "-token", "-header"] {
            assert_eq!(secrets.redact(&format!("from{source}")), REDACTED);
        }
        let harmless = "plain-port plain-env plain-query true";
        assert_eq!(secrets.redact(harmless), harmless);
    }

    #[test]
    fn escaped_and_overlapping_secrets_are_removed_whole() {
        let secrets = knowing(&["a\"b/é", "abcd", "cdef"]);
        for form in [r#"a\"b/é"#, r#"a\"b/\u00e9"#, r#"a\"b\/é"#, "a%22b%2F%C3%A9", "abcdef"] {
            assert_eq!(secrets.redact(&format!("<{form}>")), "<[redacted]>");
        }
    }

    #[test]
    fn a_secret_cut_in_half_is_removed_from_a_tail() {
        let redacted = knowing(&["hunter2-long"]).redact_tail("2-long, hunter2-long");
        assert_eq!(redacted, ", [redacted]");
    }

    #[test]
    fn a_secret_is_found_in_lines_pointers_and_the_json_of_go() {
        let mut secrets = Secrets::default();
        secrets.add("first-line-of-a-key\nsecond-line-of-a-key");
        secrets.add("a&b/c~d");
        for shown in ["second-line-of-a-key", r"a\u0026b/c~d", "a&b~1c~0d"] {
            assert_eq!(secrets.redact(shown), REDACTED);
        }
    }
}
