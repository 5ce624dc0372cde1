//! Reading resources: listed ones, ones made from templates, and ones that cannot exist.

use super::{MISSING, Move, prompts};
use crate::generate::arguments::HOST;
use crate::generate::case::Case;
use serde_json::json;

pub const MOVES: &[Move] = &[
    Move::legal(10, listed).when(|case| !case.stock.around.uris.is_empty()).everywhere(),
    Move::legal(5, from_template).when(has_templates),
    Move::legal(3, complete).needs("completions").when(has_templates),
    Move::legal(5, missing).needs("resources").everywhere(),
    Move::illegal(1, not_a_uri),
];

pub const MISSING_URI: &str = "lockstep-missing://a";

fn has_templates(case: &Case<'_>) -> bool {
    !case.stock.templates.is_empty()
}

fn read(case: &mut Case<'_>, tag: &'static str, uri: &str) {
    let request = case.request("resources/read", json!({"uri": uri}));
    case.send_work(tag, request);
}

fn listed(case: &mut Case<'_>) {
    let index = case.variant(case.stock.around.uris.len());
    read(case, "read.listed", case.stock.around.uris[index]);
}

fn pick_template<'a>(case: &mut Case<'a>) -> &'a str {
    let index = case.variant(case.stock.templates.len());
    case.stock.templates[index]
}

fn from_template(case: &mut Case<'_>) {
    let template = pick_template(case);
    let value = case.dice.of(["1", "a", "0", "%F0%9F%A6%80", "a%20b"]);
    let real = case.stock.around.file().filter(|_| takes_any_file(template) && value == "1");
    let uri = real.map_or_else(|| expand(template, value), |path| format!("file://{path}"));
    read(case, "read.template", &uri);
}

/// As `file:///{path}` does.
fn takes_any_file(template: &str) -> bool {
    let rest = template.strip_prefix("file://").unwrap_or_default().trim_start_matches('/');
    rest.starts_with('{') && rest.find('}') == Some(rest.len() - 1)
}

/// Fills in each variable, such that the URI leads to no real host and no file.
fn expand(template: &str, value: &str) -> String {
    let mut pieces = template.split('{');
    let mut uri = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expression, literal) = piece.split_once('}').unwrap_or((piece, ""));
        match expression.chars().next() {
            Some('?' | '&' | '#' | ';') => {}
            _ if is_web(&uri) && uri.matches('/').count() < 3 => return format!("https://{HOST}/"),
            operator => {
                uri.extend(operator.filter(|operator| matches!(operator, '/' | '.')));
                uri.push_str(if uri.starts_with("file:") { MISSING } else { value });
            }
        }
        uri.push_str(literal);
    }
    uri
}

fn is_web(uri: &str) -> bool {
    let scheme = uri.split(':').next().unwrap_or_default();
    ["http", "https", "ws", "wss", "ftp"].contains(&scheme)
}

fn complete(case: &mut Case<'_>) {
    let template = pick_template(case);
    let expression = template.split(['{', '}']).nth(1).unwrap_or(MISSING);
    let variable = expression.trim_matches(|c: char| !c.is_alphanumeric());
    let reference = json!({"type": "ref/resource", "uri": template});
    prompts::ask_completion(case, "complete.template", reference, variable);
}

fn missing(case: &mut Case<'_>) {
    let listed = case.stock.around.uris.first().copied();
    let scheme = listed.and_then(|uri| Some(uri.split_once(':')?.0));
    let uri = match (case.variant(2), scheme) {
        (0, _) | (_, None) => MISSING_URI.to_owned(),
        (_, Some("file")) => format!("file:///{MISSING}"),
        (_, Some(scheme)) => format!("{scheme}://{MISSING}.invalid/a"),
    };
    read(case, "read.missing", &uri);
}

fn not_a_uri(case: &mut Case<'_>) {
    let text = case.vary(&[MISSING, "", "lockstep-missing://\u{1f980} %"]);
    read(case, "read.not-a-uri", text);
}
