//! Decides whose code holds a bug. Calling an author's bug inherited would let it pass the gate, and
//! calling an SDK's bug theirs sends them hunting, so in doubt the origin is unknown.

use super::sighting::{Sighting, is_distinctive};
use mcp_lockstep_core::finding::{Attribution, Origin};
use mcp_lockstep_model::Violation;
use mcp_lockstep_model::judgement::{METHOD_TRAIT, PLAIN_TRAIT};
use mcp_lockstep_model::lacks_arguments;
use mcp_lockstep_spec::sdk::{self, Breach, Recording};
use mcp_lockstep_spec::{Level, Transport, rules};

/// The traits that a tool's arguments can have. The others are the SDK's to deal with.
const ODD_VALUES: [&str; 5] = [
    "long string",
    "non-ASCII character",
    "line separator",
    "astral character",
    "control character",
];

/// What is known of the server under test.
#[derive(Clone, Copy, Default)]
pub struct Suspect {
    pub sdk: Option<&'static Recording>,
    /// It splits a list into pages, which no recorded server does, so its cursors are its own.
    pub paginates: bool,
}

pub fn attribute(suspect: Suspect, seen: &Sighting<'_>) -> Attribution {
    let rule = seen.violation.rule;
    let is_own_cursor = suspect.paginates && rule.id == rules::PAGINATION_INVALID_CURSOR.id;
    let may_be_inherited = !is_about_tools_alone(seen.violation) && !is_own_cursor;
    let inherited = suspect.sdk.filter(|_| may_be_inherited).and_then(|sdk| inherited(sdk, seen));
    inherited.unwrap_or_else(|| {
        let origin = if is_the_authors(suspect, seen) { Origin::Server } else { Origin::Unknown };
        Attribution { origin, ..Attribution::default() }
    })
}

/// Whether it is about what the author's tools do, in which an SDK has no part. A call without
/// `arguments` is an exception, since an SDK may refuse it before the tool sees it.
pub fn is_about_tools_alone(violation: &Violation) -> bool {
    matches!(violation.rule.level, Level::Contract | Level::Inferred)
        && violation.rule.id.starts_with("tools.")
        && !lacks_arguments(violation)
}

fn inherited(sdk: &Recording, seen: &Sighting<'_>) -> Option<Attribution> {
    let may_be_in_a_handler = !seen.violation.concerns.is_empty() || seen.is_about_a_lost_reply();
    let convinces = |breach: &Breach| is_distinctive(breach) || !may_be_in_a_handler;
    // HTTP+SSE is not recorded, but what an SDK does on both other transports it does there too.
    let transports = match seen.transport {
        Transport::Sse => vec![Transport::Stdio, Transport::Http],
        recorded => vec![recorded],
    };
    let known = sdk::known().iter().find(|it| {
        it.sdks.contains(&sdk.sdk)
            && transports.iter().all(|transport| it.transports.contains(transport))
            && seen.repeats(&it.rule, &it.breach)
            && convinces(&it.breach)
    });
    let is_recorded =
        |transport: &Transport| seen.in_recording(sdk, *transport).is_some_and(convinces);
    let fixed_in = match known {
        Some(known) => known.fixed_in.clone(),
        None if transports.iter().all(is_recorded) => later_release_without(sdk, seen),
        None => return None,
    };
    Some(Attribution { origin: Origin::Sdk, sdk: Some(sdk.package().to_owned()), fixed_in })
}

/// The SDK's next major release, if it was recorded on the same cases and never failed in this way.
fn later_release_without(sdk: &Recording, seen: &Sighting<'_>) -> Option<String> {
    let name = |release: &str| sdk_name(release).map(|it| it.trim_end_matches(char::is_numeric));
    let mut later = sdk::recordings().iter().skip_while(|it| it.sdk != sdk.sdk).skip(1);
    let next = later.find(|it| name(&it.sdk) == name(&sdk.sdk))?;
    let conduct = next.conduct(seen.transport, seen.violation.rule.id)?;
    let still_fails = conduct.breaches.iter().any(|it| it.cause == seen.violation.cause);
    // The later release's server is set up to check the Origin, which an upgrade alone does not do.
    let is_a_setting = seen.violation.rule.id == rules::HTTP_ORIGIN.id;
    (!still_fails && !is_a_setting).then(|| next.sdk.clone())
}

/// Such as `py1`.
fn sdk_name(release: &str) -> Option<&'static str> {
    mcp_lockstep_spec::SDKS.iter().find(|(_, known)| *known == release).map(|(name, _)| *name)
}

fn is_the_authors(suspect: Suspect, seen: &Sighting<'_>) -> bool {
    let violation = seen.violation;
    let candidates = suspect.sdk.map_or(sdk::recordings(), std::slice::from_ref);
    let an_sdk_does_it =
        candidates.iter().any(|it| seen.in_recording(it, seen.transport).is_some());
    let is_ordinary = |mark: &String| {
        mark == PLAIN_TRAIT || mark.starts_with(METHOD_TRAIT) || ODD_VALUES.contains(&&**mark)
    };
    let is_in_a_handler = !violation.concerns.is_empty()
        && !lacks_arguments(violation)
        && (!seen.is_about_a_lost_reply() || violation.marks().iter().all(is_ordinary));
    // No SDK prints to stdout or reports progress by itself.
    let is_output =
        [rules::STDIO_ONLY_MESSAGES.id, rules::PROGRESS_INCREASES.id].contains(&violation.rule.id);
    is_about_tools_alone(violation) || (!an_sdk_does_it && (is_in_a_handler || is_output))
}
