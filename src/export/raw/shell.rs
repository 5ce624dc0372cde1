//! Turns text with `@@...@@` marks into shell words. Nothing in the text is ever run or expanded.

/// The shell functions that a word may call, each with its body.
const FUNCTIONS: [(&str, &str); 2] = [
    (
        "repeat_text",
        r#"TEXT=$2 awk -v n="$1" 'BEGIN { while (n--) printf "%s", ENVIRON["TEXT"] }'"#,
    ),
    (
        "json_text",
        r#"printf '%s\n' "$1" | sed 's/[\"]/\\&/g' | awk 'NR > 1 { printf "\\n" } { printf "%s", $0 }'"#,
    ),
];

enum Piece<'a> {
    Text(String),
    /// A byte that is not printable.
    Byte(u8),
    Repeat {
        times: &'a str,
        text: &'a str,
    },
    Variable(&'a str),
    /// A variable inside a JSON string.
    JsonVariable(&'a str),
}

fn pieces(marked: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for (index, part) in marked.split("@@").enumerate().filter(|(_, part)| !part.is_empty()) {
        let piece = if index % 2 == 0 {
            Piece::Text(part.to_owned())
        } else if let Some(byte) = part.strip_prefix('#').and_then(|code| code.parse().ok()) {
            if byte == b'@' { Piece::Text("@".to_owned()) } else { Piece::Byte(byte) }
        } else if let Some((times, text)) = part.strip_prefix('*').and_then(|it| it.split_once(' '))
        {
            Piece::Repeat { times, text }
        } else if let Some(name) = part.strip_prefix('"') {
            Piece::JsonVariable(name)
        } else {
            Piece::Variable(part.trim_start_matches('$'))
        };
        match (pieces.last_mut(), piece) {
            (Some(Piece::Text(earlier)), Piece::Text(text)) => earlier.push_str(&text),
            (_, piece) => pieces.push(piece),
        }
    }
    pieces
}

fn has_bytes(marked: &str) -> bool {
    pieces(marked).iter().any(|piece| matches!(piece, Piece::Byte(_)))
}

/// Whether it can be an argument of a program: it has no unprintable bytes, and no long run.
pub fn fits_an_argument(marked: &str) -> bool {
    const LONGEST: usize = 64 << 10;
    let is_plain = |piece: &Piece| !matches!(piece, Piece::Byte(_) | Piece::Repeat { .. });
    marked.len() <= LONGEST && pieces(marked).iter().all(is_plain)
}

/// The definitions of the functions that these commands call.
pub fn functions_for(commands: &[String]) -> Vec<String> {
    let is_called = |name: &str| commands.iter().any(|line| line.contains(&format!("$({name} ")));
    let called = FUNCTIONS.into_iter().filter(|(name, _)| is_called(name));
    called.map(|(name, body)| format!("{name}() {{ {body}; }}")).collect()
}

/// A command that warns if the variable is not set. It does not exit, because that would close the
/// terminal that it was pasted into.
pub fn require(name: &str) -> String {
    format!("printenv {name} >/dev/null || echo Set {name} first. >&2", name = quote(name))
}

/// Leaves a text bare only if no shell gives any of its characters a meaning.
pub fn quote(text: &str) -> String {
    let is_inert = |c: char| c.is_ascii_alphanumeric() || "_-./:,+".contains(c);
    match !text.is_empty() && text.chars().all(is_inert) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// The pieces side by side. With `escapes`, they are spelled for the `%b` of `printf`.
fn joined(marked: &str, escapes: bool) -> String {
    let text = |text: &str| quote(&if escapes { text.replace('\\', r"\\") } else { text.into() });
    let spell = |piece: Piece| match piece {
        Piece::Text(plain) => text(&plain),
        Piece::Byte(byte) => format!(r"'\0{byte:03o}'"),
        Piece::Repeat { times, text: unit } => format!("\"$(repeat_text {times} {})\"", text(unit)),
        Piece::Variable(name) => format!("\"${name}\""),
        Piece::JsonVariable(name) => format!(r#""$(json_text "${name}")""#),
    };
    match pieces(marked) {
        none if none.is_empty() => "''".to_owned(),
        pieces => pieces.into_iter().map(spell).collect(),
    }
}

/// One word that expands to the text.
pub fn word(marked: &str) -> String {
    if has_bytes(marked) {
        format!("\"$({})\"", print(&[marked], ""))
    } else {
        joined(marked, false)
    }
}

/// A `printf` command that writes each text, followed by `ending` as its format spells that.
pub fn print(texts: &[impl AsRef<str>], ending: &str) -> String {
    let escapes = texts.iter().any(|text| has_bytes(text.as_ref()));
    let words: Vec<_> = texts.iter().map(|text| joined(text.as_ref(), escapes)).collect();
    let conversion = if escapes { 'b' } else { 's' };
    format!("printf '%{conversion}{ending}' {}", words.join(" \\\n    "))
}
