//! Checks for faults that take several notes to show. Each lets every way of mending it pass.

use super::borrowing::{Loan, session_of};
use super::checks::Check;
use super::notes::{self, Pattern};
use super::showing::{Showing, varies};
use super::symptom::Joint;
use super::turns::{ACKNOWLEDGED, Turn};
use mcp_lockstep_model::Credential;
use mcp_lockstep_model::names::{SESSION_HEADER, TURNED_AWAY};
use serde_json::Value;

const CHALLENGE: &str = "header:www-authenticate";
/// The members that make a document OAuth metadata, or that a rule follows further.
const METADATA: [&str; 6] = [
    "/resource",
    "/authorization_servers",
    "/scopes_supported",
    "/issuer",
    "/authorization_endpoint",
    "/token_endpoint",
];

fn of_step<const N: usize>(turn: &Turn, facts: [&str; N]) -> Pattern {
    [notes::step(turn.number)].into_iter().chain(facts.map(str::to_owned)).collect()
}

/// What shows that a request is no longer turned away.
pub fn recovered(turn: &Turn) -> Pattern {
    let served = TURNED_AWAY.map(|status| format!("!status={status}"));
    [of_step(turn, ["status"]), served.into()].concat()
}

impl Showing<'_> {
    pub fn joint_checks(
        &self,
        joint: Joint,
        again: &Self,
        claim: String,
    ) -> Result<Vec<Check>, String> {
        let unseen = "the fault shows in nothing that the server sent";
        let turn = self.turn_at_fault().ok_or(unseen)?;
        Ok(match joint {
            Joint::RepeatedSession => {
                let pattern = self.repeated_session(turn).ok_or(unseen)?;
                vec![Check::Forbid { claim, tolerated: 0, pattern }]
            }
            Joint::UnannouncedChange => {
                self.unannounced_change(turn, again, claim).ok_or(unseen)?
            }
            Joint::UnannouncedEnd => vec![
                Check::Provided(of_step(turn, [ACKNOWLEDGED])),
                Check::Provided(of_step(turn, ["ended"])),
                Check::Unless(of_step(turn, ["/method=\"notifications/cancelled\""])),
                Check::Expect { claim, pattern: of_step(turn, ["answered"]) },
            ],
            Joint::Outage => vec![
                Check::Unless(vec!["header:retry-after".into()]),
                Check::Expect { claim, pattern: recovered(turn) },
            ],
            Joint::Discovery => {
                let mut checks = self.discovery();
                if checks != again.discovery() {
                    return Err(varies("challenge or metadata"));
                }
                let pattern = of_step(turn, ["status"]);
                checks.push(Check::Forbid { claim, tolerated: 0, pattern });
                checks
            }
        })
    }

    fn repeated_session(&self, turn: &Turn) -> Option<Pattern> {
        let id = turn.answer.headers.get(SESSION_HEADER)?;
        let has_it = |it: &&Turn| it.answer.headers.get(SESSION_HEADER) == Some(id);
        let holder = self.turns.all.iter().filter(has_it).find(|it| it.number != turn.number)?;
        let same = session_of(holder)?.mark();
        Some(of_step(turn, [&format!("header:{SESSION_HEADER}={same}")]))
    }

    fn unannounced_change(&self, later: &Turn, again: &Self, claim: String) -> Option<Vec<Check>> {
        let feature = &self.violation.cause;
        let list = format!("/result/{feature}");
        let names = |turn: &Turn| {
            let items = turn.answer.reply.as_ref()?.pointer(&list)?.as_array()?;
            let is_whole = turn.message.json()?["params"]["cursor"].is_null();
            is_whole.then(|| items.iter().map(|it| it["name"].clone()).collect::<Vec<Value>>())
        };
        let is_listing = |it: &&Turn| it.step.session == later.step.session && names(it).is_some();
        let first = self.turns.all.iter().find(is_listing)?;
        let lost = |(has, lacks): (&Turn, &Turn)| {
            let kept = names(lacks)?;
            let index = names(has)?.iter().position(|it| it.is_string() && !kept.contains(it))?;
            let name = Loan::new(has, &format!("{list}/{index}/name"))?;
            let repeated = again.turns.all.get(has.number - 1).and_then(names);
            // A list's order may vary, and so may a name; hardly both.
            let name = match repeated.is_some_and(|names| names.contains(&name.value)) {
                true => self.turns.fact(&name.value.to_string()),
                false => name.json(),
            };
            let listed = format!("{list}/*/name={name}");
            let lacking = of_step(lacks, [&list, "!/result/nextCursor", &format!("!{listed}")]);
            Some((of_step(has, [&listed]), lacking))
        };
        let (having, lacking) = [(first, later), (later, first)].into_iter().find_map(lost)?;
        let notice = vec![format!("/method=\"notifications/{feature}/list_changed\"")];
        Some(vec![
            Check::Provided(vec![format!("/result/capabilities/{feature}/listChanged=true")]),
            Check::Provided(having),
            Check::Provided(lacking),
            Check::Await(notice.clone()),
            Check::Expect { claim, pattern: notice },
        ])
    }

    /// The conditions under which a client finds what it found in this run.
    fn discovery(&self) -> Vec<Check> {
        let is_on_the_way = |turn: &&Turn| {
            turn.is_fetch() || turn.http.is_some_and(|it| it.credential != Credential::Configured)
        };
        let mut checks = Vec::new();
        for turn in self.turns.all.iter().filter(is_on_the_way) {
            let Some(status) = turn.answer.status else { continue };
            checks.push(Check::Provided(of_step(turn, [&format!("status={status}")])));
            if !turn.is_fetch() {
                checks.push(match turn.answer.headers.get("www-authenticate") {
                    Some(challenge) => {
                        let challenge = self.turns.fact(&format!("{CHALLENGE}={challenge}"));
                        Check::Provided(of_step(turn, [&challenge]))
                    }
                    None => Check::Unless(of_step(turn, [CHALLENGE])),
                });
            } else if status == 200 {
                checks.extend(METADATA.map(|at| match turn.answer.at(at) {
                    Some(it) => {
                        Check::Provided([of_step(turn, []), self.describe(&it, at)].concat())
                    }
                    None => Check::Unless(of_step(turn, [at])),
                }));
            }
        }
        checks
    }
}
