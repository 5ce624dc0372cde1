//! Strings that match a schema's `pattern`.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_PATTERN: usize = 512;
const MAX_WORK: usize = 2048;
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// None for a pattern that needs look-around or is too big.
pub fn compiled(pattern: &str) -> Option<Regex> {
    let pattern = (pattern.len() <= MAX_PATTERN).then_some(pattern)?;
    RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build().ok()
}

/// A match that takes each open-ended repetition `stretch` times beyond its minimum. None for a
/// pattern that needs look-around or is too big.
pub fn matching(pattern: &str, stretch: u32) -> Option<String> {
    if pattern.len() > MAX_PATTERN {
        return None;
    }
    let mut writer = Writer { text: String::new(), stretch, work: MAX_WORK };
    writer.write(&regex_syntax::parse(pattern).ok()?)?;
    Some(writer.text)
}

struct Writer {
    text: String,
    stretch: u32,
    work: usize,
}

impl Writer {
    fn write(&mut self, hir: &Hir) -> Option<()> {
        self.work = self.work.checked_sub(1)?;
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(class) => self.text.push(member(class)?),
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(options) => {
                self.write(options.get(self.stretch as usize % options.len())?)?;
            }
            HirKind::Repetition(repeat) => {
                let times = repeat.min.saturating_add(self.stretch);
                let times = times.min(repeat.max.unwrap_or(u32::MAX));
                (0..times).try_for_each(|_| self.write(&repeat.sub))?;
            }
        }
        Some(())
    }
}

/// A readable character where the class has one.
fn member(class: &Class) -> Option<char> {
    let Class::Unicode(class) = class else {
        return None;
    };
    let ranges = class.ranges();
    let holds = |c: &char| ranges.iter().any(|r| (r.start()..=r.end()).contains(c));
    let readable = ['a', 'A', '1', ' '].into_iter().find(holds);
    readable.or(ranges.first().map(|range| range.start()))
}
