//! Which faults and styles are switched on.

use super::{FAULTS, NOTES_FAULTS, NOTES_STYLES, STYLES};
use crate::error::Error;
use crate::store::Store;
use mcp_lockstep_spec::Revision;
use std::path::Path;
use std::sync::Arc;

/// The default is the correct server.
#[derive(Clone, Debug, Default)]
pub struct Config {
    faults: Arc<[&'static str]>,
    styles: Arc<[&'static str]>,
    /// The state of the notes application, if all sessions share it.
    store: Option<Arc<Store>>,
}

impl Config {
    /// A fault brings along the styles that it needs.
    pub fn new<S: AsRef<str>>(faults: &[S], styles: &[S]) -> Result<Self, Error> {
        let faults = look_up("fault", faults, [FAULTS, NOTES_FAULTS], |fault| fault.name)?;
        let styles = look_up("style", styles, [STYLES, NOTES_STYLES], |style| style.name)?;
        let needed = faults.iter().flat_map(|fault| fault.styles).copied();
        let mut config = Self {
            styles: styles.iter().map(|s| s.name).chain(needed).collect(),
            faults: faults.iter().map(|fault| fault.name).collect(),
            store: None,
        };
        if NOTES_FAULTS.iter().any(|fault| config.fault(fault.name))
            || NOTES_STYLES.iter().any(|style| config.style(style.name))
        {
            config = config.with_style("notes");
        }
        Ok(if config.style("notes-shared-store") { config.with_shared_store() } else { config })
    }

    /// Serves the notes application from this file, which other processes may use too.
    pub fn with_store_file(mut self, path: &Path) -> Result<Self, Error> {
        let store = Store::in_file(path).map_err(|cause| {
            Error::Usage(format!("cannot use {} as the store: {cause}", path.display()))
        })?;
        self.store = Some(Arc::new(store));
        Ok(self.with_style("notes"))
    }

    pub(super) fn with_shared_store(mut self) -> Self {
        self.store.get_or_insert_default();
        self
    }

    /// The store for a new session: the shared one, or else an empty one of its own.
    pub(super) fn session_store(&self) -> Arc<Store> {
        self.store.clone().unwrap_or_default()
    }

    pub(super) fn fault(&self, name: &str) -> bool {
        self.faults.contains(&name)
    }

    pub(super) fn style(&self, name: &str) -> bool {
        self.styles.contains(&name)
    }

    pub(super) fn with_style(mut self, name: &'static str) -> Self {
        self.styles = self.styles.iter().copied().chain([name]).collect();
        self
    }

    /// The revisions served, oldest first.
    pub(super) fn revisions(&self) -> impl Iterator<Item = Revision> {
        let only = self.styles.iter().find_map(|s| s.strip_prefix("only-"));
        Revision::ALL.into_iter().filter(move |revision| {
            let other_era = match revision.is_modern() {
                true => "legacy-only",
                false => "modern-only",
            };
            !self.style(other_era) && only.is_none_or(|only| only == revision.as_str())
        })
    }

    pub(super) fn serves_modern(&self) -> bool {
        self.revisions().any(Revision::is_modern)
    }

    pub(super) fn latest_legacy(&self) -> Option<Revision> {
        self.revisions().filter(|r| !r.is_modern()).last()
    }
}

fn look_up<T>(
    kind: &str,
    names: &[impl AsRef<str>],
    tables: [&'static [T]; 2],
    name_of: fn(&T) -> &str,
) -> Result<Vec<&'static T>, Error> {
    let find = |name: &str| {
        let row = tables.into_iter().flatten().find(|row| name_of(row) == name);
        row.ok_or_else(|| {
            Error::Usage(format!(
                "the specimen has no {kind} `{name}`; `specimen --list` names them"
            ))
        })
    };
    names.iter().map(|name| find(name.as_ref())).collect()
}
