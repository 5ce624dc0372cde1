//! The tools and paths that generated cases may touch.

use crate::settings::Settings;
use globset::{Glob, GlobMatcher};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_model::Facts;
use serde_json::Value;
use std::collections::{BTreeSet, VecDeque};
use std::fs::DirEntry;
use std::path::Path;

const MOST_FIXTURE_PATHS: usize = 200;

/// The tools that `--allow-tool` names and those that declare themselves harmless, or every tool of
/// a server in a sandbox.
pub fn allowed_tools(facts: &Facts, settings: &Settings) -> Result<BTreeSet<String>, Failure> {
    let mut allowed = matching_tools(facts, "--allow-tool", &settings.allow_tools)?;
    // The oldest revision has no annotations, so a listing without any says nothing against a tool.
    let doubted: BTreeSet<_> = listed(facts)
        .filter(|(_, tool)| tool["annotations"].is_object() && !is_harmless(tool))
        .map(|(name, _)| name)
        .collect();
    let safe = listed(facts)
        .filter(|(name, tool)| settings.sandbox || (is_harmless(tool) && !doubted.contains(name)));
    allowed.extend(safe.map(|(name, _)| name.to_owned()));
    Ok(allowed)
}

/// The listed tools that match one of the globs of this flag.
pub fn matching_tools(
    facts: &Facts,
    flag: &str,
    globs: &[String],
) -> Result<BTreeSet<String>, Failure> {
    let matchers: Result<Vec<_>, _> = globs.iter().map(|it| matcher(it)).collect();
    let matchers = matchers.map_err(|cause| Failure::Usage(format!("{flag}: {cause}")))?;
    let matching = listed(facts).filter(|(name, _)| matchers.iter().any(|it| it.is_match(name)));
    Ok(matching.map(|(name, _)| name.to_owned()).collect())
}

pub fn unmatched_globs<'a>(facts: &Facts, globs: &'a [String]) -> Vec<&'a String> {
    let matches_none = |glob: GlobMatcher| !listed(facts).any(|(name, _)| glob.is_match(name));
    let unmatched = globs.iter().filter(|it| matcher(it).is_ok_and(matches_none));
    unmatched.collect()
}

/// The names in `--value` that no schema of a callable tool mentions.
pub fn unmatched_values(profile: &Profile) -> impl Iterator<Item = &String> {
    let is_used = |name: &str| {
        listed(&profile.facts).filter(|(tool, _)| profile.callable.contains(*tool)).any(
            |(tool, json)| {
                let parameter = name.strip_prefix(&format!("{tool}.")).unwrap_or(name);
                json["inputSchema"].to_string().contains(&format!("{}:", Value::from(parameter)))
            },
        )
    };
    profile.values.iter().map(|(name, _)| name).filter(move |name| !is_used(name))
}

fn listed(facts: &Facts) -> impl Iterator<Item = (&str, &Value)> {
    let tools = facts.offers.values().flat_map(|offer| offer.tools.iter());
    tools.filter_map(|tool| Some((tool["name"].as_str()?, tool)))
}

fn is_harmless(tool: &Value) -> bool {
    let hints = &tool["annotations"];
    hints["readOnlyHint"] == true && hints["openWorldHint"] == false
}

fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(glob)?.compile_matcher())
}

/// The fixture's files and folders, the shallowest if there are many. Links could lead out of it.
pub fn fixture_paths(fixture: &Path) -> Result<Vec<String>, Failure> {
    let mut paths = vec!["{fixture}".to_owned()];
    let mut folders = VecDeque::from([(fixture.to_owned(), paths[0].clone())]);
    while paths.len() < MOST_FIXTURE_PATHS
        && let Some((folder, prefix)) = folders.pop_front()
    {
        let listing = std::fs::read_dir(&folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = listing.map_err(|cause| Failure::unreadable(&folder, &cause))?;
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            let (Ok(kind), Ok(name)) = (entry.file_type(), entry.file_name().into_string()) else {
                continue;
            };
            let path = format!("{prefix}/{name}");
            // The many files of a folder such as `.git` would crowd out those that tools are for.
            if kind.is_dir() && !name.starts_with('.') {
                folders.push_back((entry.path(), path.clone()));
            }
            if !kind.is_symlink() {
                paths.push(path);
            }
        }
    }
    paths.truncate(MOST_FIXTURE_PATHS);
    paths.sort();
    Ok(paths)
}
