//! Compares two JSON values path by path.
//!
//! All the items of a list share one path, so a list in another order differs only in its order, and
//! a random id in each item spoils the comparison of nothing else. JSON that is written as text is
//! compared as JSON.

use super::difference::Aspect;
use crate::pointer;
use crate::script::words_in;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const NOW: &str = "{now}";
/// A longer value is described in a summary, since cutting it could leave half of a secret.
const LONGEST_QUOTED: usize = 80;
/// Prose that is longer than this is compared only as a whole.
const LONGEST_PROSE: usize = 16 << 10;

pub struct Change {
    pub path: String,
    pub kind: Kind,
    /// Completes "the target has …".
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Added,
    Missing,
    Type,
    Length,
    Value,
    /// The target's text has replacement characters, and the reference's has none.
    DamagedText,
    Order,
    WordAfter(String),
}

impl Kind {
    pub fn aspect(&self) -> Aspect {
        match self {
            Self::Added | Self::Missing | Self::Type | Self::Length => Aspect::Shape,
            Self::Value | Self::DamagedText => Aspect::Value,
            Self::Order => Aspect::Order,
            Self::WordAfter(word) => Aspect::WordAfter(word.clone()),
        }
    }
}

/// The values at each path, in their order. Lists and objects stand there empty.
type Paths = BTreeMap<String, Vec<Value>>;

pub fn changes(target: &Value, reference: &Value) -> Vec<Change> {
    if target == reference {
        return Vec::new();
    }
    let [mut new, mut old] = [Paths::new(), Paths::new()];
    flatten(target, "", &mut new);
    flatten(reference, "", &mut old);
    let mut changes: Vec<Change> = Vec::new();
    let mut reshaped = BTreeSet::new();
    for path in new.keys().chain(old.keys()).collect::<BTreeSet<_>>() {
        if path.match_indices('/').any(|(end, _)| reshaped.contains(&path[..end])) {
            continue;
        }
        let [new, old] = [&new, &old].map(|paths| paths.get(path).map_or(&[][..], Vec::as_slice));
        for (kind, description) in changes_at(path, new, old) {
            if kind.aspect() == Aspect::Shape {
                reshaped.insert(path.as_str());
            }
            changes.push(Change { path: path.clone(), kind, description });
        }
    }
    changes
}

fn changes_at(path: &str, new: &[Value], old: &[Value]) -> Vec<(Kind, String)> {
    let list = path.strip_suffix("/*");
    let at = match list.unwrap_or(path) {
        "" => String::new(),
        path => format!(" at {path}"),
    };
    let versus = |kind, new: String, old: String| {
        (kind, format!("{new}{at}, where the other server has {old}"))
    };
    if new.len() != old.len() {
        let items =
            |all: &[Value]| format!("{} item{}", all.len(), &"s"[(all.len() == 1).into()..]);
        return vec![match list {
            Some(_) => versus(Kind::Length, items(new), items(old)),
            None if new.len() > old.len() => (Kind::Added, path.to_owned()),
            None => versus(Kind::Missing, "nothing".to_owned(), describe(&old[0])),
        }];
    }
    if let Some((new, old)) = unmatched(new, old, |it| type_name(it).to_owned()) {
        return vec![versus(Kind::Type, describe(new), describe(old))];
    }
    let Some((one, other)) = unmatched(new, old, Value::to_string) else {
        let reordered = (Kind::Order, format!("the same values{at} in another order"));
        return Vec::from_iter((new != old).then_some(reordered));
    };
    let is_damaged = |it: &Value| it.as_str().is_some_and(|text| text.contains('\u{fffd}'));
    let kind = if is_damaged(one) && !is_damaged(other) { Kind::DamagedText } else { Kind::Value };
    let mut found = vec![match (describe(one), describe(other)) {
        (one, other) if one == other => versus(kind, one, "another as long".to_owned()),
        (one, other) => versus(kind, one, other),
    }];
    let [new, old] = [new, old].map(words);
    for (before, old) in &old {
        let new = new.get(before).map_or(&[][..], Vec::as_slice);
        if new != old {
            let [new, old] = [new, old].map(|it| describe(&it.join(" ").into()));
            found.push(versus(
                Kind::WordAfter((*before).to_owned()),
                format!("the words {new}"),
                old,
            ));
        }
    }
    found
}

/// A value of each list that the other has fewer of, by `key`. The lists are equally long.
fn unmatched<'a>(
    new: &'a [Value],
    old: &'a [Value],
    key: impl Fn(&Value) -> String,
) -> Option<(&'a Value, &'a Value)> {
    let mut surplus: BTreeMap<String, (i64, &Value)> = BTreeMap::new();
    for (values, sign) in [(new, 1), (old, -1)] {
        values.iter().for_each(|it| surplus.entry(key(it)).or_insert((0, it)).0 += sign);
    }
    let with = |sign| surplus.values().find(|(count, _)| count.signum() == sign).map(|it| it.1);
    with(1).zip(with(-1))
}

