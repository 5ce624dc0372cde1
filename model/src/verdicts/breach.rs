//! Describes one way in which a rule was broken.

use super::keys::FrozenKey;
use crate::wire::concerns;
use std::collections::BTreeSet;

/// What a feature knows of a [`Violation`], whose fields these are.
#[derive(Default)]
pub struct Breach {
    pub(super) cause: String,
    pub(super) summary: String,
    pub(super) allowed: Option<String>,
    pub(super) concerns: BTreeSet<String>,
    pub(super) crash_site: Option<String>,
    pub(super) traits: BTreeSet<String>,
    pub(super) earlier_traits: BTreeSet<String>,
    pub(super) timed_out: bool,
}

impl Breach {
    pub fn new(cause: impl FrozenKey, summary: impl Into<String>) -> Self {
        Self { cause: cause.to_string(), summary: summary.into(), ..Self::default() }
    }

    /// Says what was allowed more exactly than the rule's own text does.
    pub fn allowing(mut self, allowed: impl Into<String>) -> Self {
        self.allowed = Some(allowed.into());
        self
    }

    /// Names the tool, prompt or resource at fault, where that is not what the request names.
    pub fn concerning(mut self, kind: &str, name: &str) -> Self {
        self.concerns.insert(concerns::name(kind, name));
        self
    }

    pub fn with_concerns(mut self, concerns: BTreeSet<String>) -> Self {
        self.concerns.extend(concerns);
        self
    }

    /// The server died. `site` is empty if it did not say where.
    pub fn death(mut self, site: String) -> Self {
        self.crash_site = Some(site);
        self
    }

    pub fn with_traits(mut self, traits: impl IntoIterator<Item = String>) -> Self {
        self.traits.extend(traits);
        self
    }

    pub fn with_earlier_traits(mut self, earlier_traits: impl IntoIterator<Item = String>) -> Self {
        self.earlier_traits.extend(earlier_traits);
        self
    }

    pub fn timed_out(mut self) -> Self {
        self.timed_out = true;
        self
    }
}
