//! The guides stay true.

use crate::support::{repository, run_guide};
use regex::Regex;
use std::path::Path;

#[cfg(unix)]
#[test]
fn the_configuration_guide_runs() {
    assert!(run_guide("docs/configuration.md").report().strict);
}

#[cfg(unix)]
#[test]
fn the_nightly_guide_runs() {
    assert_eq!(run_guide("docs/nightly.md").report().findings[0].rule, "lifecycle.init-once");
}

#[cfg(unix)]
#[test]
fn the_guides_for_a_first_run_and_its_findings_run() {
    for page in ["docs/first-run.md", "docs/reading-a-finding.md"] {
        run_guide(page);
    }
    assert_eq!(run_guide("docs/tools.md").report().findings[0].rule, "tools.concurrent-writes");
}

/// The anchors that GitHub gives to the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    text.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in pages.chain(["README.md", "CHANGELOG.md"].map(repository)) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |anchor: regex::Match<'_>| anchors(&file).contains(&anchor.as_str().into());
            if !file.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            count += 1;
        }
    }
    assert!(count > 100 && broken.is_empty(), "{broken:#?}");
}
