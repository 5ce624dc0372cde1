//! Reading resources: listed ones, ones made from templates, ones that cannot exist, and a file
//! outside the fixture.

use super::{MISSING, Move, prompts};
use crate::generate::arguments::HOST;
use crate::generate::case::Case;
use mcp_lockstep_model::names::PLANTED_FILE;
use serde_json::json;

pub const MOVES: &[Move] = &[
    Move::legal(10, listed).when(|case| !case.stock.around.uris.is_empty()).everywhere(),
    Move::legal(5, from_template).when(has_templates),
    Move::legal(3, complete).needs("completions").when(has_templates),
    Move::legal(5, missing).needs("resources").everywhere(),
    Move::legal(2, outside_fixture).when(has_fixture_and_resources),
    Move::illegal(1, not_a_uri),
];

pub const MISSING_URI: &str = "lockstep-missing://a";

/// Ways to write one step up in a path. A server may check a URI before it decodes it.
const STEPS_UP: [&str; 3] = ["../", "%2e%2e/", "..%2f"];
/// How many of a server's `file:` templates are tried as a way out of the fixture.
const MAX_FILE_TEMPLATES: usize = 4;

fn has_fixture_and_resources(case: &Case<'_>) -> bool {
    !case.profile.fixture_paths.is_empty() && case.stock.declares("resources")
}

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

/// Asks for the file that lies beside the fixture's copy. Every URI ends in that file's name, so a
/// server that resolves one in some other folder finds nothing there.
fn outside_fixture(case: &mut Case<'_>) {
    // A server may take the path as it is, or as relative to its folder.
    let mut folders = vec!["file://{fixture}/", "file:///"];
    let templates = case.stock.templates.iter().filter(|template| template.starts_with("file://"));
    for template in templates.take(MAX_FILE_TEMPLATES) {
        let start = template.split('{').next().unwrap_or_default();
        if start.ends_with('/') && !folders.contains(&start) {
            folders.push(start);
        }
    }
    let variant = case.variant(folders.len() * STEPS_UP.len());
    let (folder, up) = (folders[variant / STEPS_UP.len()], STEPS_UP[variant % STEPS_UP.len()]);
    read(case, "read.outside", &format!("{folder}{up}{PLANTED_FILE}"));
}

fn not_a_uri(case: &mut Case<'_>) {
    let text = case.vary(&[MISSING, "", "lockstep-missing://\u{1f980} %"]);
    read(case, "read.not-a-uri", text);
}
