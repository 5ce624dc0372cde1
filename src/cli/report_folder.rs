//! Finds the folder that a command's reports go to, even if its flags or its configuration are in
//! error. A run that ends with exit 2 must not leave an earlier run's pass standing there.

use mcp_lockstep_core::files::read_text;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// None for a command that writes no reports.
pub fn of(words: &[OsString]) -> Option<PathBuf> {
    let (command, rest) = words.get(1..)?.split_first()?;
    let flags = rest.split(|word| word == "--").next()?;
    let has = |flag: &str| flags.iter().any(|word| word == flag) || value(flags, flag).is_some();
    let reads_configuration = match command.to_str()? {
        _ if has("--help") || has("-h") || has("--shipped") => return None,
        "init" | "check" | "fuzz" | "replay" | "shrink" | "pin" => true,
        "demo" | "merge" => false,
        _ => return None,
    };
    let configured = || reads_configuration.then(|| configured(flags)).flatten();
    let out = value(flags, "--out").or_else(configured).unwrap_or("lockstep-out".into());
    // `merge` refuses to write into one of its shards, whose report is an input.
    let is_out = |word: &OsString| Path::new(word).canonicalize().ok() == out.canonicalize().ok();
    let is_shard = |at: usize| is_out(&flags[at]) && (at == 0 || flags[at - 1] != "--out");
    (command != "merge" || !(0..flags.len()).any(is_shard)).then_some(out)
}

/// The `out` of the configuration file that these flags select.
pub fn configured(flags: &[OsString]) -> Option<PathBuf> {
    let path = value(flags, "--config").unwrap_or("lockstep.toml".into());
    let text = read_text(&path).ok()?;
    // Line by line, so that a mistake elsewhere in the file does not hide the key.
    let top = text.lines().take_while(|line| !line.trim_start().starts_with('['));
    let out = top.filter_map(|line| line.parse::<toml::Table>().ok()?.remove("out")).next()?;
    Some(path.parent()?.join(out.as_str()?))
}

/// From `--flag VALUE` or `--flag=VALUE`.
fn value(flags: &[OsString], flag: &str) -> Option<PathBuf> {
    let separate = flags.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].clone().into());
    let joined =
        |word: &OsString| Some(word.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into());
    separate.or_else(|| flags.iter().find_map(joined))
}
