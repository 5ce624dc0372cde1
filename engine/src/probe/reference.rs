//! Works out what can be sent to both the target and the server that it is held against.

use super::probed::Probed;
use crate::property::Reference;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_model::Facts;
use mcp_lockstep_spec::Transport;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The target's probe, with a profile and time-outs that suit both servers.
pub fn join(mut target: Probed, reference: Probed) -> Probed {
    let (own, other) = (&mut target.options, &reference.options);
    own.timeout = own.timeout.max(other.timeout);
    own.call_timeout = own.call_timeout.max(other.call_timeout);
    own.hang_timeout = own.hang_timeout.max(other.hang_timeout);
    own.startup = own.startup.max(other.startup);
    own.client.pace = own.client.pace.max(other.client.pace);
    Probed {
        profile: shared_profile(target.profile, reference.profile),
        // They were judged by the specification, which is not what was asked.
        cases: Vec::new(),
        against: Some(Reference {
            runner: reference.runner,
            facts: reference.options.facts,
            target_facts: target.options.facts.clone(),
        }),
        ..target
    }
}

/// Cases are made from the reference's schemas, since those are what its clients go by.
fn shared_profile(target: Profile, mut shared: Profile) -> Profile {
    shared.facts = Arc::new(with_shared_items(&shared.facts, &target.facts));
    shared.callable = &shared.callable & &target.callable;
    shared.denied.extend(target.denied);
    // Without a shared revision, only the openings are compared.
    if shared.revisions.iter().any(|revision| target.revisions.contains(revision)) {
        shared.revisions.retain(|revision| target.revisions.contains(revision));
    }
    shared.bad_credentials.retain(|credential| target.bad_credentials.contains(credential));
    shared.oversized &= target.oversized;
    shared.costly_starts = true;
    if shared.transport != target.transport {
        shared.transport = Transport::Stdio;
    }
    shared
}

fn with_shared_items(reference: &Facts, target: &Facts) -> Facts {
    let (mut shared, mut target) = (reference.clone(), target.clone());
    let mut listed: [BTreeSet<String>; 4] = Default::default();
    for offer in target.offers.values_mut() {
        for (names, (list, key)) in listed.iter_mut().zip(offer.keyed_lists()) {
            names.extend(list.iter().map(|item| item[key].to_string()));
        }
    }
    for offer in shared.offers.values_mut() {
        for (names, (list, key)) in listed.iter().zip(offer.keyed_lists()) {
            let is_shared = |item: &Value| names.contains(&item[key].to_string());
            if !list.iter().all(is_shared) {
                Arc::make_mut(list).retain(is_shared);
            }
        }
    }
    shared
}
