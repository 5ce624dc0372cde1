//! `--sandbox` and `--deny-tool`. The tests that need bubblewrap are ignored by `cargo test`, and
//! `.ci/run` runs them.

#[cfg(unix)]
mod denied_tools;
#[cfg(target_os = "linux")]
mod isolation;
#[cfg(target_os = "linux")]
mod judging;
#[cfg(unix)]
mod refusals;
