//! Reads a tool's error for hints on what to send next. No verdict depends on this.

use super::filler::Used;
use super::harvest::Answered;
use super::kinds;
use super::pool::{Known, Pool};
use crate::links::Source;
use crate::script::words_in;
use crate::tools::call::plain;
use crate::tools::names;

/// Those whose values the error quotes, or else those that it names, or else all.
pub fn parameters_at_fault<'a>(used: &'a [Used], error: &str) -> Vec<&'a Used> {
    let is_named = |it: &Used| words_in(error).any(|(_, word)| word == name(it));
    let tests: [&dyn Fn(&Used) -> bool; 3] = [&|it| is_quoted(it, error), &is_named, &|_| true];
    let mut found = tests.into_iter().map(|test| Vec::from_iter(used.iter().filter(|it| test(it))));
    found.find(|it| !it.is_empty()).unwrap_or_default()
}

/// Notes that the value was refused, and takes any others that the error quotes as the values that
/// would have worked, as in "No sheet 'a'. There are: 'Sheet1'".
pub fn learn(blamed: &Used, used: &[Used], error: &str, answered: &Answered<'_>, pool: &mut Pool) {
    let Some(sent) = blamed.offered.as_ref() else { return };
    let words = names::stems(name(blamed));
    if is_quoted(blamed, error) {
        pool.note_refusal(answered.name, words.clone(), sent.value.clone());
    }
    let group = (answered.step, String::new());
    let others = used.iter().filter(|it| it.link != blamed.link);
    others.filter_map(|it| it.offered.as_ref()).for_each(|it| pool.relate(&it.value, &group));
    for text in kinds::examples_in(error).filter(|it| !plain(&sent.value).contains(it)) {
        pool.forget_refusals(&text.into());
        pool.add(Known {
            value: text.into(),
            template: text.into(),
            name: words.clone(),
            context: answered.nouns.to_vec(),
            source: Source::Own(format!("suggested for {}", name(blamed))),
            group: group.clone(),
            is_ours: false,
        });
    }
}

fn name(used: &Used) -> &str {
    used.link.parameter.rsplit('.').next().unwrap_or_default()
}

fn is_quoted(used: &Used, error: &str) -> bool {
    let Some(value) = used.offered.as_ref().map(|it| plain(&it.value)) else { return false };
    let value = value.trim_start_matches("{fixture}/");
    words_in(error).any(|(_, word)| word == value) || (value.len() > 6 && error.contains(value))
}
