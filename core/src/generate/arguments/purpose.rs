//! Guesses what a parameter is for, so that its values are both real and harmless.

/// A parameter's name and the start of its description, as lower-case words.
pub struct Wording {
    name: Vec<String>,
    description: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    File,
    Folder,
    Url,
    Host,
    Address,
    Email,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Seconds,
    Milliseconds,
    /// How much the tool makes or allocates.
    Size,
    /// Whatever it is, the tool is slow and may be so because of it.
    Effort,
    Other,
}

const PLACES: [(Place, &[&str]); 6] = [
    (Place::Email, &["email", "mail", "recipient"]),
    (Place::Url, &["url", "uri", "link", "href", "endpoint", "webhook"]),
    (Place::Host, &["host", "hostname", "domain", "server"]),
    (Place::Address, &["ip", "ipv4"]),
    (Place::Folder, &["dir", "directory", "folder", "cwd", "root", "repo"]),
    (Place::File, &["path", "file", "filename", "filepath", "source", "destination"]),
];

/// A name that ends in one of these tells of a place, and is none: `source_language`, `file_content`.
const ABOUT_A_PLACE: [&str; 14] = [
    "body", "code", "content", "encoding", "format", "kind", "lang", "language", "owner", "query",
    "subject", "title", "type", "version",
];

const QUANTITIES: [(Quantity, &[&str]); 3] = [
    (Quantity::Milliseconds, &["ms", "milli", "millisecond"]),
    (
        Quantity::Seconds,
        &[
            "seconds", "sec", "time", "minute", "duration", "delay", "sleep", "wait", "timeout",
            "interval", "pause",
        ],
    ),
    (
        Quantity::Size,
        &[
            "n", "count", "size", "length", "byte", "repeat", "times", "step", "depth", "width",
            "height",
        ],
    ),
];

const DESCRIPTION_CHARS: usize = 80;

impl Wording {
    pub fn new(name: &str, description: Option<&str>) -> Self {
        Self { name: words(name), description: words(description.unwrap_or_default()) }
    }

    /// For a tool's own wording, in which "time" is far more often told than spent.
    pub fn without_time(mut self) -> Self {
        for words in [&mut self.name, &mut self.description] {
            // As in "for the given time" and "an amount of time".
            let mut may_be_spent = false;
            words.retain(|word| {
                may_be_spent |= word == "for" || word == "of";
                may_be_spent || word != "time"
            });
        }
        self
    }

    pub fn place(&self) -> Option<Place> {
        if self.name.last().is_some_and(|word| ABOUT_A_PLACE.contains(&word.as_str())) {
            return None;
        }
        // Descriptions mention files and servers in passing, so only the plainest words count there.
        const DESCRIBED: [(Place, &[&str]); 2] =
            [(Place::Url, &["url", "uri"]), (Place::File, &["path"])];
        meaning(&self.name, &PLACES).or_else(|| meaning(&self.description, &DESCRIBED))
    }

    pub fn quantity(&self) -> Quantity {
        let named = meaning(&self.name, &QUANTITIES);
        match (named, meaning(&self.description, &QUANTITIES)) {
            (Some(Quantity::Seconds), Some(Quantity::Milliseconds)) => Quantity::Milliseconds,
            (named, described) => named.or(described).unwrap_or(Quantity::Other),
        }
    }
}

impl Quantity {
    pub fn is_time(self) -> bool {
        matches!(self, Self::Seconds | Self::Milliseconds)
    }
}

/// A word as it stands counts before its singular, so that `times` is not a time.
fn meaning<T: Copy>(words: &[String], table: &[(T, &[&str])]) -> Option<T> {
    let find = |form: fn(&str) -> &str| {
        let is_said = |known: &[&str]| words.iter().any(|word| known.contains(&form(word)));
        table.iter().find(|(_, known)| is_said(known))
    };
    let row = find(|word| word).or_else(|| find(|word| word.strip_suffix('s').unwrap_or(word)));
    row.map(|(meaning, _)| *meaning)
}

/// Splits prose, `snake_case` and `camelCase` alike.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in text.chars().take(DESCRIPTION_CHARS) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|w| !w.is_empty()).map(str::to_owned).collect()
}
