//! Holds the keys of causes, traits and excuses still. Findings' ids hash them, and baselines and
//! reports store them, so a key that has been released must never change.

use std::path::Path;

/// One line for each key. A key that several enums have is there as often. New keys are added
/// before a release.
const RELEASED: &str = include_str!("frozen_keys.txt");

#[test]
fn every_released_key_is_still_declared() {
    let mut declared = Vec::new();
    collect_keys(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut declared);
    let is_missing = |key: &&str| {
        let found = declared.iter().position(|declared| declared == key);
        found.map(|index| declared.swap_remove(index)).is_none()
    };
    let missing: Vec<_> = RELEASED.lines().filter(is_missing).collect();
    assert!(RELEASED.lines().count() > 200 && missing.is_empty(), "{missing:#?}");
}

fn collect_keys(path: &Path, keys: &mut Vec<String>) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|it| collect_keys(&it.unwrap().path(), keys));
    }
    let mut is_in_macro = false;
    for line in std::fs::read_to_string(path).unwrap().lines() {
        is_in_macro = line == "frozen_keys! {" || (is_in_macro && line != "}");
        let kind = match line.trim_start() {
            code if code.starts_with("//") => continue,
            code if code.starts_with("key: ") => "excuse",
            code if code.contains("_TRAIT: &str = ") => "trait",
            _ if is_in_macro => "variant",
            _ => continue,
        };
        keys.extend(line.split('"').nth(1).map(|key| format!("{kind} \"{key}\"")));
    }
}
