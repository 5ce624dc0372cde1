//! Compares an answer with what a script expects.

use super::pattern::{self, Operator, is_wildcard, mismatch, quote};
use super::{Answer, Expect};
use serde_json::Value;

impl Expect {
    /// Describes the first way in which the answer differs from what is expected, if any.
    pub fn shortfall(&self, answer: &Answer) -> Option<String> {
        self.status_mismatch(answer)
            .or_else(|| self.reply_mismatch(answer))
            .or_else(|| self.header_mismatch(answer))
    }

    /// The part that can be checked on stdio.
    pub fn without_http(&self) -> Self {
        Self { result: self.result.clone(), error: self.error.clone(), ..Self::default() }
    }

    pub fn has_operators(&self) -> bool {
        Operator::is_in(&self.to_json())
    }

    fn status_mismatch(&self, answer: &Answer) -> Option<String> {
        let wanted = match (self.status, self.forbidden_status) {
            (Some(status), _) => format!("HTTP {status}"),
            (None, forbidden) => format!("any status but {}", forbidden?),
        };
        let is_wrong =
            |got| self.status.is_some_and(|it| it != got) || self.forbidden_status == Some(got);
        match (answer.status, &answer.reply) {
            (Some(status), _) if is_wrong(status) => {
                Some(format!("expected {wanted}, got HTTP {status}"))
            }
            (None, None) => Some(format!("expected {wanted}, got no response")),
            _ => None,
        }
    }

    fn reply_mismatch(&self, answer: &Answer) -> Option<String> {
        let (member, named, wanted) = match (&self.result, &self.error) {
            (Some(result), _) => ("result", "a result", result),
            (None, Some(error)) => ("error", "an error", error),
            (None, None) => return None,
        };
        // A transport may refuse a request before JSON-RPC sees it.
        let refused = matches!(answer.status, Some(400..=499));
        if member == "error" && is_wildcard(wanted) && refused {
            return None;
        }
        match answer.reply.as_ref().and_then(|reply| reply.get(member)) {
            Some(got) => mismatch(wanted, Some(got), &format!("/{member}")),
            None => Some(format!("expected {named}, got {}", describe(answer))),
        }
    }

    fn header_mismatch(&self, answer: &Answer) -> Option<String> {
        answer.status?;
        self.headers
            .iter()
            .find_map(|(name, wanted)| header_mismatch(name, wanted, answer.headers.get(name)))
    }
}

fn header_mismatch(name: &str, wanted: &Value, got: Option<&str>) -> Option<String> {
    let is_met = |operator| match operator {
        Operator::Exactly(value) => value.as_str() == got,
        Operator::Not(pattern) => header_mismatch(name, pattern, got).is_some(),
    };
    match (Operator::of(wanted), wanted, got) {
        (Some(operator), ..) => (!is_met(operator)).then(|| {
            let wanted = pattern::describe(wanted);
            format!("expected {wanted} as the {name} header, got {}", got.unwrap_or("none"))
        }),
        (_, Value::Null, None) => None,
        (_, Value::Null, Some(_)) => Some(format!("expected no {name} header, got one")),
        (_, _, None) => Some(format!("expected a {name} header, got none")),
        (_, Value::String(wanted), Some(got)) if !header_holds(got, wanted) => {
            Some(format!("expected {name}: {wanted}, got {got}"))
        }
        _ => None,
    }
}

/// Whether `wanted` is the header's value, or one item or parameter of it.
fn header_holds(value: &str, wanted: &str) -> bool {
    let mut parts = value.split([',', ';']).chain([value]);
    parts.any(|part| part.trim().eq_ignore_ascii_case(wanted))
}

fn describe(answer: &Answer) -> String {
    match (&answer.reply, answer.status) {
        (Some(reply), _) => match (reply.get("result"), reply.get("error")) {
            (Some(result), _) => format!("the result {}", quote(result)),
            (None, Some(error)) => format!("the error {}", quote(error)),
            (None, None) => quote(reply),
        },
        (None, Some(status)) => format!("HTTP {status} with no reply"),
        (None, None) => "no reply".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcp_lockstep_model::Headers;
    use serde_json::json;

    fn replied(reply: Value) -> Answer {
        Answer { reply: Some(reply), ..Answer::default() }
    }

    fn status(status: u16) -> Answer {
        let content_type = ("content-type".into(), "text/plain; charset=utf-8".into());
        Answer { status: Some(status), headers: Headers(vec![content_type]), ..Answer::default() }
    }

    #[test]
    fn a_result_must_contain_what_is_listed() {
        let answer =
            replied(json!({"result": {"n": 1.0, "tools": [{"name": "a"}, {"name": "b"}]}}));
        let shortfall = |result| {
            let result = Some(result);
            Expect { result, ..Expect::default() }.shortfall(&answer)
        };
        assert_eq!(shortfall(json!({})), None);
        assert_eq!(shortfall(json!({"n": 1, "tools": [{"name": "b"}]})), None);
        assert_eq!(shortfall(json!({"n": {}})), None);
        assert_eq!(shortfall(json!({"n": 2})).unwrap(), "expected 2 at /result/n, got 1.0");
        assert!(shortfall(json!({"m": {}})).is_some());
        assert!(shortfall(json!({"tools": [{"name": "c"}]})).is_some());
    }

    #[test]
    fn any_refusal_meets_an_empty_error() {
        let error = |error| Expect { error: Some(error), ..Expect::default() };
        let any = error(json!({}));
        assert_eq!(any.shortfall(&replied(json!({"error": {"code": 7}}))), None);
        assert_eq!(any.shortfall(&status(400)), None);
        assert!(any.shortfall(&status(500)).is_some());
        assert!(any.shortfall(&replied(json!({"result": {}}))).is_some());
        assert!(any.shortfall(&Answer::default()).is_some());
        assert!(error(json!({"code": 7})).shortfall(&status(400)).is_some());
    }

    #[test]
    fn headers_are_present_absent_or_hold_a_value() {
        let met = |name: &str, wanted| {
            let headers = [(name.to_owned(), wanted)].into_iter().collect();
            Expect { headers, ..Expect::default() }.shortfall(&status(200)).is_none()
        };
        assert!(met("content-type", json!("text/plain")) && met("content-type", json!({})));
        assert!(met("etag", Value::Null));
        assert!(!met("content-type", json!("text")) && !met("content-type", Value::Null));
        assert!(!met("etag", json!({})));
        assert!(met("content-type", json!({"$exactly": "text/plain; charset=utf-8"})));
        assert!(!met("content-type", json!({"$exactly": "text/plain"})));
        assert!(met("etag", json!({"$not": "a"})));
        assert!(!met("content-type", json!({"$not": "text/plain"})));
    }

    #[test]
    fn a_status_can_be_forbidden() {
        let expect = Expect { forbidden_status: Some(500), ..Expect::default() };
        assert_eq!(expect.shortfall(&status(400)), None);
        let said = expect.shortfall(&status(500)).unwrap();
        assert_eq!(said, "expected any status but 500, got HTTP 500");
        assert!(expect.shortfall(&Answer::default()).is_some());
    }
}
