//! The arrows of a finding's sequence diagram.

use crate::finding::{Line, Party};
use crate::report::text::{self, clip};
use serde_json::Value;

pub struct Arrow<'a> {
    pub from: &'static str,
    pub caption: String,
    pub line: &'a Line,
}

impl<'a> Arrow<'a> {
    pub fn of(line: &'a Line) -> Self {
        let from = match line.from {
            Party::Client => "client",
            Party::Server => "server",
            Party::Observer => "observer",
        };
        let caption = clip(&caption(&line.text), 60).into_owned();
        Self { from, caption, line }
    }
}

/// A short label for an arrow: the text before the headers and the JSON, such as an HTTP status,
/// and then the kind of message.
fn caption(text: &str) -> String {
    let first_line = text.lines().next().unwrap_or_default();
    let lead = first_line.split(['{', '[']).next().unwrap_or_default().trim();
    let mut word_starts = std::iter::once(0).chain(text.match_indices(' ').map(|(at, _)| at + 1));
    let json = word_starts.find_map(|at| {
        serde_json::from_str(&text[at..])
            .ok()
            .filter(|json: &Value| json.is_object() || json.is_array())
    });
    match json {
        Some(json) => text::line(format!("{lead} {}", kind(&json)).trim()),
        None if lead.is_empty() => first_line.to_owned(),
        None => lead.to_owned(),
    }
}

fn kind(message: &Value) -> String {
    match (message["method"].as_str(), message.get("error")) {
        (Some(method), _) => method.to_owned(),
        (_, Some(error)) => format!("error {}", error["code"]),
        _ if message.get("result").is_some() => "result".to_owned(),
        _ if message.is_array() => "batch".to_owned(),
        _ => "JSON".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::caption;

    #[test]
    fn captions_name_the_kind_of_message() {
        assert_eq!(caption(r#"{"id":1,"method":"ping"}"#), "ping");
        assert_eq!(caption(r#"400 {"error":{"code":-32600}}"#), "400 error -32600");
        assert_eq!(caption("Server ready {\nsoon"), "Server ready");
        assert_eq!(caption(r#"POST [origin: null] [{"id":1}]"#), "POST batch");
        assert_eq!(caption("HTTP 200 [content-type: text/plain]"), "HTTP 200");
    }
}
