//! Compares one run on the target with one run on the reference, step by step.

use super::comparison::{AFTER_DIVERGENCE, Comparison};
use super::difference::{Difference, Place};
use super::handles::Handles;
use super::schema::Role;
use super::side::{Outcome, Side, Turn};
use super::{results, surface};
use crate::tools::listing::Listing;
use mcp_lockstep_model::names::{self, META_VERSION, TRY_LATER};
use mcp_lockstep_model::{Event, Excuse, concerns, fits_input_schema};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;
use std::collections::BTreeSet;

const NOT_SHARED: Excuse = Excuse {
    key: "offered-by-one",
    reason: "A request was not compared, since only one of the servers offers what it asks for, or \
             takes its arguments.",
};
const NO_HANDLE: Excuse = Excuse {
    key: "sent-to-one",
    reason: "A step was not compared, since only one of the servers had given the value that it \
             needs.",
};
const BY_TIMING: Excuse = Excuse {
    key: "decided-by-timing",
    reason: "A request was not compared, since it was cancelled, shared its id with another, or met \
             a limit on load.",
};
const NOT_PORTABLE: Excuse = Excuse {
    key: "other-transports",
    reason: "Malformed input was not compared, since the servers use different transports.",
};

/// What a step leaves of the two servers' states.
#[derive(PartialEq)]
enum States {
    Alike,
    /// Alike, but the step's side effects, such as log messages, may rightly differ.
    AlikeApartFromThisStep,
    Diverged,
}

struct Pair<'a> {
    sides: [&'a Side<'a>; 2],
    handles: Handles,
    out: Comparison,
}

pub fn compare(target: &Side<'_>, reference: &Side<'_>) -> Comparison {
    let sides = [target, reference];
    let mut pair = Pair { sides, handles: Handles::between(sides), out: Comparison::default() };
    let steps: BTreeSet<_> = sides.iter().flat_map(|side| side.turns.keys().copied()).collect();
    let mut compared = BTreeSet::new();
    for step in steps {
        match pair.compare_step(step) {
            States::Alike => drop(compared.insert(step)),
            States::AlikeApartFromThisStep => {}
            States::Diverged => {
                pair.out.diverged_at = Some(step);
                break;
            }
        }
    }
    // Deaths are compared only if no difference came before them.
    let has_died_first = pair.out.diverged_at.is_none_or(|step| pair.is_cut_off(step));
    if has_died_first {
        pair.compare_deaths();
    }
    if pair.out.diverged_at.is_none() && sides.iter().all(|side| side.death().is_none()) {
        results::compare_unprompted(&mut pair.out, sides, &pair.handles, &compared);
        if pair.out.differences.iter().all(|it| it.step.is_none_or(|step| !pair.may_write(step))) {
            results::compare_files(&mut pair.out, sides, &pair.handles);
        }
    } else if reference.unprompted.len() + reference.trace.files.len() > 0 {
        pair.out.excuse(AFTER_DIVERGENCE, 1);
    }
    pair.out
}

