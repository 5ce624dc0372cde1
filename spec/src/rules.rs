//! The rule catalogue: one static for each rule in `rules/*.toml`.

use crate::{Binds, Citation, Level, Revision, Rule, SdkBehaviour, Transport};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

pub fn find(id: &str) -> Option<&'static Rule> {
    let index = ALL.binary_search_by_key(&id, |rule| rule.id).ok()?;
    Some(ALL[index])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SDKS;

    #[test]
    fn every_rule_is_found_by_its_id() {
        for rule in ALL {
            assert_eq!(find(rule.id), Some(*rule));
        }
        assert_eq!(find("lifecycle"), None);
    }

    #[test]
    fn a_rule_applies_only_where_it_is_cited() {
        assert!(JSONRPC_BATCH.applies(Revision::V2025_03_26, Transport::Stdio));
        assert!(!JSONRPC_BATCH.applies(Revision::V2025_06_18, Transport::Stdio));
        assert!(!HTTP_ORIGIN.applies(Revision::V2025_03_26, Transport::Stdio));
    }

    #[test]
    fn streamable_http_keeps_its_own_rules_in_an_older_session() {
        let in_oldest = |rule: &Rule, transport| rule.revision_in(Revision::V2024_11_05, transport);
        assert_eq!(in_oldest(&HTTP_SESSION_ENDED, Transport::Http), Some(Revision::V2025_03_26));
        assert_eq!(in_oldest(&HTTP_ORIGIN, Transport::Sse), Some(Revision::V2024_11_05));
        assert_eq!(in_oldest(&JSONRPC_BATCH, Transport::Http), None);
    }

    #[test]
    fn recorded_behaviour_names_known_sdks() {
        let seen = ALL.iter().flat_map(|rule| rule.sdks);
        for name in seen.flat_map(|seen| seen.names()) {
            assert!(SDKS.iter().any(|(known, _)| *known == name), "{name}");
        }
    }
}
