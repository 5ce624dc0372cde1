//! The rule catalogue: one static for each rule in `rules/*.toml`.

use crate::{Binds, Citation, Level, Revision, Rule, Transport};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

pub fn find(id: &str) -> Option<&'static Rule> {
    let index = ALL.binary_search_by_key(&id, |rule| rule.id).ok()?;
    Some(ALL[index])
}
