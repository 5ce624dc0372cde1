//! Strings for a parameter. Hosts end in `.invalid`, and paths stay in the fixture.

use super::hints::{Location, Words};
use super::pattern;
use super::sample::{KnownValues, Sample, SampleKind};
use super::schema::Shape;
use serde_json::{Value, json};

pub const HOST: &str = "lockstep.invalid";

/// Legal anywhere, and apt to upset encoders and line splitters.
pub const ODD_TEXT: [&str; 8] =
    ["", "\u{1f980}", "a\u{2028}b\u{2029}c\u{85}", "a\nb\r\n", "é世", " a ", "\"a\\\t", "a\u{0}b"];

const SOME_FILE: &str = "a.txt";
/// Stands for the fixture's copy, whose path is not known yet but is about this long.
const SOME_FOLDER: &str = "/temporary/folder/of/one/case/copy";

const LONG: usize = 10_000;
const VERY_LONG: usize = 100_000;
/// Real values offered for one parameter.
const MAX_REAL: usize = 24;

const FORMATS: [(&str, &str); 8] = [
    ("date-time", "2000-01-01T00:00:00Z"),
    ("date", "2000-01-01"),
    ("time", "00:00:00Z"),
    ("duration", "PT0S"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("ipv6", "2001:db8::1"),
    ("byte", "YQ=="),
    ("base64", "YQ=="),
];

/// The simplest comes first.
pub fn samples(shape: &Shape<'_>, words: &Words, known: &KnownValues<'_>) -> Vec<Sample> {
    if let Some((_, text)) = FORMATS.iter().find(|(name, _)| Some(*name) == format(shape)) {
        return vec![(SampleKind::Plain, json!(text)), (SampleKind::NearMiss, json!("a"))];
    }
    match location(shape, words) {
        Some(location @ (Location::File | Location::Folder)) => {
            constrained_paths(shape, known).unwrap_or_else(|| locations(location, known))
        }
        Some(location) => locations(location, known),
        None => texts(shape, known),
    }
}

fn texts(shape: &Shape<'_>, known: &KnownValues<'_>) -> Vec<Sample> {
    match shape.text("pattern") {
        Some(pattern) => patterned(shape, pattern),
        None => free(shape, known),
    }
}

fn format<'a>(shape: &Shape<'a>) -> Option<&'a str> {
    shape.text("format").or(shape.text("contentEncoding"))
}

pub fn location(shape: &Shape<'_>, words: &Words) -> Option<Location> {
    let formatted = format(shape).and_then(|format| Words::new(format, None).location());
    formatted.or_else(|| words.location())
}

/// Tells which paths the schema allows.
pub fn path_test(shape: &Shape<'_>) -> impl Fn(&str) -> bool + use<> {
    let pattern = shape.text("pattern").and_then(pattern::compiled);
    let lengths =
        shape.count("minLength").unwrap_or(0)..=shape.count("maxLength").unwrap_or(usize::MAX);
    move |path| {
        let path = path.replace("{fixture}", SOME_FOLDER);
        lengths.contains(&path.chars().count())
            && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&path))
    }
}

/// Real paths that fit, and then made-up ones: in the fixture, unless the schema rules that out.
/// None if the schema allows the usual path.
fn constrained_paths(shape: &Shape<'_>, known: &KnownValues<'_>) -> Option<Vec<Sample>> {
    let admits = path_test(shape);
    if admits(known.file().unwrap_or(SOME_FILE)) {
        return None;
    }
    let real = known.paths.iter().filter(|path| admits(path)).take(MAX_REAL);
    let mut samples: Vec<_> = real.map(|path| (SampleKind::Real, json!(path))).collect();
    let made_up = texts(shape, &KnownValues::default());
    for (kind, name) in made_up.into_iter().filter(|(kind, _)| *kind <= SampleKind::Bound) {
        let inside = name.as_str().map(|name| format!("{{fixture}}/{name}"));
        let inside = inside.filter(|path| known.file().is_some() && admits(path));
        samples.push((kind.max(SampleKind::Bound), inside.map_or(name, Value::from)));
    }
    if let Some((kind, _)) = samples.first_mut() {
        *kind = SampleKind::Plain;
    }
    Some(samples)
}

/// Whether text leads nowhere outside the fixture, should the server take it for a URL or a path.
pub fn is_harmless(text: &str) -> bool {
    if let Some(host) = url::Url::parse(text).ok().as_ref().and_then(url::Url::host_str) {
        return host.ends_with(".invalid");
    }
    let leaves = text.starts_with(['/', '\\', '~']) || text.contains("..");
    let is_rooted = text.contains(":/") || text.contains(":\\");
    !leaves && !is_rooted && text.parse::<std::net::IpAddr>().is_err()
}

