//! Reads the names of tools, parameters and members as English words.

/// Words that mean "the value which identifies it" and that a server usually makes up.
const IDS: [&str; 9] = ["id", "uuid", "guid", "handle", "token", "sha", "hash", "uri", "ticket"];
/// Words that mean the same, for a value that the client usually chooses.
const NAMES: [&str; 7] = ["name", "key", "slug", "path", "filepath", "filename", "label"];
const FILLERS: [&str; 14] =
    ["a", "an", "the", "of", "by", "to", "for", "in", "with", "and", "all", "new", "from", "is"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Delete,
    /// Reads one thing.
    Get,
    List,
    Search,
    Other,
}

const VERBS: [(Verb, &[&str]); 5] = [
    (Verb::Create, &["create", "add", "new", "make", "insert", "register", "post"]),
    (Verb::Delete, &["delete", "remove", "destroy", "drop", "erase"]),
    (Verb::Get, &["get", "read", "show", "fetch", "describe", "view", "open", "load"]),
    (Verb::List, &["list"]),
    (Verb::Search, &["search", "find", "query", "lookup"]),
];

/// Splits prose, `snake_case` and `camelCase` alike, into lower-case words.
pub fn split(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The words that carry meaning, in the singular.
pub fn stems(text: &str) -> Vec<String> {
    let singular = |word: String| match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if ["che", "she", "xe", "sse"].iter().any(|it| stem.ends_with(it)) => {
            stem[..stem.len() - 1].to_owned()
        }
        (_, Some(stem)) if stem.len() > 1 && !stem.ends_with(['s', 'u']) => stem.to_owned(),
        _ => word,
    };
    split(text).into_iter().filter(|word| !FILLERS.contains(&word.as_str())).map(singular).collect()
}

/// The first verb in a tool's name, and the other words.
pub fn verb_and_nouns(tool: &str) -> (Verb, Vec<String>) {
    let verb_of = |word: &str| VERBS.iter().find(|(_, words)| words.contains(&word));
    let words = split(tool);
    let Some((word, (verb, _))) = words.iter().find_map(|word| Some((word, verb_of(word)?))) else {
        return (Verb::Other, stems(tool));
    };
    (*verb, stems(tool).into_iter().filter(|stem| stem != word).collect())
}

pub fn is_id(word: &str) -> bool {
    IDS.contains(&word)
}

/// Whether the word says that a value identifies something, without saying what.
pub fn is_identifier(word: &str) -> bool {
    is_id(word) || NAMES.contains(&word)
}

pub fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}
