//! Learns what a server speaks and offers, in throwaway processes and sessions.

mod auth;
mod obstacle;
mod permissions;
mod probed;
mod questions;
mod reference;
mod survey;

pub use obstacle::Obstacle;
pub use permissions::{unmatched_globs, unmatched_values};
pub use probed::Probed;
pub use reference::join;

use crate::runner::Runner;
use crate::secrets::{Secrets, sends_redacted};
use crate::settings::{Settings, Target};
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::profile::Profile;
use mcp_lockstep_core::script::Script;
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_core::transcript;
use mcp_lockstep_model::{Credential, Event, Facts, judge};
use mcp_lockstep_spec::Revision;
use survey::Survey;

/// Learns every revision, and how the server guards itself. An obstacle is left in the result
/// when there is something to judge in spite of it.
pub async fn probe(runner: &Runner, settings: &Settings) -> Result<Probed, Failure> {
    let mut probed = survey(runner, settings, |_| true).await?;
    if let Some(Obstacle::Silent(cause) | Obstacle::Refused(cause)) = probed.obstacle {
        return Err(Failure::Untestable(cause));
    }
    let guard = auth::case(&probed).await?;
    probed.cases.extend(guard);
    probed.profile.bad_credentials = bad_credentials(&probed.cases, settings);
    Ok(probed)
}

/// Learns only what it takes to judge these scripts, and goes on past any obstacle.
pub async fn for_scripts(
    runner: &Runner,
    settings: &Settings,
    scripts: &[&Script],
) -> Result<Probed, Failure> {
    let text: String = scripts.iter().map(|script| script.to_jsonl()).collect();
    let matters = |revision: Revision| {
        settings.revisions.contains(&revision)
            || text.contains(revision.as_str())
            // Its answer can advertise any revision.
            || text.contains("server/discover")
    };
    survey(runner, settings, matters).await
}

async fn survey(
    runner: &Runner,
    settings: &Settings,
    matters: impl Fn(Revision) -> bool,
) -> Result<Probed, Failure> {
    let client = configured_profile(runner, settings)?;
    let survey = Survey::take(runner, settings, &client, matters).await?;
    let mut profile = client.clone();
    let options = survey.options();
    let facts = &options.facts;
    let obstacle = survey.obstacle();
    if obstacle.is_none() {
        profile.revisions = chosen_revisions(facts, &settings.revisions)?;
    }
    profile.transport = survey.runner.transport();
    profile.denied = permissions::matching_tools(facts, "--deny-tool", &settings.deny_tools)?;
    profile.callable = &permissions::allowed_tools(facts, settings)? - &profile.denied;
    profile.facts = facts.clone();

    let mut cases = Vec::new();
    for (revision, script, mut trace) in survey.cases {
        if settings.revisions.is_empty() || settings.revisions.contains(&revision) {
            trace.judgement = judge(trace.transport, facts.clone(), &trace.events);
            cases.push((script, trace.without_fixture_path()));
        }
    }
    Ok(Probed { runner: survey.runner, options, profile, cases, obstacle, against: None })
}

/// The part of the profile that comes from the user.
fn configured_profile(runner: &Runner, settings: &Settings) -> Result<Profile, Failure> {
    let setup = settings.setup.as_deref().map(|path| {
        let mut setup = transcript::read(path)?;
        if let Some(cause) = sends_redacted(path.display(), &setup) {
            return Err(Failure::Usage(cause));
        }
        Secrets::of(settings).fill(path.display(), &mut setup).map(|()| setup)
    });
    let fixture_paths = settings.fixture.as_deref().map(permissions::fixture_paths);
    Ok(Profile {
        fixture_paths: fixture_paths.transpose()?.unwrap_or_default(),
        values: settings.values.clone(),
        client_info: settings.client_info.clone(),
        client_capabilities: settings.client_capabilities.clone(),
        setup: setup.transpose()?.unwrap_or_default().steps,
        oversized: settings.oversized.unwrap_or(!runner.is_remote()),
        // Not measured, so that a seed means the same cases on every machine.
        costly_starts: matches!(settings.target, Target::Stdio(_)),
        ..Profile::generic()
    })
}

fn chosen_revisions(facts: &Facts, asked: &[Revision]) -> Result<Vec<Revision>, Failure> {
    let served = facts.offers.keys().copied();
    if let Some(missing) = asked.iter().find(|revision| !facts.serves(**revision)) {
        let served: Vec<_> = served.map(Revision::as_str).collect();
        return Err(Failure::Untestable(format!(
            "the server does not serve --revision {missing}; it serves {}",
            served.join(", ")
        )));
    }
    Ok(served.filter(|revision| asked.is_empty() || asked.contains(revision)).collect())
}

fn bad_credentials(cases: &[(Script, Trace)], settings: &Settings) -> Vec<Credential> {
    let mut events = cases.iter().flat_map(|(_, trace)| &trace.events);
    let guarded = events.any(|event| matches!(event, Event::Head { status: 401, .. }));
    let given = &settings.credentials;
    let candidates = [
        (Credential::None, true),
        (Credential::Wrong, true),
        (Credential::Expired, given.expired_token.is_some()),
        (Credential::Foreign, given.foreign_token.is_some()),
    ];
    let at_hand = candidates.into_iter().filter(|(_, have)| guarded && *have);
    at_hand.map(|(credential, _)| credential).collect()
}
