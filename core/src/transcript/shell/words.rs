//! Splits a command line as a shell would, without running or expanding anything.
//!
//! `shell-words` is not enough here: pasted commands also use pipes, here-documents, `$'…'`, and the
//! quoting of PowerShell and cmd.exe.

use super::escapes::unescape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
    Cmd,
}

#[derive(Clone, Default)]
pub struct Word {
    pub text: String,
    /// The shell would replace part of it by a value that the transcript does not show.
    pub has_variable: bool,
}

/// One program with its arguments.
#[derive(Default)]
pub struct Call {
    pub words: Vec<Word>,
    /// A here-document or here-string.
    pub input: Option<Word>,
    /// It follows a `|`.
    pub is_piped: bool,
}

/// The calls in the command that starts `text`, and its length. None if a quote is left open.
pub fn split(text: &str, shell: Dialect) -> Option<(Vec<Call>, usize)> {
    if shell == Dialect::Cmd {
        let (line, length) = without_carets(text);
        return Some((Lexer::new(&line, shell).command()?.0, length));
    }
    let (calls, unread) = Lexer::new(text, shell).command()?;
    Some((calls, text.len() - unread))
}

/// What cmd.exe passes on of the command that starts `text`, and the command's length.
fn without_carets(text: &str) -> (String, usize) {
    let (mut line, mut is_quoted) = (String::new(), false);
    let mut chars = text.char_indices().filter(|(_, c)| *c != '\r');
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => return (line, at + 1),
            '^' if !is_quoted || text[at + 1..].starts_with(['\r', '\n']) => {
                let escaped = chars.next().filter(|(_, c)| *c != '\n').or_else(|| chars.next());
                line.extend(escaped.map(|(_, c)| c));
            }
            _ => {
                is_quoted ^= c == '"';
                line.push(c);
            }
        }
    }
    (line, text.len())
}

struct Lexer<'a> {
    rest: &'a str,
    shell: Dialect,
}

impl<'a> Lexer<'a> {
    fn new(rest: &'a str, shell: Dialect) -> Self {
        Self { rest, shell }
    }

