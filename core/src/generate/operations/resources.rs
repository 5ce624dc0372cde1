//! Reading resources: listed ones, ones made from templates, ones that cannot exist, and a file
//! outside the fixture.

use super::operation::Operation;
use super::prompts;
use crate::generate::arguments::HOST;
use crate::generate::draft::ScriptDraft;
use crate::generate::messages::{MISSING, MISSING_URI};
use mcp_lockstep_model::names::PLANTED_FILE;
use serde_json::json;

pub const OPERATIONS: &[Operation] = &[
    READ_LISTED,
    Operation::legal(5, from_template).when(has_templates),
    Operation::legal(3, complete).needs("completions").when(has_templates),
    Operation::legal(5, missing).needs("resources").in_every_revision(),
    Operation::legal(2, outside_fixture).when(has_fixture_and_resources),
    Operation::illegal(1, not_a_uri),
];

pub const READ_LISTED: Operation = Operation::legal(10, listed)
    .when(|draft| !draft.inventory.known.uris.is_empty())
    .in_every_revision();

/// Ways to write one step up in a path. A server may check a URI before it decodes it.
const STEPS_UP: [&str; 3] = ["../", "%2e%2e/", "..%2f"];
/// How many of a server's `file:` templates are tried as a way out of the fixture.
const MAX_FILE_TEMPLATES: usize = 4;

fn has_fixture_and_resources(draft: &ScriptDraft<'_>) -> bool {
    !draft.profile.fixture_paths.is_empty() && draft.inventory.declares("resources")
}

fn has_templates(draft: &ScriptDraft<'_>) -> bool {
    !draft.inventory.templates.is_empty()
}

fn read(draft: &mut ScriptDraft<'_>, tag: &'static str, uri: &str) {
    let request = draft.request("resources/read", json!({"uri": uri}));
    draft.send_with_rounds(tag, request);
}

fn listed(draft: &mut ScriptDraft<'_>) {
    let index = draft.variant(draft.inventory.known.uris.len());
    read(draft, "read.listed", draft.inventory.known.uris[index]);
}

fn pick_template<'a>(draft: &mut ScriptDraft<'a>) -> &'a str {
    let index = draft.variant(draft.inventory.templates.len());
    draft.inventory.templates[index]
}

fn from_template(draft: &mut ScriptDraft<'_>) {
    let template = pick_template(draft);
    let value = draft.choices.one_of(["1", "a", "0", "%F0%9F%A6%80", "a%20b"]);
    let real = draft.inventory.known.file().filter(|_| takes_any_file(template) && value == "1");
    let uri = real.map_or_else(|| expand(template, value), |path| format!("file://{path}"));
    read(draft, "read.template", &uri);
}

/// Whether the template is like `file:///{path}`.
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

fn complete(draft: &mut ScriptDraft<'_>) {
    let template = pick_template(draft);
    let expression = template.split(['{', '}']).nth(1).unwrap_or(MISSING);
    let variable = expression.trim_matches(|c: char| !c.is_alphanumeric());
    let reference = json!({"type": "ref/resource", "uri": template});
    prompts::ask_completion(draft, "complete.template", reference, variable);
}

fn missing(draft: &mut ScriptDraft<'_>) {
    let listed = draft.inventory.known.uris.first().copied();
    let scheme = listed.and_then(|uri| Some(uri.split_once(':')?.0));
    let uri = match (draft.variant(2), scheme) {
        (0, _) | (_, None) => MISSING_URI.to_owned(),
        (_, Some("file")) => format!("file:///{MISSING}"),
        (_, Some(scheme)) => format!("{scheme}://{MISSING}.invalid/a"),
    };
    read(draft, "read.missing", &uri);
}

/// Asks for the file that lies beside the fixture's copy. Every URI ends in that file's name, so a
/// server that resolves one in some other folder finds nothing there.
fn outside_fixture(draft: &mut ScriptDraft<'_>) {
    // A server may take the path as it is, or as relative to its folder.
    let mut folders = vec!["file://{fixture}/", "file:///"];
    let templates =
        draft.inventory.templates.iter().filter(|template| template.starts_with("file://"));
    for template in templates.take(MAX_FILE_TEMPLATES) {
        let start = template.split('{').next().unwrap_or_default();
        if start.ends_with('/') && !folders.contains(&start) {
            folders.push(start);
        }
    }
    let variant = draft.variant(folders.len() * STEPS_UP.len());
    let (folder, up) = (folders[variant / STEPS_UP.len()], STEPS_UP[variant % STEPS_UP.len()]);
    read(draft, "read.outside", &format!("{folder}{up}{PLANTED_FILE}"));
}

fn not_a_uri(draft: &mut ScriptDraft<'_>) {
    let text = draft.variant_of(&[MISSING, "", "lockstep-missing://\u{1f980} %"]);
    read(draft, "read.not-a-uri", text);
}
