//! The `WWW-Authenticate` header (RFC 9110, section 11.6.1).

use crate::wire::Headers;
use std::collections::BTreeMap;

/// The parameters, by lower-case name, of the challenges that ask for an OAuth token.
#[derive(Debug, Default)]
pub struct Challenge(BTreeMap<String, String>);

impl Challenge {
    pub fn in_headers(headers: &Headers) -> Option<Self> {
        let values = headers.0.iter().filter(|(name, _)| name == "www-authenticate");
        let (mut found, mut is_oauth) = (None::<Self>, false);
        for item in values.flat_map(|(_, value)| items(value)) {
            let (names, value) = item.split_once('=').unzip();
            let mut words: Vec<_> = names.unwrap_or(item).split_whitespace().collect();
            let parameter = value.and_then(|value| Some((words.pop()?, value)));
            if let Some(scheme) = words.first() {
                is_oauth = ["bearer", "dpop"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
            }
            if is_oauth {
                let parameter =
                    parameter.map(|(name, value)| (name.to_lowercase(), unquote(value)));
                found.get_or_insert_default().0.extend(parameter);
            }
        }
        found
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

/// Splits at the commas that are outside quotes.
fn items(header: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    header.split(move |letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = quoted && letter == '\\' && !escaped;
        letter == ',' && !quoted
    })
}

fn unquote(value: &str) -> String {
    let value = value.trim();
    let Some(inner) = value.strip_prefix('"') else {
        return value.to_owned();
    };
    let mut letters = inner.chars();
    let next = || match letters.next()? {
        '"' => None,
        '\\' => letters.next(),
        letter => Some(letter),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(values: &[&str]) -> Option<Challenge> {
        let header = |value: &&str| ("www-authenticate".to_owned(), value.to_string());
        Challenge::in_headers(&Headers(values.iter().map(header).collect()))
    }

    #[test]
    fn quoted_text_may_hold_commas_quotes_and_equals_signs() {
        let challenge = parse(&[r#"bearer Error="a, \"scope=b\"", link = "/?c=d",e=f"#]).unwrap();
        assert_eq!(challenge.get("error"), Some(r#"a, "scope=b""#));
        assert_eq!(challenge.get("link"), Some("/?c=d"));
        assert_eq!(challenge.get("e"), Some("f"));
        assert_eq!(challenge.get("scope"), None);
    }

    #[test]
    fn other_schemes_are_passed_over() {
        let challenge =
            parse(&["Negotiate abc==", r#"Bearer, scope="a", Basic realm="b""#]).unwrap();
        assert_eq!((challenge.get("scope"), challenge.get("realm")), (Some("a"), None));
        assert!(parse(&[r#"Basic realm="Bearer""#, "", "=", "\""]).is_none());
    }
}
