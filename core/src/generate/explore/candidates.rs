//! The values that a parameter could get, each with a first guess at how well it will do.

use super::kinds;
use super::pool::{Known, Pool, Wanted};
use crate::generate::arguments::{Kind, Location, Parameter, SampleKind};
use crate::links::Source;
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb, has_any};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The source of a marker that has not been sent before.
pub const NEW: &str = "new";

pub struct Candidate {
    /// Successes and failures are counted under this.
    pub source: Source,
    pub weight: usize,
    /// The values from that source, oldest first, as they are sent and as a script holds them.
    pub values: Vec<Offered>,
}

#[derive(Clone)]
pub struct Offered {
    pub value: Value,
    pub template: Value,
    pub is_from_pool: bool,
    pub is_ours: bool,
}

/// All that the candidates of one parameter depend on.
pub struct Context<'a> {
    pub tool: &'a Listing<'a>,
    pub parameter: &'a Parameter<'a>,
    pub wanted: &'a Wanted,
    pub pool: &'a Pool,
    /// A marker that has not been sent yet.
    pub marker: &'a str,
    pub has_fixture: bool,
    /// Whether to offer handles that were deleted or refused.
    pub may_be_stale: bool,
}

impl Offered {
    pub fn literal(value: impl Into<Value>) -> Self {
        let value = value.into();
        Self { template: value.clone(), value, is_from_pool: false, is_ours: true }
    }
}

