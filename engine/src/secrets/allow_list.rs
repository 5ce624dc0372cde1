//! The kinds of text that are known to hold no secret. Whatever is not recognised here is withheld.

use super::names::{is_identifier, is_secret_name};
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

/// Subcommands, transports, log levels and other everyday words of a server's command line.
const VOCABULARY: &str = "\
    admin all alpha api app apps auto beta bin both bridge bypass cli client config core data db \
    debug default dev development disable disabled dist dlx en enable enabled endpoint error \
    events exec false fatal full gateway headless host http https inf info internal io jar json latest \
    legacy level listen local localhost log logs main mcp memory message messages minimal mode \
    modern no node none null off on only port prod production project proxy public python quiet \
    read readonly release remote rpc run sandbox serve server servers service silent specimen \
    src sse stable stage staging start stateful stateless stderr stdin stdio stdout stream \
    streamable streamablehttp strict test testing tests text tmp tool tools trace transport true \
    us utc utf verbose warn warning web workspace write ws yes {fixture} {port}";
/// What a switch is set to. These are no password, even in a variable such as `USE_AUTH`.
const SWITCHES: &str = "0 1 true false yes no on off none null enabled disabled default required \
    optional bearer basic oauth";
const EXTENSIONS: &str = "cjs conf csproj csv db dll env exe go ini jar js json jsonl lock log md \
    mjs mts pem php py rb sh sock sqlite sqlite3 toml ts tsx txt wasm xml yaml yml";
/// Flags whose value is one of a list of names, as those of the `specimen` command are.
const CHOICES: &str = "fault style";
const UNITS: &str = "ms s m h d b k kb kib mb mib g gb gib";

pub(super) fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn is_switch(value: &str) -> bool {
    value.is_empty() || is_among(SWITCHES, value)
}

/// Whether the value of the flag, variable or parameter `name` may be shown. Relative paths start
/// at `folder`.
pub(super) fn is_safe_value(name: &str, value: &str, folder: &Path) -> bool {
    if is_secret_name(name) {
        // A bare word could be a password that happens to be a folder's name too.
        return is_switch(value) || (value.contains(['/', '\\', '.']) && exists(value, folder));
    }
    let is_choice = is_among(CHOICES, name.trim_start_matches('-'))
        && value.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".:-".contains(c));
    is_choice || is_plain(value) || is_path(value, folder)
}

/// Whether it is made of everyday words, short numbers and addresses alone.
pub(super) fn is_plain(text: &str) -> bool {
    const MOST_DIGITS: usize = 10;
    let is_address = || {
        let text = text.replace("{port}", "1");
        text.parse::<IpAddr>().is_ok() || text.parse::<SocketAddr>().is_ok()
    };
    let is_known = |piece: &str| {
        piece.len() <= 1 || is_number(piece) || is_among(VOCABULARY, piece) || is_switch(piece)
    };
    let is_compound = text.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS
        && text.split(['-', '_', '.', ':', '/', ',']).all(is_known);
    is_compound || is_address()
}

/// A port, a version, or a round size or duration, but nothing with enough digits to be a key.
fn is_number(text: &str) -> bool {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let is_round =
        |number: u64| number.is_power_of_two() || digits.trim_end_matches('0').len() <= 3;
    digits.parse().is_ok_and(|number| digits.len() <= 5 || is_round(number))
        && (unit.is_empty() || is_among(UNITS, unit))
}

/// A file or folder that exists, or text that can only be meant as the path of one.
pub(super) fn is_path(text: &str, folder: &Path) -> bool {
    let is_anchored = ["./", "../", "~/", "{fixture}/"].iter().any(|it| text.starts_with(it));
    let has_extension = text.rsplit_once('.').is_some_and(|(_, it)| is_among(EXTENSIONS, it));
    let is_in_known_folder = || {
        let parent = Path::new(text).parent().filter(|parent| parent.file_name().is_some());
        parent.is_some_and(|parent| folder.join(parent).is_dir())
    };
    let is_spelled_so = text.chars().all(|c| c.is_alphanumeric() || "/\\._-~@{}".contains(c));
    exists(text, folder)
        || (is_spelled_so && (is_anchored || has_extension || is_in_known_folder()))
}

fn exists(path: &str, folder: &Path) -> bool {
    folder.join(path).exists()
}

/// The name of a flag, with no value attached to it as in `-pPASSWORD`.
pub(super) fn is_flag(word: &str) -> bool {
    const OF_FLAGS: &str = "access apikey auth key pass password secret token url user";
    match (word.strip_prefix("--"), word.strip_prefix('-')) {
        (Some(name), _) => name.is_empty() || is_identifier(name),
        (None, Some(name)) => {
            let is_known = |piece| is_plain(piece) || is_among(OF_FLAGS, piece);
            is_identifier(name) && (name.len() <= 3 || name.split(['-', '_']).all(is_known))
        }
        (None, None) => false,
    }
}

/// The form of a program's, package's, module's or image's name, with any version.
pub(super) fn is_package(word: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "/\\._-@:+~^<>=[],{}".contains(c);
    let has_login = word
        .split_once('@')
        .is_some_and(|(before, version)| before.contains(':') && !version.starts_with("sha256:"));
    // An equals sign is fine only in a version's constraint.
    let has_value = word.replace("==", "").replace(">=", "").replace("<=", "").contains('=');
    word.chars().all(is_allowed) && !word.contains("://") && !has_login && !has_value
}
