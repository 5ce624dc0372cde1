//! Chooses the arguments of one call from the candidates of each parameter.

use super::candidates::{Candidate, Context, NEW, Offered};
use super::kinds::{self, AWKWARD_TEXTS};
use super::pool::{Pool, Wanted};
use crate::generate::arguments::{Chooser, Parameter};
use crate::generate::choices::Choices;
use crate::links::{LEFT_OUT, Link, Links, Source};
use crate::profile::Profile;
use crate::script::words_in;
use crate::tools::listing::Listing;
use crate::tools::marker::{self, PROTOTYPE_KEYS};
use serde_json::Value;

/// The weight from which a candidate is worth a call: as first guessed, and after learning.
const LIKELY_GUESS: usize = 20;
const LIKELY: usize = LIKELY_GUESS * Links::UNTRIED;

/// One parameter's value in a call.
#[derive(Clone)]
pub struct Used {
    pub link: Link,
    /// None for the choice to leave an optional member out, or to put it in.
    pub offered: Option<Offered>,
    /// For a number or a choice, two values that a later call could send instead.
    pub others: Option<[Value; 2]>,
}

/// What is unusual about a call. It has one such thing, so that the rest can make it succeed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oddity<'a> {
    /// Its free text is text that breaks common code.
    Text,
    /// One parameter gets a key that every JavaScript object has, and none is left out.
    PrototypeKey,
    /// Its handles may be old, deleted or of the wrong kind.
    Handles,
    /// The parameter with this path gets a new marker, which shows where its value ends up, or else
    /// the greatest number that it has not had.
    NewValue(&'a str),
}

pub struct Filler<'a> {
    pub tool: &'a Listing<'a>,
    pub profile: &'a Profile,
    pub pool: &'a Pool,
    pub links: &'a Links,
    pub choices: &'a mut Choices,
    pub next_marker: &'a mut u64,
    /// The tool's latest error.
    pub error: &'a str,
    /// The values of an earlier call, which this one prefers so that it works on the same item.
    pub focus: &'a [Value],
    /// Whether this call reads back what that earlier call did.
    pub reads_back: bool,
    pub oddity: Option<Oddity<'a>>,
    /// Set once a parameter has been given a prototype key.
    pub has_odd_key: bool,
    pub used: Vec<Used>,
    /// Set if a parameter needs an id, and no likely one is known yet.
    pub lacks_id: bool,
}

impl Used {
    /// The marker that was made up for this parameter, if that is its whole value.
    pub fn new_marker(&self) -> Option<&str> {
        let is_new = matches!(&self.link.source, Source::Own(how) if how == NEW);
        self.offered.as_ref().filter(|_| is_new)?.value.as_str()
    }
}

