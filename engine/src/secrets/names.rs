//! Recognises the names of variables, flags and headers that usually hold a secret.
//!
//! A name is never what makes a value safe to show. It only adds to what is hidden: `test` is an
//! ordinary word, except after `--password`.

pub const TOKEN_VARIABLES: [&str; 3] =
    ["MCP_LOCKSTEP_TOKEN", "MCP_LOCKSTEP_EXPIRED_TOKEN", "MCP_LOCKSTEP_FOREIGN_TOKEN"];

/// Whether a variable, flag, header or query parameter of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 5] = ["secret", "password", "passwd", "passphrase", "credential"];
    const ENDINGS: [&str; 6] = ["token", "key", "keys", "auth", "authorization", "cookie"];
    const WORDS: [&str; 7] = ["pass", "pat", "jwt", "dsn", "sig", "signature", "bearer"];
    const ABOUT_ONE: [&str; 6] = ["file", "path", "dir", "sock", "type", "mode"];
    // These count only as the last word, since `--pin-version` is about something else.
    const LAST_WORDS: [&str; 5] = ["pin", "pincode", "passcode", "otp", "totp"];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    let last = words.clone().next_back().unwrap_or_default();
    let is_secret = |word: &str| {
        WORDS.contains(&word)
            || ENDINGS.iter().any(|ending| word.ends_with(ending))
            || ANYWHERE.iter().any(|part| word.contains(part))
    };
    let is_named_so = name.ends_with("_pwd") || LAST_WORDS.contains(&last) || words.any(is_secret);
    // Git numbers its settings GIT_CONFIG_KEY_0 and so on, and they hold mere names.
    !ABOUT_ONE.contains(&last) && !name.starts_with("git_config_key") && is_named_so
}

/// The same for a key inside a value, such as a connection string. There `Pwd` is a password,
/// while the variable `PWD` is a folder.
pub(super) fn is_secret_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("pwd") || is_secret_name(key)
}

/// Whether `text` has the form of a name that a person chose, and not that of a random string.
pub fn is_identifier(text: &str) -> bool {
    let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && count(u8::is_ascii_digit) <= 3
        // One case throughout, or camel case.
        && (lower == 0 || upper * 3 <= lower + 3)
}

/// Splits `NAME=VALUE` or `--flag=VALUE`. The padding at the end of base64 is not such a sign.
pub(super) fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let is_padding = value.bytes().all(|byte| byte == b'=');
    (is_identifier(name.trim_start_matches('-')) && !is_padding).then_some((name, value))
}