impl Context<'_> {
    pub fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = self.links();
        let mut add = |source: &str, weight: usize, value: Value| {
            let is_stale = self.pool.is_stale(&value, self.wanted);
            let weight = if is_stale { weight.div_ceil(20) } else { weight };
            candidates.push(Candidate {
                source: Source::Own(source.to_owned()),
                weight,
                values: vec![Offered::literal(value)],
            });
        };
        let is_open =
            matches!(self.parameter.kind, Kind::String) && self.parameter.location.is_none();
        for (index, (kind, value)) in self.parameter.samples.iter().enumerate() {
            let weight = match kind {
                SampleKind::Plain | SampleKind::Real if is_open && index == 0 => 1,
                SampleKind::Real
                    if is_open && value.as_str().is_some_and(|it| it.starts_with('{')) =>
                {
                    1
                }
                SampleKind::Plain if self.wanted.is_id() => 2,
                SampleKind::Plain | SampleKind::Enum => 30,
                SampleKind::Real if self.parameter.location.is_none() => 40,
                SampleKind::Real => 4,
                SampleKind::Ordinary | SampleKind::Bound if !is_open && !self.wanted.is_id() => 4,
                SampleKind::Wide if self.is_amount() => 30,
                _ => continue,
            };
            add(&format!("sample {:.80}", value.to_string()), weight, value.clone());
        }
        for (source, weight, text) in self.texts() {
            if self.parameter.admits(&text) {
                add(&source, weight, text.into());
            }
        }
        candidates
    }

    /// An amount other than 1 tells a sum from a counter of calls.
    fn is_amount(&self) -> bool {
        has_any(&self.wanted.name, &["amount", "quantity", "qty", "delta", "point", "price"])
    }

    /// Whether the parameter names the thing that the tool makes, so that it should be new.
    fn names_new_item(&self) -> bool {
        let is_own = |word: &String| names::is_identifier(word) || self.tool.nouns.contains(word);
        let is_new = has_any(&names::split(self.parameter.name), &["new", "destination", "output"]);
        is_new
            || (self.tool.verb == Verb::Create
                && self.wanted.name.iter().all(is_own)
                && !self.wanted.is_id())
    }

    fn texts(&self) -> Vec<(String, usize, String)> {
        let Self { tool, parameter, wanted, marker, .. } = *self;
        let is_new = self.names_new_item();
        if let Some(location) = parameter.location {
            return self.new_paths(location, is_new);
        }
        let usual = kinds::usual_values(parameter, wanted);
        let weight = match () {
            () if wanted.is_id() || !parameter.format().is_empty() => 1,
            () if is_new || kinds::is_stored_text(wanted) => 200,
            () if !usual.is_empty() => 3,
            () => 25,
        };
        let mut texts = vec![(NEW.to_owned(), weight, marker.to_owned())];
        let usual_weight = if is_new { 10 } else { 60 };
        texts.extend(
            usual.into_iter().map(|it| (format!("usual {it}"), usual_weight, it.to_owned())),
        );
        let examples = kinds::examples_in(parameter.description).filter(|it| parameter.is_safe(it));
        texts.extend(examples.map(|it| (format!("example {it}"), 50, it.to_owned())));
        let table = self.pool.values.iter().rev().find(|it| it.is_ours && it.context == ["table"]);
        let statements = kinds::sql(tool, wanted, marker, table.and_then(|it| it.value.as_str()));
        texts.extend(statements.into_iter().map(|it| (format!("sql {}", &it[..6]), 2000, it)));
        texts
    }

    /// Paths stay in the fixture. Without one there is a single name for each kind of file, so that
    /// a run leaves little behind.
    fn new_paths(&self, location: Location, is_new: bool) -> Vec<(String, usize, String)> {
        let stem = if self.has_fixture { self.marker } else { "a" };
        let name = match location {
            Location::File if !has_any(&self.tool.nouns, &["directory", "folder"]) => {
                let mut paths = self.pool.values.iter().rev().filter(|it| it.is_ours);
                let latest =
                    paths.find_map(|it| it.value.as_str()?.split_once("z.")).map(|it| it.1);
                format!("{stem}.{}", kinds::extension(self.tool).or(latest).unwrap_or("txt"))
            }
            Location::File | Location::Folder => stem.to_owned(),
            _ => return Vec::new(),
        };
        let weight = if is_new {
            200
        } else if self.tool.is_reader() {
            1
        } else {
            15
        };
        let inside = self
            .has_fixture
            .then(|| ("new path".to_owned(), weight, format!("{{fixture}}/{name}")));
        let is_relative = !self.has_fixture || has_any(&self.wanted.description, &["relative"]);
        // A parameter such as `fileName` may refuse any path. All calls share this one name.
        let is_bare_name = self.wanted.name.last().is_some_and(|word| word.ends_with("name"));
        let bare = (is_bare_name && !is_relative).then(|| name.replacen(stem, "a", 1));
        inside
            .into_iter()
            .chain(bare.map(|name| ("bare name".to_owned(), 15, name)))
            .chain(is_relative.then(|| ("new relative path".to_owned(), weight, name)))
            .collect()
    }

    fn links(&self) -> Vec<Candidate> {
        // A tool that creates something may well do so inside a file that has to exist.
        let is_fresh_better = (self.names_new_item() && self.parameter.location.is_none())
            || kinds::is_stored_text(self.wanted);
        let is_search_term = kinds::is_search_term(self.wanted);
        let mut by_source: BTreeMap<&Source, Candidate> = BTreeMap::new();
        let mut affinities = BTreeMap::new();
        for known in &self.pool.values {
            let is_stored_text =
                known.is_ours && known.value.as_str().is_some_and(|it| it.starts_with("zq"));
            let searched = if is_stored_text && is_search_term { 60 } else { 0 };
            let affinity = affinities.entry((&known.source, known.is_ours));
            let affinity = *affinity.or_insert_with(|| self.wanted.affinity(known));
            let is_path = |it: &str| it.contains(['.', '/']);
            let as_path =
                self.parameter.location.is_some() && known.value.as_str().is_some_and(is_path);
            let weight = affinity.max(searched).max(if as_path { 30 } else { 0 });
            let is_misplaced_path = self.parameter.location.is_none()
                && known.value.as_str().is_some_and(|it| it.starts_with("{fixture}"));
            let weight = if is_fresh_better || is_misplaced_path { weight / 26 } else { weight };
            if weight == 0 || (!self.may_be_stale && self.pool.is_stale(&known.value, self.wanted))
            {
                continue;
            }
            if let Some(offered) = self.offer(known, weight) {
                let new = || Candidate { source: known.source.clone(), weight, values: Vec::new() };
                by_source.entry(&known.source).or_insert_with(new).values.push(offered);
            }
        }
        // Many sources hold the same values, and must not crowd out the other candidates.
        let mut links: Vec<_> = by_source.into_values().collect();
        let mut sharing: BTreeMap<usize, usize> = BTreeMap::new();
        links.iter().for_each(|link| *sharing.entry(link.weight).or_default() += 1);
        for link in &mut links {
            link.weight =
                (2 * link.weight / (1 + sharing[&link.weight])).max(usize::from(link.weight > 1));
            if link.source.is_creating_tool() && !is_fresh_better {
                link.weight *= 4;
            }
        }
        links
    }

    /// None if the value is of the wrong type, or is not safe to send here.
    fn offer(&self, known: &Known, weight: usize) -> Option<Offered> {
        let converted = |value: Value, to: &str| {
            let mut template = known.template.clone();
            match template.as_object_mut() {
                Some(hole) => drop(hole.insert("as".into(), json!(to))),
                None => template = value.clone(),
            }
            (value, template)
        };
        let (value, template) = match (self.parameter.kind, &known.value) {
            // Any other number could be a size or a duration.
            (Kind::Integer | Kind::Number, _) if !self.wanted.is_id() && weight < 100 => {
                return None;
            }
            (Kind::Integer | Kind::Number, _) if !self.wanted.is_id() && !known.is_ours => {
                return None;
            }
            (Kind::Integer | Kind::Number, Value::Number(_)) => {
                (known.value.clone(), known.template.clone())
            }
            (Kind::Integer | Kind::Number, Value::String(text)) => {
                converted(text.parse::<i64>().ok()?.into(), "number")
            }
            (Kind::String, Value::Number(number)) if self.wanted.is_id() => {
                converted(number.to_string().into(), "string")
            }
            (Kind::String, Value::String(text))
                if self.parameter.admits(text) && self.may_send(known, text) =>
            {
                (known.value.clone(), known.template.clone())
            }
            _ => return None,
        };
        Some(Offered { value, template, is_from_pool: true, is_ours: known.is_ours })
    }

    /// A path that a server names may be one of the user's own files, so a path has to be ours.
    fn may_send(&self, known: &Known, text: &str) -> bool {
        match self.parameter.location {
            Some(Location::File | Location::Folder) if self.has_fixture => {
                known.is_ours
                    && (text.starts_with("{fixture}")
                        || (text.starts_with("zq") && text.contains('.')))
            }
            Some(Location::File | Location::Folder) => known.is_ours && text.starts_with("a."),
            Some(Location::Url) => is_internal_uri(text),
            Some(_) => false,
            None => known.is_ours || self.parameter.is_safe(text) || is_internal_uri(text),
        }
    }
}

/// A URI in a scheme that the server made up for its own resources, such as `note://7`.
fn is_internal_uri(text: &str) -> bool {
    const LEADING_OUT: [&str; 16] = [
        "http", "ws", "file", "ftp", "sftp", "ssh", "git", "smb", "s3", "gs", "postgres", "mysql",
        "mongodb", "redis", "sqlite", "tcp",
    ];
    text.split_once("://").is_some_and(|(scheme, rest)| {
        let scheme = scheme.to_ascii_lowercase();
        !LEADING_OUT.iter().any(|it| scheme.starts_with(it))
            && !rest.contains(['.', ':', '@'])
            && !rest.starts_with('/')
    })
}