impl Filler<'_> {
    fn link(&self, parameter: &str, source: Source) -> Link {
        Link { tool: self.tool.name.to_owned(), parameter: parameter.to_owned(), source }
    }

    /// Prefers a value in focus, then one that is related to a value already chosen, then the newest.
    fn pick(&mut self, candidate: &Candidate) -> Offered {
        let newest_first = || candidate.values.iter().rev();
        let in_focus = newest_first().filter_map(|it| Some((self.place_in_focus(it)?, it)));
        let in_focus = in_focus.min_by_key(|(place, _)| *place).map(|(_, it)| it);
        let related = newest_first().find(|it| self.is_related(it));
        let odds = if self.oddity == Some(Oddity::Handles) && related.is_none() { 2 } else { 5 };
        let is_any =
            !self.reads_back && self.oddity != Some(Oddity::Text) && self.choices.one_in(odds);
        let any = self.choices.pick(&candidate.values).filter(|_| is_any);
        let newest = &candidate.values[candidate.values.len() - 1];
        in_focus.or(any).or(related).unwrap_or(newest).clone()
    }

    fn place_in_focus(&self, offered: &Offered) -> Option<usize> {
        self.focus.iter().position(|it| offered.is_from_pool && *it == offered.value)
    }

    fn is_related(&self, offered: &Offered) -> bool {
        let mut chosen = self.used.iter().filter_map(|it| it.offered.as_ref());
        offered.is_from_pool
            && chosen.any(|it| it.is_from_pool && self.pool.are_related(&it.value, &offered.value))
    }

    fn weight(&self, parameter: &str, candidate: &Candidate, wanted: &Wanted) -> usize {
        let link = self.link(parameter, candidate.source.clone());
        let learned = self.links.weigh(&link, candidate.weight);
        let needs_existing =
            wanted.is_id() || kinds::is_search_term(wanted) || candidate.weight >= LIKELY_GUESS;
        let is_in_focus = candidate.values.iter().any(|it| self.place_in_focus(it).is_some());
        match () {
            () if is_in_focus && self.reads_back => learned * 30,
            () if is_in_focus && wanted.is_address() && !wanted.is_id() => learned.max(LIKELY) * 30,
            () if is_in_focus && needs_existing => learned * 30,
            () if needs_existing && candidate.values.iter().any(|it| self.is_related(it)) => {
                learned * 20
            }
            () => learned,
        }
    }

    /// The source of a new marker, or else that of the greatest number which the parameter has not had.
    fn new_value<'c>(
        &self,
        parameter: &str,
        candidates: impl Iterator<Item = &'c Candidate>,
    ) -> Option<Source> {
        let rank = |it: &'c Candidate| match &it.source {
            Source::Own(how) if how == NEW => Some((f64::INFINITY, it)),
            Source::Own(_)
                if self.links.score(&self.link(parameter, it.source.clone())).tries() == 0 =>
            {
                Some((it.values[0].value.as_f64()?, it))
            }
            _ => None,
        };
        let best = candidates.filter_map(rank).max_by(|one, other| one.0.total_cmp(&other.0));
        best.map(|(_, it)| it.source.clone())
    }

    /// Text that breaks common code, and its source, if this parameter should get it.
    fn awkward(
        &mut self,
        parameter: &Parameter<'_>,
        wanted: &Wanted,
        marker: &str,
    ) -> Option<(Source, String)> {
        if self.has_odd_key || parameter.location.is_some() || parameter.is_choice() {
            return None;
        }
        let source = |name: &str| Source::Own(format!("awkward {name}"));
        let score = |name: &str| self.links.score(&self.link(parameter.path, source(name)));
        // A call may succeed and still store nothing, so each text gets a second turn.
        let is_due = |name: &str| score(name).successes < 2 && score(name).failures < 8;
        let is_stored = kinds::is_stored_text(wanted);
        let (name, text) = match self.oddity? {
            Oddity::Text if is_stored => {
                let due = (0..kinds::COMBINED_TEXTS).filter(|it| is_due(&it.to_string()));
                let due = Vec::from_iter(due);
                // A parameter that refuses every such text must not keep it from the others.
                if self.choices.one_in(4) {
                    return None;
                }
                let any = self.choices.below(AWKWARD_TEXTS.len());
                let index = self.choices.pick(&due).copied().unwrap_or(any);
                (index.to_string(), marker::enclose(marker, &AWKWARD_TEXTS[index]))
            }
            Oddity::PrototypeKey if !is_stored => {
                let odds = if is_due("key") { 2 } else { 6 };
                let key = self.choices.one_in(odds).then(|| self.choices.one_of(PROTOTYPE_KEYS))?;
                ("key".to_owned(), key.to_owned())
            }
            _ => return None,
        };
        let fits = parameter.admits(&text);
        self.has_odd_key = fits && !is_stored;
        fits.then(|| (source(&name), text))
    }
}

