//! Knocks without good credentials, and follows the 401 as a client would.

use super::probed::Probed;
use super::questions;
use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::script::{Action, Script, Step};
use mcp_lockstep_core::trace::Trace;
use mcp_lockstep_model::Credential;
use mcp_lockstep_model::auth::{Evidence, Fetch};
use mcp_lockstep_model::names::FOREIGN_ORIGIN;
use mcp_lockstep_spec::{Revision, Transport};

/// Enough for the longest way to an issuer's metadata, even if the server keeps changing it.
const MAX_ROUNDS: usize = 8;

/// One case that holds all the evidence, so that a repro can be cut from it. None for an open server.
pub async fn case(probed: &Probed) -> Result<Option<(Script, Trace)>, Failure> {
    if probed.runner.transport() == Transport::Stdio {
        return Ok(None);
    }
    let run = |script: Script| async {
        let trace = probed.runner.run(&script, &probed.options).await?;
        Ok::<_, Failure>((Evidence::of(&trace.events), script))
    };
    let (mut evidence, mut script) =
        run(Script::of(knock(probed, Credential::None, "none"))).await?;
    if !evidence.is_guarded() {
        return Ok(None);
    }
    for _ in 0..MAX_ROUNDS {
        // The runner passes over a step for an origin that the user has not allowed.
        let steps = evidence.next_fetches().into_iter().map(fetch);
        let new: Vec<_> = steps.filter(|step| !script.steps.contains(step)).collect();
        if new.is_empty() {
            break;
        }
        script.steps.extend(new);
        (evidence, script) = run(script).await?;
    }
    script.steps.extend(knock(probed, Credential::Wrong, "wrong"));
    script.steps.extend(knock(probed, Credential::Expired, "expired"));
    script.steps.extend(knock(probed, Credential::Foreign, "foreign"));
    script.steps.extend(session_without_token(probed));
    let trace = probed.runner.run(&script, &probed.options).await?;
    Ok(Some((script, trace)))
}

/// The first request of a client, in a session of its own in case it is accepted.
fn knock(probed: &Probed, token: Credential, session: &str) -> Vec<Step> {
    let served = probed.options.facts.offers.keys().copied();
    let revision = handshake_revision(probed).or(served.last());
    let (opening, _) =
        questions::script(&probed.profile, revision.unwrap_or(Revision::LATEST_LEGACY), &[]);
    let first = opening.steps.into_iter().take(1);
    first.map(|step| Step { token, session: Some(session.into()), ..step }).collect()
}

/// Opens a session with the user's credentials, then goes on without them.
fn session_without_token(probed: &Probed) -> Vec<Step> {
    let Some(revision) = handshake_revision(probed) else {
        return Vec::new();
    };
    let (mut script, _) = questions::script(&probed.profile, revision, &["tools/list"]);
    if let Some(last) = script.steps.last_mut() {
        (last.token, last.follow) = (Credential::None, false);
    }
    script.steps
}

fn handshake_revision(probed: &Probed) -> Option<Revision> {
    let mut served = probed.options.facts.offers.keys().copied();
    served.rfind(|revision| !revision.is_modern())
}

fn fetch(Fetch { url, from_browser }: Fetch) -> Step {
    let mut step = Step::new(Action::Http { method: "GET".into(), url: Some(url) });
    if from_browser {
        step.headers.insert("origin".into(), FOREIGN_ORIGIN.into());
    }
    step
}
