//! Lays out the answers of two servers in two columns.

use super::page::{BAD, FAINT, GOOD, Page, STRONG};
use crate::finding::AnswerRow;
use serde_json::Value;

/// How many equal rows stand around one that differs.
const CONTEXT: usize = 3;
const MOST_ROWS: usize = 40;
/// How far ahead a line is looked for in the other column.
const LOOK_AHEAD: usize = 30;
const LONGEST_LINE: usize = 240;
/// How much of a long line is shown before its first difference.
const LEAD: usize = 40;
/// The width of both columns together, where the output is not a terminal.
const USUAL_WIDTH: usize = 120;

/// `clean` removes secrets. It gets each answer whole, before any line is cut.
pub fn rows(answers: &[Value; 2], clean: impl Fn(&str) -> String) -> Vec<AnswerRow> {
    let texts = answers.each_ref().map(|answer| match answer {
        Value::String(remark) => clean(&format!("({remark})")),
        json => {
            let mut json = json.clone();
            json.sort_all_objects();
            clean(&format!("{json:#}"))
        }
    });
    let [left, right] = texts.each_ref().map(|text| Vec::from_iter(text.lines()));
    let aligned = align(&left, &right);
    let differs = |(left, right): &(&str, &str)| !is_same(left, right);
    let mut rows: Vec<AnswerRow> = Vec::new();
    let gap = AnswerRow { target: "…".to_owned(), against: "…".to_owned(), differs: false };
    for (index, pair) in aligned.iter().enumerate() {
        let near = &aligned[index.saturating_sub(CONTEXT)..aligned.len().min(index + CONTEXT + 1)];
        if rows.len() < MOST_ROWS && near.iter().any(differs) {
            let [target, against] = excerpts(pair.0, pair.1);
            rows.push(AnswerRow { target, against, differs: differs(pair) });
        } else if rows.last() != Some(&gap) {
            rows.push(gap.clone());
        }
    }
    rows
}

fn is_same(left: &str, right: &str) -> bool {
    left.trim_end_matches(',') == right.trim_end_matches(',')
}

/// Pairs equal lines. A line that only one side has stands beside an empty one.
fn align<'a>(mut left: &[&'a str], mut right: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let distance = |line: Option<&&str>, among: &[&str]| {
        among.iter().take(LOOK_AHEAD).position(|it| line.is_some_and(|line| is_same(line, it)))
    };
    let mut pairs = Vec::new();
    while !left.is_empty() || !right.is_empty() {
        let (takes_left, takes_right) =
            match (distance(left.first(), right), distance(right.first(), left)) {
                (Some(0), _) | (None, None) => (true, true),
                (Some(in_right), Some(in_left)) => (in_left <= in_right, in_left > in_right),
                (in_right, _) => (in_right.is_none(), in_right.is_some()),
            };
        let take = |lines: &mut &[&'a str], takes: bool| {
            takes.then(|| lines.split_off_first()).flatten().copied().unwrap_or_default()
        };
        pairs.push((take(&mut left, takes_left), take(&mut right, takes_right)));
    }
    pairs
}

/// Cuts long lines to the part in which they first differ.
fn excerpts(left: &str, right: &str) -> [String; 2] {
    let common = left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count();
    let is_far = !is_same(left, right) && common > LONGEST_LINE - LEAD;
    let skipped = if is_far { common - LEAD } else { 0 };
    [left, right].map(|line| {
        let rest: String = line.chars().skip(skipped).take(LONGEST_LINE + 1).collect();
        format!("{}{}", if is_far { "…" } else { "" }, super::text::clip(&rest, LONGEST_LINE))
    })
}

/// The rows have to be displayable. Each line starts with a bar, so that no text of a server's can
/// pass for a command to a CI system.
pub fn print(page: &mut Page, rows: &[AnswerRow], width: Option<usize>) {
    if rows.is_empty() {
        return;
    }
    let room = width.unwrap_or(USUAL_WIDTH).saturating_sub(9).max(40) / 2;
    let longest = rows.iter().map(|row| row.target.chars().count()).max();
    let column = longest.unwrap_or_default().clamp("target".len(), room);
    page.line(format!("      {STRONG}{:column$}   against{STRONG:#}", "target"));
    let bar = format!("{FAINT}│{FAINT:#}");
    for row in rows {
        let [left, right] = [&row.target, &row.against].map(|text| {
            Vec::from_iter(Vec::from_iter(text.chars()).chunks(room).map(String::from_iter))
        });
        let (mark, new, old) = if row.differs { ("≠", BAD, GOOD) } else { (" ", FAINT, FAINT) };
        for index in 0..left.len().max(right.len()) {
            let [left, right] = [&left, &right].map(|it| it.get(index).map_or("", String::as_str));
            page.line(format!(
                "  {BAD}{mark}{BAD:#} {bar} {new}{left:column$}{new:#} {bar} {old}{right}{old:#}"
            ));
        }
    }
    page.line("");
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn differing(answers: [Value; 2]) -> Vec<[String; 2]> {
        let rows = rows(&answers, |text| text.replace("swordfish", "[redacted]")).into_iter();
        rows.filter(|row| row.differs).map(|row| [row.target, row.against]).collect()
    }

    #[test]
    fn a_missing_member_does_not_shift_the_others() {
        let answers = [json!({"c": 3, "a": 1}), json!({"a": 1, "b": 2, "c": 3})];
        assert_eq!(differing(answers), [["", "  \"b\": 2,"]]);
    }

    #[test]
    fn a_long_line_is_cut_at_its_difference_and_never_inside_a_secret() {
        let answers = ["x", "y"].map(|end| json!([format!("{}{end}", "swordfish ".repeat(99))]));
        let [[left, right]] = &differing(answers)[..] else { panic!("one row differs") };
        assert!(
            left.ends_with("] x\"") && right.ends_with("] y\"") && !left.contains("fish"),
            "{left}"
        );
    }
}