impl Chooser for Filler<'_> {
    fn given(&mut self, name: &str) -> Option<Value> {
        self.choices.pick(&self.profile.given_values(self.tool.name, name)).copied().cloned()
    }

    fn includes_optional(&mut self, path: &str) -> bool {
        // A read that checks another call asks for as much as it can.
        let is_asked_for =
            words_in(self.error).any(|(_, word)| path.rsplit('.').next() == Some(word));
        let left_out = match self.links.tool(self.tool.name).successes {
            _ if self.reads_back => 30,
            _ if self.oddity == Some(Oddity::PrototypeKey) => 0,
            _ if matches!(self.oddity, Some(Oddity::NewValue(it)) if it.starts_with(path)) => 0,
            0 if !is_asked_for => 8,
            _ if self.oddity == Some(Oddity::Text) && !is_asked_for => 4,
            _ => 2 - usize::from(is_asked_for),
        };
        let guesses = [(LEFT_OUT, left_out), ("put in", 1)];
        let options =
            guesses.map(|(source, guess)| (self.link(path, Source::Own(source.into())), guess));
        // What a tool can do without is tried with it now and then, however well it went so far.
        let weigh = |(link, guess): &(Link, usize)| self.links.weigh(link, *guess).max(guess * 128);
        let weights = options.each_ref().map(weigh);
        let is_included =
            left_out == 0 || self.choices.below(weights[0] + weights[1]) >= weights[0];
        let link = options[usize::from(is_included)].0.clone();
        self.used.push(Used { link, offered: None, others: None });
        is_included
    }

    fn value(&mut self, parameter: &Parameter<'_>) -> Value {
        let wanted = Wanted::new(self.tool, parameter.path, parameter.description);
        *self.next_marker += 1;
        let marker = marker::numbered(*self.next_marker);
        if let Some((source, text)) = self.awkward(parameter, &wanted, &marker) {
            let link = self.link(parameter.path, source);
            let offered = Some(Offered::literal(text.clone()));
            self.used.push(Used { link, offered, others: None });
            return text.into();
        }
        let has_odd_handles = self.oddity == Some(Oddity::Handles);
        let context = Context {
            tool: self.tool,
            parameter,
            wanted: &wanted,
            pool: self.pool,
            marker: &marker,
            has_fixture: !self.profile.fixture_paths.is_empty(),
            may_be_stale: self.reads_back || (has_odd_handles && self.choices.one_in(2)),
        };
        let weighed = context
            .candidates()
            .into_iter()
            .map(|it| (self.weight(parameter.path, &it, &wanted), it));
        let mut weighed: Vec<_> = weighed.collect();
        if self.oddity == Some(Oddity::NewValue(parameter.path)) && is_open(parameter, &wanted) {
            let new = self.new_value(parameter.path, weighed.iter().map(|(_, it)| it));
            weighed.retain(|(_, it)| new.as_ref().is_none_or(|source| it.source == *source));
        }
        self.lacks_id |= wanted.is_id() && weighed.iter().all(|(weight, _)| *weight < LIKELY);
        let is_wild = has_odd_handles && wanted.is_id() && self.choices.one_in(3);
        let chosen =
            self.choices.weighted(&weighed, |(weight, _)| if is_wild { 1 } else { *weight });
        let Some((_, candidate)) = chosen else {
            return parameter.samples.first().map_or(Value::Null, |(_, value)| value.clone());
        };
        let (offered, source) = (self.pick(candidate), candidate.source.clone());
        let template = offered.template.clone();
        let (link, others) =
            (self.link(parameter.path, source), kinds::two_values(parameter, &wanted));
        self.used.push(Used { link, offered: Some(offered), others });
        template
    }
}

/// Whether nothing suggests that the parameter would refuse a word that we made up.
fn is_open(parameter: &Parameter<'_>, wanted: &Wanted) -> bool {
    !wanted.is_id()
        && !parameter.is_choice()
        && parameter.format().is_empty()
        && kinds::usual_values(parameter, wanted).is_empty()
}