    /// The calls, and the length of the text after them.
    fn command(mut self) -> Option<(Vec<Call>, usize)> {
        let mut calls = vec![Call::default()];
        // The call that each is for, its closing word, and whether that was quoted.
        let mut documents = Vec::new();
        loop {
            self.skip_blanks();
            let index = calls.len() - 1;
            let call = &mut calls[index];
            if self.rest.is_empty() || self.eat("\n") {
                let awaits_program = call.is_piped && call.words.is_empty();
                for (index, end, is_literal) in std::mem::take(&mut documents) {
                    let call: &mut Call = &mut calls[index];
                    call.input = Some(self.document(&end, is_literal)?);
                }
                if self.rest.is_empty() || !awaits_program {
                    return Some((calls, self.rest.len()));
                }
            } else if self.rest.starts_with('#') {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if ["||", ";", "&", "(", ")"].iter().any(|operator| self.eat(operator)) {
                calls.push(Call::default());
            } else if self.eat("|") {
                calls.push(Call { is_piped: true, ..Call::default() });
            } else if self.eat("<<<") {
                call.input = Some(self.word()?);
            } else if self.eat("<<-") || self.eat("<<") {
                let is_literal = self.rest.trim_start().starts_with(['\'', '"', '\\']);
                documents.push((index, self.word()?, is_literal));
            } else if ["<", ">", "1>", "2>"].iter().any(|redirection| self.eat(redirection)) {
                self.rest = self.rest.trim_start_matches(['>', '&']);
                self.word()?;
            } else {
                call.words.push(self.word()?);
            }
        }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn escape(&self) -> Option<char> {
        match self.shell {
            Dialect::Posix => Some('\\'),
            Dialect::PowerShell => Some('`'),
            Dialect::Cmd => None,
        }
    }

    /// Takes the end of a line that the next one continues, and the prompt that a terminal shows there.
    fn eat_continuation(&mut self) -> bool {
        let escaped = self.escape().and_then(|escape| self.rest.strip_prefix(escape));
        let next = escaped.and_then(|rest| rest.trim_start_matches([' ', '\r']).strip_prefix('\n'));
        let next =
            next.map(|line| line.strip_prefix(">> ").or(line.strip_prefix("> ")).unwrap_or(line));
        next.map(|line| self.rest = line).is_some()
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            if !self.eat_continuation() {
                return;
            }
        }
    }

    fn word(&mut self) -> Option<Word> {
        self.skip_blanks();
        let mut word = Word::default();
        let ends_word = |c: char| c.is_whitespace() || ";&|()<>".contains(c);
        while !self.rest.is_empty() && !self.rest.starts_with(ends_word) {
            if self.eat_continuation() {
                continue;
            }
            match (self.next()?, self.shell) {
                ('"', _) => self.double_quoted(&mut word)?,
                ('\'', Dialect::Posix | Dialect::PowerShell) => self.single_quoted(&mut word)?,
                ('$', Dialect::Posix) if self.eat("'") => self.with_escapes(&mut word)?,
                (c, _) if Some(c) == self.escape() => word.text.extend(self.next()),
                (c, _) => self.unquoted(c, &mut word),
            }
        }
        Some(word)
    }

    /// Adds a character that may start a variable.
    fn unquoted(&mut self, c: char, word: &mut Word) {
        let starts_name = self.rest.starts_with(|c: char| c.is_alphanumeric() || "_{(".contains(c));
        word.has_variable |= match self.shell {
            Dialect::Posix => (c == '$' && starts_name) || c == '`',
            Dialect::PowerShell => c == '$' && starts_name,
            Dialect::Cmd => {
                let name = self.rest.split_once('%').map_or("", |(name, _)| name);
                let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
                c == '%' && name.len() > 2 && is_name
            }
        };
        word.text.push(c);
    }

    fn single_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            match self.next()? {
                '\'' if self.shell == Dialect::PowerShell && self.eat("'") => word.text.push('\''),
                '\'' => return Some(()),
                c => word.text.push(c),
            }
        }
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            if self.eat_continuation() {
                continue;
            }
            match (self.next()?, self.shell) {
                ('"', Dialect::PowerShell | Dialect::Cmd) if self.eat("\"") => word.text.push('"'),
                ('"', _) => return Some(()),
                ('\\', Dialect::Posix) if self.rest.starts_with(['"', '\\', '$', '`']) => {
                    word.text.extend(self.next());
                }
                ('`', Dialect::PowerShell) => word.text.push(match self.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                }),
                ('\\', Dialect::Cmd) => self.windows_backslashes(word),
                (c, _) => self.unquoted(c, word),
            }
        }
    }

    /// Backslashes are escapes only before a quote. One has been taken already.
    fn windows_backslashes(&mut self, word: &mut Word) {
        let mut count = 1;
        while self.eat("\\") {
            count += 1;
        }
        let is_before_quote = self.rest.starts_with('"');
        word.text += &"\\".repeat(if is_before_quote { count / 2 } else { count });
        if is_before_quote && count % 2 == 1 {
            word.text.extend(self.next());
        }
    }

    /// The inside of `$'…'`.
    fn with_escapes(&mut self, word: &mut Word) -> Option<()> {
        let mut raw = String::new();
        loop {
            match self.next()? {
                '\'' => break,
                '\\' => raw.extend(['\\', self.next()?]),
                c => raw.push(c),
            }
        }
        word.text += &unescape(&raw)?;
        Some(())
    }

    fn document(&mut self, end: &Word, is_literal: bool) -> Option<Word> {
        let mut word = Word::default();
        loop {
            let line = self.rest.split_inclusive('\n').next()?;
            self.rest = &self.rest[line.len()..];
            let mut line = Self::new(line.strip_prefix("> ").unwrap_or(line), self.shell);
            if line.rest.trim() == end.text {
                return Some(word);
            }
            while let Some(c) = line.next() {
                match c {
                    _ if is_literal => word.text.push(c),
                    '\\' if line.rest.starts_with(['\\', '$', '`']) => {
                        word.text.extend(line.next())
                    }
                    _ => line.unquoted(c, &mut word),
                }
            }
        }
    }
}