fn locations(location: Location, known: &KnownValues<'_>) -> Vec<Sample> {
    let plain = |text: &str| vec![(SampleKind::Plain, json!(text))];
    match location {
        Location::Host => plain(HOST),
        // Reserved for documentation, as `.invalid` is for names.
        Location::Address => plain("192.0.2.1"),
        Location::Email => plain(&format!("a@{HOST}")),
        Location::Url => {
            let mut samples = plain(&format!("https://{HOST}/a"));
            let listed = known.uris.iter().take(MAX_REAL);
            samples.extend(listed.map(|uri| (SampleKind::Real, json!(uri))));
            let file = known.file().map(|path| format!("file://{path}"));
            samples.extend(file.map(|uri| (SampleKind::Real, json!(uri))));
            samples
        }
        Location::File | Location::Folder => paths(location, known),
    }
}

fn paths(location: Location, known: &KnownValues<'_>) -> Vec<Sample> {
    let Some(file) = known.file() else {
        let names = [(SampleKind::Plain, SOME_FILE), (SampleKind::Text, "a \u{1f980}")];
        return names.map(|(kind, name)| (kind, json!(name))).into();
    };
    let plain = if location == Location::File { file } else { "{fixture}" };
    let mut samples = vec![(SampleKind::Plain, json!(plain))];
    let real = std::iter::once("{fixture}").chain(known.paths.iter().copied());
    let real = real.filter(|path| *path != plain).take(MAX_REAL);
    samples.extend(real.map(|path| (SampleKind::Real, json!(path))));
    let missing = ["{fixture}/lockstep-missing", "{fixture}/a \u{1f980}"];
    samples.extend(missing.map(|path| (SampleKind::Text, json!(path))));
    samples
}

fn patterned(shape: &Shape<'_>, pattern: &str) -> Vec<Sample> {
    let shortest = shape.count("minLength").unwrap_or(0);
    let longest = shape.count("maxLength").unwrap_or(LONG);
    let stretches = [1, 0, u32::try_from(shortest).unwrap_or(0).max(2)];
    let matches = stretches.map(|stretch| pattern::matching(pattern, stretch));
    let mut matches = matches
        .into_iter()
        .flatten()
        .filter(|text| (shortest..=longest).contains(&text.chars().count()) && is_harmless(text));
    let plain = matches.next().unwrap_or_else(|| "a".to_owned());
    let mut samples = vec![(SampleKind::Plain, json!(plain))];
    samples.extend(matches.map(|text| (SampleKind::Bound, json!(text))));
    samples.push((SampleKind::NearMiss, json!(" \u{1f980} ")));
    samples
}

fn free(shape: &Shape<'_>, known: &KnownValues<'_>) -> Vec<Sample> {
    let shortest = shape.count("minLength").unwrap_or(0);
    let limit = shape.count("maxLength");
    let fits = |length| length >= shortest && limit.is_none_or(|limit| length <= limit);
    let plain = shortest.clamp(1, LONG).min(limit.unwrap_or(LONG));
    let mut samples = vec![(SampleKind::Plain, repeated("a", plain))];
    let words = ["hello world", "1"].map(|text| (SampleKind::Ordinary, text));
    let texts = words.into_iter().chain(ODD_TEXT.map(|text| (SampleKind::Text, text)));
    let texts = texts.chain(known.file().map(|path| (SampleKind::Real, path)));
    let texts = texts.filter(|(_, text)| fits(text.chars().count()));
    samples.extend(texts.map(|(kind, text)| (kind, json!(text))));
    if (1..=LONG).contains(&shortest) {
        samples.push((SampleKind::NearMiss, repeated("a", shortest - 1)));
    }
    if let Some(limit) = limit.filter(|limit| *limit <= LONG) {
        samples.push((SampleKind::Bound, repeated("a", limit)));
        // The limit counts characters, though many servers count bytes or UTF-16 units.
        samples.push((SampleKind::Text, repeated("\u{1f980}", limit)));
        samples.push((SampleKind::NearMiss, repeated("a", limit + 1)));
    }
    let lengths = [(SampleKind::Long, LONG), (SampleKind::Huge, VERY_LONG)];
    let lengths = lengths.into_iter().filter(|(_, length)| fits(*length));
    samples.extend(lengths.map(|(kind, length)| (kind, repeated("a", length))));
    samples
}

/// The text repeated, or a `$repeat` placeholder if that would be too long to read in a script.
pub fn repeated(text: &str, times: usize) -> Value {
    if times <= 64 { json!(text.repeat(times)) } else { json!({"$repeat": text, "times": times}) }
}
