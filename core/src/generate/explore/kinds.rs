//! Values for common kinds of parameter, and examples that a description gives.

use super::pool::Wanted;
use crate::generate::arguments::{Kind, Parameter, SampleKind};
use crate::tools::listing::Listing;
use crate::tools::names::{self, Verb, has_any};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

/// Words in a parameter's name or format, and values that such a parameter usually takes.
const KINDS: [(&[&str], &[&str]); 18] = [
    (&["timezone", "tz", "zone"], &["UTC", "Europe/Paris"]),
    (&["time"], &["12:30", "2024-01-15T12:30:00Z"]),
    (&["date", "day", "due", "deadline"], &["2024-01-15", "2024-01-15T12:30:00Z"]),
    (&["datetime", "timestamp", "since", "until"], &["2024-01-15T12:30:00Z", "2024-01-15"]),
    (&["cell"], &["A1", "C3"]),
    (&["range", "area"], &["A1:C3", "A1"]),
    (&["column", "col"], &["A", "B"]),
    (&["sheet", "worksheet"], &["Sheet1", "Sheet"]),
    (&["formula"], &["=SUM(A1:A2)"]),
    (&["expression", "expr"], &["1+2"]),
    (&["color", "colour"], &["FF0000", "#FF0000", "red"]),
    (&["revision", "commit", "ref", "target"], &["HEAD"]),
    (&["language", "lang", "locale"], &["en", "en-US"]),
    (&["currency"], &["USD", "EUR"]),
    (&["country"], &["US"]),
    (&["pattern", "glob"], &["*", "a"]),
    (&["base64"], &["YQ=="]),
    (&["json"], &["{}"]),
];

const DATES: [&str; 2] = ["2024-01-15", "2024-02-20"];

/// Text that breaks common code: replacement patterns, quotes, line ends, and characters of several
/// bytes. The first three have it all. The others are for a tool that refuses some of it. The long
/// one crosses the edge of any buffer of up to 8 KiB whose size is a power of two.
pub static AWKWARD_TEXTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let singles = ["$& $$ $1", "\"a\" 'b'", "a\\b", "é世\u{1f980}", "<a> & %s"];
    let combined = [singles.join(" "), "a\r\nb\nc".into(), "世".repeat(5500)];
    combined.into_iter().chain(singles.map(String::from)).collect()
});
pub const COMBINED_TEXTS: usize = 3;

pub fn usual_values(parameter: &Parameter<'_>, wanted: &Wanted) -> Vec<&'static str> {
    let format = names::stems(parameter.format());
    let is_meant = |words| has_any(&wanted.name, words) || has_any(&format, words);
    let by_name = KINDS.iter().filter(|(words, _)| is_meant(words));
    let mut values: Vec<_> = by_name.flat_map(|(_, values)| *values).copied().collect();
    // A name such as `at` says nothing, but the first words of its description may.
    let opening = &wanted.description[..wanted.description.len().min(4)];
    let described = KINDS.iter().find(|(words, _)| has_any(opening, &words[..1]));
    if values.is_empty() && !is_free_text(wanted) {
        values.extend(described.map(|(_, values)| values[0]));
    }
    values
}

/// Two different values for a number, a choice or a date. Numbers are as great as is safe, since a
/// small one turns up in replies by chance.
pub fn two_values(parameter: &Parameter<'_>, wanted: &Wanted) -> Option<[Value; 2]> {
    if matches!(parameter.kind, Kind::Boolean) {
        return Some([false.into(), true.into()]);
    }
    let is_valid = |(kind, value): &&(SampleKind, Value)| match kind {
        SampleKind::Enum => true,
        SampleKind::Plain | SampleKind::Ordinary | SampleKind::Bound | SampleKind::Wide => {
            parameter.is_choice() || value.as_f64().is_some_and(|it| (1.0..=1000.0).contains(&it))
        }
        _ => false,
    };
    let mut values =
        Vec::from_iter(parameter.samples.iter().filter(is_valid).map(|it| it.1.clone()));
    values.sort_by_key(Value::as_u64);
    values.dedup();
    if values.is_empty() && usual_values(parameter, wanted).contains(&DATES[0]) {
        values.extend(DATES.into_iter().filter(|it| parameter.admits(it)).map(Value::from));
    }
    values.last_chunk().filter(|_| !wanted.is_id()).cloned()
}

/// The quoted words of a description or an error, and the word after "e.g." or "such as".
pub fn examples_in(text: &str) -> impl Iterator<Item = &str> {
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r#"\B'([^'\n]{1,60})'|"([^"\n]{1,60})"|`([^`\n]{1,60})`"#;
        let introduced = r"(?i:e\.g\.|such as|for example|example:),? ([\w:/+-]+)";
        Regex::new(&format!("{quoted}|{introduced}")).expect("it is valid")
    });
    EXAMPLE.captures_iter(text).take(12).map(|found| found.extract::<1>().1[0])
}