impl Pair<'_> {
    fn compare_step(&mut self, step: usize) -> States {
        if self.is_cut_off(step) {
            return States::Diverged;
        }
        let [Some(new), Some(old)] = self.sides.map(|side| side.turns.get(&step)) else {
            return self.skip(step, NO_HANDLE);
        };
        let turns = [new, old];
        let is_throttled = |turn: &Turn| matches!(turn.outcome, Outcome::Refusal { status: Some(it), .. } if TRY_LATER.contains(&it));
        if turns.iter().any(|turn| turn.was_cancelled || turn.shares_its_id || is_throttled(turn)) {
            return self.skip(step, BY_TIMING);
        }
        if !old.is_sound && !self.share_a_transport() {
            // What a server sends right after the handshake comes before a GET stream is open.
            let is_notification = old.request.get("id").is_none() && !old.method().is_empty();
            self.out.excuse(NOT_PORTABLE, usize::from(!is_notification));
            return States::AlikeApartFromThisStep;
        }
        if self.compare_revisions(step, turns) == States::Diverged {
            return States::Diverged;
        }
        let outcomes = turns.map(|turn| match self.share_a_transport() {
            true => turn.outcome,
            false => turn.outcome.on_any_transport(),
        });
        if !self.is_offered_by_both(old) {
            return self.skip(step, NOT_SHARED);
        }
        let subject = self.sides[1].subject(&old.request);
        if outcomes.iter().all(|it| !it.is_answer()) {
            if old.outcome != Outcome::NoAnswer && names::target_member(old.method()).is_some() {
                let advice = "neither server answered in time, and --timeout waits longer";
                self.out.notes.insert(format!("not compared: a call of {subject}; {advice}"));
            }
            return States::AlikeApartFromThisStep;
        }
        if outcomes[0] != outcomes[1] {
            return self.report_outcomes(step, &subject, turns, outcomes);
        }
        self.out.held.push(&rules::DIFF_OUTCOME);
        match old.outcome {
            Outcome::Success => self.compare_successes(step, &subject, turns),
            _ => self.out.held.push(&rules::DIFF_ERROR_CODE),
        }
        results::compare_progress(&mut self.out, step, &subject, turns);
        States::Alike
    }

    fn compare_successes(&mut self, step: usize, subject: &str, turns: [&Turn; 2]) {
        let list = names::list_member(turns[1].method());
        if let Some((member, kind)) = list.and_then(|it| Some((it, names::item_kind(it)?))) {
            surface::compare_lists(&mut self.out, step, turns, member, kind);
        } else if matches!(turns[1].method(), "initialize" | "server/discover") {
            surface::compare_openings(&mut self.out, step, turns.map(|it| &it.reply()["result"]));
        } else {
            let items = surface::items_named(&turns[1].request, self.sides.map(|it| it.facts));
            results::compare_results(&mut self.out, step, subject, turns, items, &self.handles);
        }
    }

    /// Nothing can be compared once the servers speak different revisions.
    fn compare_revisions(&mut self, step: usize, turns: [&Turn; 2]) -> States {
        let inline = &turns[1].request["params"]["_meta"][META_VERSION];
        let spoken = turns.map(|turn| match turn.method() {
            "initialize" => {
                turn.reply()["result"]["protocolVersion"].as_str().and_then(Revision::parse)
            }
            _ => (!inline.is_null() || turn.method() == "server/discover")
                .then_some(Revision::MODERN),
        });
        let is_unshared =
            |it: &Revision| self.sides[0].facts.serves(*it) != self.sides[1].facts.serves(*it);
        if !spoken.iter().flatten().any(is_unshared) {
            return States::Alike;
        }
        let asked = turns[1].request["params"]["protocolVersion"].as_str().or(inline.as_str());
        let lost =
            spoken[1].filter(|it| asked == Some(it.as_str()) && !self.sides[0].facts.serves(*it));
        if let Some(lost) = lost.filter(|_| turns[1].outcome == Outcome::Success) {
            let found = vec![surface::removed("revision", lost.as_str())];
            self.out.check(&rules::DIFF_REMOVED, found, Some(step), || turns.map(Turn::shown));
        }
        States::Diverged
    }

    /// What one server lacks is reported once, from its capabilities or its lists.
    fn is_offered_by_both(&self, turn: &Turn) -> bool {
        let capability = names::capability_for(turn.method(), Revision::LATEST_LEGACY);
        let [new, old] = self.sides.map(|side| {
            let declared = side.facts.offers.values().map(|offer| {
                let capability = capability.map_or(&Value::Null, |it| &offer.capabilities[it]);
                let is_subscription = turn.method().ends_with("subscribe");
                capability.is_object() && (!is_subscription || capability["subscribe"] == true)
            });
            (declared.max(), concerns::of_request(&turn.request, side.facts).is_some())
        });
        new == old
    }

    fn report_outcomes(
        &mut self,
        step: usize,
        subject: &str,
        turns: [&Turn; 2],
        [new, old]: [Outcome; 2],
    ) -> States {
        let request = &turns[1].request;
        let items = surface::items_named(request, self.sides.map(|side| side.facts));
        let arguments =
            request["params"].get("arguments").cloned().unwrap_or(serde_json::json!({}));
        let fits = |item: &Value| {
            let schema = surface::input_schema(item);
            fits_input_schema(&serde_json::json!({"inputSchema": schema}), &arguments)
        };
        // A refusal that the input schema announces is reported there, and the opposite is an addition.
        let is_announced = items.is_some_and(|items| match items.map(fits) {
            [false, true] => !surface::broken_paths(items, Role::Input).is_empty(),
            fits => fits == [true, false] && old != Outcome::Success,
        });
        if is_announced && new.is_answer() && old.is_answer() {
            return self.skip(step, NOT_SHARED);
        }
        let is_silence = [new, old].iter().any(|it| matches!(it, Outcome::Silence { .. }));
        let is_served_once = [new, old].contains(&Outcome::Success);
        let rule = match (is_silence, is_served_once) {
            (true, _) => &rules::DIFF_LIVENESS,
            (_, true) => &rules::DIFF_OUTCOME,
            _ => &rules::DIFF_ERROR_CODE,
        };
        let is_valid = items.is_some_and(|[_, old]| fits(old));
        let input = match items {
            Some(_) if !is_valid => " with invalid arguments",
            None if !turns[1].is_sound && !turns[1].method().is_empty() => " in an odd form",
            _ => "",
        };
        let summary = format!("{subject}{input} gets {new}, and {old} from the other server");
        let cause = format!("{old} became {new}{input}");
        let mut found = Difference::new(rule, Place::whole(subject), &cause, summary);
        found.timed_out = [new, old].contains(&Outcome::Silence { timed_out: true });
        let is_by_the_handler =
            |outcome| !matches!(outcome, Outcome::Refusal { status: Some(_), .. });
        if is_valid
            && is_served_once
            && !is_silence
            && [new, old].into_iter().all(is_by_the_handler)
        {
            found = found.kept_to_its_subject();
        }
        self.out.check(rule, vec![found], Some(step), || turns.map(Turn::shown));
        match is_silence || (is_served_once && self.may_write(step)) {
            true => States::Diverged,
            false => States::AlikeApartFromThisStep,
        }
    }

    fn compare_deaths(&mut self) {
        let mut deaths = self.sides.map(Side::death);
        // Of two deaths at different steps, the earlier one is a difference.
        if let [Some(new), Some(old)] = deaths
            && let Some((new, old)) = new.step.zip(old.step).filter(|(new, old)| new != old)
        {
            deaths[usize::from(new < old)] = None;
        }
        let (death, cause, summary) = match deaths {
            [Some(death), None] => (death, "dies", "only the target dies:"),
            [None, Some(death)] => (death, "lives", "only the other server dies:"),
            [None, None] => return self.out.held.push(&rules::DIFF_LIVENESS),
            [Some(_), Some(_)] => return,
        };
        let summary = format!("{summary} {}", death.summary);
        let found = Difference {
            traits: death.traits.clone(),
            concerns: death.concerns.clone(),
            crash_site: death.crash_site.clone(),
            ..Difference::new(&rules::DIFF_LIVENESS, Place::whole("deaths"), cause, summary)
        };
        let step = death.step.or(self.out.diverged_at);
        let shown = || {
            self.sides.map(|side| match step.and_then(|it| side.turns.get(&it)) {
                _ if side.death() == Some(death) => "it ends".into(),
                Some(turn) if turn.outcome.is_answer() => turn.shown(),
                _ => "it goes on serving".into(),
            })
        };
        self.out.check(&rules::DIFF_LIVENESS, vec![found], step, shown);
    }

    fn skip(&mut self, step: usize, excuse: Excuse) -> States {
        self.out.excuse(excuse, 1);
        let succeeded = |side: &Side<'_>| {
            side.turns.get(&step).is_some_and(|turn| turn.outcome == Outcome::Success)
        };
        match self.may_write(step) && succeeded(self.sides[0]) != succeeded(self.sides[1]) {
            true => States::Diverged,
            false => States::AlikeApartFromThisStep,
        }
    }

    /// Whether a run was over before the step had its answer.
    fn is_cut_off(&self, step: usize) -> bool {
        self.sides.iter().any(|side| {
            let is_unanswered = |turn: &Turn| turn.is_sound && !turn.outcome.is_answer();
            let is_limit = |event: &Event| matches!(event, Event::LimitReached { .. });
            step >= side.trace.steps_run
                || (side.turns.get(&step).is_some_and(is_unanswered)
                    && (side.death().is_some() || side.trace.events.iter().any(is_limit)))
        })
    }

    /// Whether the step may change what later ones get.
    fn may_write(&self, step: usize) -> bool {
        let turn = self.sides.iter().find_map(|side| side.turns.get(&step));
        turn.is_some_and(|turn| match turn.method() {
            "tools/call" => {
                let name = turn.request["params"]["name"].as_str().unwrap_or_default();
                Listing::find(self.sides[1].facts, name).is_some_and(|tool| !tool.is_reader())
            }
            method => method == "initialize",
        })
    }

    fn share_a_transport(&self) -> bool {
        self.sides[0].trace.transport == self.sides[1].trace.transport
    }
}
