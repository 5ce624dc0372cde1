//! What a mistyped name may have meant.

use mcp_lockstep_spec::rules;

pub fn unknown_rule(id: &str) -> String {
    let hint = did_you_mean(id, rules::ALL.iter().map(|rule| rule.id));
    format!("there is no rule `{id}`{hint} (`mcp-lockstep rules` lists them)")
}

/// A phrase to append to an error. It is empty if nothing in `known` is like `typed`.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const ALIKE: f64 = 0.55;
    let typed = typed.to_lowercase();
    let likeness = |name: &str| {
        let spelling = strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase());
        let is_part = typed.len() > 2 && name.contains(&typed);
        if is_part { spelling + ALIKE } else { spelling }
    };
    known
        .into_iter()
        .map(|name| (likeness(name), name))
        .filter(|(likeness, _)| *likeness >= ALIKE)
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn suggests_for_a_slip_or_a_part_and_otherwise_not() {
        let known = ["strict", "stdio", "lifecycle.init-once"];
        assert_eq!(did_you_mean("stirct", known), "; did you mean `strict`?");
        assert_eq!(did_you_mean("init-once", known), "; did you mean `lifecycle.init-once`?");
        assert_eq!(did_you_mean("banana", known), "");
    }
}
