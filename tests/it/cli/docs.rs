//! The guides stay true.

use crate::support::run_guide;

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
