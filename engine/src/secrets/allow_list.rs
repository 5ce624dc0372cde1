//! The kinds of text that are known to hold no secret. Whatever is not recognised here is withheld.

use super::names::{is_identifier, is_secret_name};
use mcp_lockstep_spec::rules;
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
/// The values of on/off settings. These are not passwords, even in a variable such as `USE_AUTH`.
const SWITCHES: &str = "0 1 true false yes no on off none null enabled disabled default required \
    optional bearer basic oauth";
const EXTENSIONS: &str = "cjs conf csproj csv db dll env exe go ini jar js json jsonl lock log md \
    mjs mts pem php py rb sh sock sqlite sqlite3 toml ts tsx txt wasm xml yaml yml";
/// How a word begins in the name of a setting whose value is a port, an amount or a version.
const NUMERIC_NAMES: &str = "addr address bind buffer bytes count delay depth duration http https \
    interval length limit listen max millis port rate revision seconds seed size sse time timeout \
    ttl version wait year";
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
    // An operand has no name to judge it by, and may be the script that the command runs.
    if name.is_empty() {
        return is_plain(value) || is_path(value, folder);
    }
    let is_unexplained_number = could_be_pin(value) && !names_a_number(name);
    let is_file = is_path(value, folder) && !could_be_password(value, folder);
    (is_plain(value) && !is_unexplained_number) || is_file
}

/// Whether it is a number of four digits or more that is not round, as 5000 and 4096 are.
fn could_be_pin(value: &str) -> bool {
    let is_round = |number: u64| number.is_power_of_two() || number.is_multiple_of(100);
    value.len() >= 4 && value.parse().is_ok_and(|number| !is_round(number))
}

/// Whether the name explains a number as a port or an amount. One letter counts, for `-p 8931`.
fn names_a_number(name: &str) -> bool {
    let name = name.trim_start_matches('-').to_ascii_lowercase();
    let is_numeric = |word: &str| {
        NUMERIC_NAMES.split(' ').any(|known| word.starts_with(known)) || word.ends_with("port")
    };
    name.len() == 1 || name.split(['-', '_', '.']).any(is_numeric)
}

/// Whether only its extension suggests a file, as in `S3cret.py`: it names no folder, no such file
/// exists, and it has the capitals or digits that a password usually has.
pub(super) fn could_be_password(text: &str, folder: &Path) -> bool {
    let stem = text.rsplit_once('.').map_or(text, |(stem, _)| stem);
    stem.contains(|c: char| c.is_uppercase() || c.is_ascii_digit() || c == '@')
        && !text.contains(['/', '\\'])
        && !exists(text, folder)
}

/// Whether it is an address, the id of one of our rules, or made of everyday words and short numbers.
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
    is_compound || is_address() || rules::find(text).is_some()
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