/// Whether the parameter holds text that a person wrote, which a server should store as it is.
pub fn is_free_text(wanted: &Wanted) -> bool {
    #[rustfmt::skip]
    const TEXTS: &[&str] = &[
        "text", "content", "body", "description", "title", "message", "note", "observation",
        "comment", "value", "summary", "task", "desc", "blurb", "abstract", "caption", "bio", "memo",
        "remark", "detail", "reason", "subject", "question", "answer", "feedback", "review", "quote",
    ];
    wanted.name.last().is_some_and(|word| TEXTS.contains(&word.as_str()))
}

/// Whether the parameter is looked for in what is stored, as a query or the old text of an edit is.
pub fn is_search_term(wanted: &Wanted) -> bool {
    has_any(&wanted.name, &["query", "q", "search", "term", "keyword", "old", "find", "pattern"])
}

/// Whether the parameter holds free text that the tool is to store, and not to look for.
pub fn is_stored_text(wanted: &Wanted) -> bool {
    is_free_text(wanted) && !is_search_term(wanted)
}

/// A statement for a parameter that takes SQL, given a new name and a table that exists.
pub fn sql(tool: &Listing<'_>, wanted: &Wanted, new: &str, table: Option<&str>) -> Vec<String> {
    let about = names::stems(tool.json["description"].as_str().unwrap_or_default());
    let is_sql = |words| has_any(words, &["sql", "sqlite", "select"]);
    if !has_any(&wanted.name, &["sql", "query", "statement"])
        || ![&wanted.name, &wanted.description, &about].into_iter().any(|words| is_sql(words))
    {
        return Vec::new();
    }
    let create = format!("CREATE TABLE {new} (id INTEGER PRIMARY KEY, name TEXT)");
    let insert = table.map(|table| format!("INSERT INTO {table} (name) VALUES ('{new}')"));
    let select = table.map_or("SELECT 1".to_owned(), |table| format!("SELECT * FROM {table}"));
    match tool.verb {
        Verb::Create => vec![create],
        _ if tool.is_reader() => vec![select],
        _ => [create, select].into_iter().chain(insert).collect(),
    }
}

/// The table that a statement of [`sql`] creates.
pub fn table_created_by(statement: &str) -> Option<&str> {
    statement.strip_prefix("CREATE TABLE ")?.split(' ').next()
}

/// The extension for a new file, by what the tool's entry mentions.
pub fn extension(tool: &Listing<'_>) -> Option<&'static str> {
    const KINDS_OF_FILE: [(&str, &[&str]); 6] = [
        ("xlsx", &["xlsx", "excel", "workbook"]),
        ("docx", &["docx"]),
        ("pptx", &["pptx", "powerpoint"]),
        ("csv", &["csv"]),
        ("db", &["sqlite"]),
        ("md", &["markdown"]),
    ];
    let words = names::stems(&tool.json.to_string());
    KINDS_OF_FILE.iter().find(|(_, known)| has_any(&words, known)).map(|(it, _)| *it)
}