/// The words of prose, by the word before each. One with a digit may be an id, and counts as `#`.
fn words(values: &[Value]) -> BTreeMap<&str, Vec<&str>> {
    let mut words: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let texts = values.iter().filter_map(Value::as_str);
    let prose = texts.filter(|text| text.contains(' ') && text.len() <= LONGEST_PROSE);
    for line in prose.flat_map(str::lines) {
        let mut before = "";
        for (_, word) in words_in(line) {
            words.entry(before).or_default().push(word);
            before = if word.contains(|c: char| c.is_ascii_digit()) { "#" } else { word };
        }
    }
    words.values_mut().for_each(|it| it.sort_unstable());
    words
}

fn flatten(json: &Value, path: &str, paths: &mut Paths) {
    let own = match json {
        Value::Array(items) => {
            items.iter().for_each(|item| flatten(item, &format!("{path}/*"), paths));
            json!([])
        }
        Value::Object(members) => {
            members.iter().for_each(|(name, it)| flatten(it, &pointer::inside(path, name), paths));
            json!({})
        }
        Value::String(text) => match parsed(text) {
            Some(inner) => return flatten(&inner, path, paths),
            None => without_present_time(text).into(),
        },
        Value::Number(number) => match number.as_f64() {
            Some(number) if is_present_time(number) => 0.into(),
            // Python writes 2.0 where JavaScript writes 2.
            Some(whole) if whole.fract() == 0.0 && whole.abs() < 1e15 => (whole as i64).into(),
            _ => json.clone(),
        },
        other => other.clone(),
    };
    paths.entry(path.to_owned()).or_default().push(own);
}

/// The object or list that a text spells.
pub fn parsed(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

/// Control runs do not show that a clock varies if they read it within the same second, and two
/// servers that start at different speeds then differ every time. A time on the full minute is more
/// likely to have been computed, and stays.
fn without_present_time(text: &str) -> String {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[T ][0-9]{2}:[0-9]{2}:([0-9]{2}(\.[0-9]+)?)")
            .expect("it is valid")
    });
    let masked = TIME.replace_all(text, |time: &Captures<'_>| {
        let now = SystemTime::now();
        let mut days = [now - DAY, now, now + DAY].into_iter().map(humantime::format_rfc3339);
        let is_today = days.any(|day| day.to_string().starts_with(&time[1]));
        if is_today && &time[2] != "00" { NOW.to_owned() } else { time[0].to_owned() }
    });
    masked.into_owned()
}

/// In seconds or milliseconds since 1970, to within an hour.
fn is_present_time(number: f64) -> bool {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    number > 1e9 && [number, number / 1e3].iter().any(|seconds| (seconds - now()).abs() < 3600.0)
}

pub fn type_name(json: &Value) -> &'static str {
    match json {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn describe(json: &Value) -> String {
    match json {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > LONGEST_QUOTED => {
            format!("a text of {} characters", text.chars().count())
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(target: Value, reference: Value) -> Vec<(String, Kind)> {
        changes(&target, &reference).into_iter().map(|it| (it.path, it.kind)).collect()
    }

    #[test]
    fn each_kind_of_change_is_told_once_at_its_outermost_path() {
        for (target, reference, path, kind) in [
            (json!({"a": 1, "b": {"c": 2}}), json!({"a": 1}), "/b", Kind::Added),
            (json!({}), json!({"a": {"b": [1]}}), "/a", Kind::Missing),
            (json!({"a": "1"}), json!({"a": 1}), "/a", Kind::Type),
            (json!([{"a": 1}]), json!([{"a": 2}, {"a": 3}]), "/*", Kind::Length),
            (json!([1, 2]), json!([2, 1]), "/*", Kind::Order),
            (json!("{\"a\": 1}"), json!("{\"a\":2}"), "/a", Kind::Value),
            (json!("a\r\nb"), json!("a\nb"), "", Kind::Value),
            (json!("\u{fffd}\u{fffd}"), json!("é"), "", Kind::DamagedText),
            (json!("2001-01-01T01:01:01"), json!("2001-01-01T01:01:02"), "", Kind::Value),
        ] {
            assert_eq!(kinds(target, reference), [(path.to_owned(), kind)]);
        }
    }

    #[test]
    fn spelling_and_the_present_time_are_no_change() {
        let at = |seconds| {
            let time = SystemTime::now() + Duration::from_secs(seconds);
            let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
            json!([humantime::format_rfc3339_millis(time).to_string(), since_1970.as_secs()])
        };
        assert_eq!(kinds(at(0), at(5)), []);
        assert_eq!(
            kinds(json!([2.0, "{\"a\":1,\"b\":2}"]), json!([2, "{\"b\": 2, \"a\": 1}"])),
            []
        );
    }
}
