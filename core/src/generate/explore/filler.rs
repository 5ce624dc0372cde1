//! Chooses the arguments of one call from the candidates of each parameter.

use super::candidates::{Candidate, Context, Offered};
use super::kinds;
use super::pool::{Pool, Wanted};
use crate::generate::arguments::{Chooser, Kind, Parameter};
use crate::generate::choices::Choices;
use crate::links::{Link, Links};
use crate::profile::Profile;
use crate::tools::listing::Listing;
use crate::tools::marker;
use serde_json::Value;

/// One parameter's value in a call.
#[derive(Clone)]
pub struct Used {
    pub link: Link,
    /// None for the choice to leave an optional member out, or to put it in.
    pub offered: Option<Offered>,
}

pub struct Filler<'a> {
    pub tool: &'a Listing<'a>,
    pub profile: &'a Profile,
    pub pool: &'a Pool,
    pub links: &'a Links,
    pub choices: &'a mut Choices,
    pub next_marker: &'a mut u64,
    pub error: &'a str,
    /// For a call that reads back what another did: the values of that call, which it prefers.
    pub focus: Option<&'a [Value]>,
    /// Whether to send text that breaks common code, and handles that are old or of the wrong kind.
    pub is_awkward: bool,
    pub used: Vec<Used>,
}

impl Filler<'_> {
    fn link(&self, parameter: &str, source: &str) -> Link {
        Link {
            tool: self.tool.name.to_owned(),
            parameter: parameter.to_owned(),
            source: source.to_owned(),
        }
    }

    /// Prefers a value in focus, then one that went with a value already chosen, then the newest.
    fn pick(&mut self, candidate: &Candidate) -> Offered {
        let mut newest_first = candidate.values.iter().rev();
        let in_focus = newest_first.clone().find(|it| self.is_in_focus(it));
        let chosen_steps: Vec<_> =
            self.used.iter().filter_map(|it| it.offered.as_ref()?.step).collect();
        let sibling =
            newest_first.find(|it| it.step.is_some_and(|step| chosen_steps.contains(&step)));
        let is_any =
            self.focus.is_none() && self.choices.one_in(if self.is_awkward { 2 } else { 5 });
        let any = self.choices.pick(&candidate.values).filter(|_| is_any);
        in_focus
            .or(any)
            .or(sibling)
            .unwrap_or(&candidate.values[candidate.values.len() - 1])
            .clone()
    }

    fn is_in_focus(&self, offered: &Offered) -> bool {
        offered.step.is_some() && self.focus.is_some_and(|focus| focus.contains(&offered.value))
    }

    fn weight(&self, parameter: &str, candidate: &Candidate) -> usize {
        let learned = self.links.weigh(&self.link(parameter, &candidate.source), candidate.weight);
        let newest = candidate.values.last().and_then(|it| it.step);
        let has_sibling = newest.is_some()
            && self.used.iter().any(|it| it.offered.as_ref().and_then(|it| it.step) == newest);
        match () {
            () if candidate.values.iter().any(|it| self.is_in_focus(it)) => learned * 30,
            () if has_sibling => learned * 3,
            () => learned,
        }
    }

    /// An awkward form of a new marker, if this parameter should get one.
    fn awkward(
        &mut self,
        parameter: &Parameter<'_>,
        wanted: &Wanted,
        marker: &str,
    ) -> Option<String> {
        if !self.is_awkward || parameter.location.is_some() || self.choices.one_in(3) {
            return None;
        }
        let text = match kinds::is_free_text(wanted) && !self.tool.is_reader() {
            true => marker::enclose(marker, self.choices.pick(&kinds::awkward_texts())?),
            false => self.choices.one_of(kinds::PROTOTYPE_KEYS).to_owned(),
        };
        parameter.admits(&text).then_some(text)
    }
}

impl Chooser for Filler<'_> {
    fn given(&mut self, name: &str) -> Option<Value> {
        self.choices.pick(&self.profile.given_values(self.tool.name, name)).copied().cloned()
    }

    fn includes_optional(&mut self, path: &str) -> bool {
        // A read that checks another call asks for as much as it can.
        let guesses = [("left out", if self.focus.is_some() { 30 } else { 2 }), ("put in", 1)];
        let options = guesses.map(|(source, guess)| (self.link(path, source), guess));
        // What a tool can do without is tried with it now and then, however well it went so far.
        let weigh = |(link, guess): &(Link, usize)| self.links.weigh(link, *guess).max(guess * 128);
        let weights = options.each_ref().map(weigh);
        let is_included = self.choices.below(weights[0] + weights[1]) >= weights[0];
        self.used.push(Used { link: options[usize::from(is_included)].0.clone(), offered: None });
        is_included
    }

    fn value(&mut self, parameter: &Parameter<'_>) -> Value {
        let wanted = Wanted::new(self.tool, parameter.path, parameter.description);
        *self.next_marker += 1;
        let marker = marker::numbered(*self.next_marker);
        let context = Context {
            tool: self.tool,
            parameter,
            wanted: &wanted,
            pool: self.pool,
            marker: &marker,
            has_fixture: !self.profile.fixture_paths.is_empty(),
            error: self.error,
        };
        let weighed =
            context.candidates().into_iter().map(|it| (self.weight(parameter.path, &it), it));
        let weighed: Vec<_> = weighed.collect();
        let is_wild = self.is_awkward && wanted.is_id() && self.choices.one_in(4);
        let chosen =
            self.choices.weighted(&weighed, |(weight, _)| if is_wild { 1 } else { *weight });
        let Some((_, candidate)) = chosen else {
            return parameter.samples.first().map_or(Value::Null, |(_, value)| value.clone());
        };
        let (mut offered, mut source) = (self.pick(candidate), candidate.source.as_str());
        if source == "new"
            && parameter.kind == Kind::String
            && let Some(text) = self.awkward(parameter, &wanted, &marker)
        {
            (offered, source) = (Offered::literal(text), "awkward");
        }
        let template = offered.template.clone();
        self.used.push(Used { link: self.link(parameter.path, source), offered: Some(offered) });
        template
    }
}
