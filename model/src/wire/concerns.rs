//! Names the tool, prompt or resource that a request is about.

use super::facts::Facts;
use super::names;
use super::quote::quote;
use serde_json::Value;

/// The name under which violations, reports and baselines refer to it, such as `tool search`.
pub fn name(kind: &str, name: &str) -> String {
    format!("{kind} {}", quote(name))
}

/// What a request names, whether or not the server lists it.
pub fn named_by(request: &Value) -> Option<String> {
    let method = request["method"].as_str()?;
    let target = request["params"][names::target_member(method)?].as_str()?;
    let (family, _) = method.split_once("s/")?;
    Some(name(family, target))
}

/// What a request names, if the server lists it. A URI that was made from a template counts
/// as the template, since the values in it differ from one case to the next.
pub fn of_request(request: &Value, facts: &Facts) -> Option<String> {
    let method = request["method"].as_str()?;
    let target = request["params"][names::target_member(method)?].as_str()?;
    let offers = || facts.offers.values();
    let is_in = |list: &[Value], key: &str| list.iter().any(|item| item[key] == target);
    match method {
        "tools/call" => offers().any(|it| is_in(&it.tools, "name")).then(|| name("tool", target)),
        "prompts/get" => {
            offers().any(|it| is_in(&it.prompts, "name")).then(|| name("prompt", target))
        }
        _ if offers().any(|it| is_in(&it.resources, "uri")) => Some(name("resource", target)),
        _ => {
            let templates = offers().flat_map(|offer| offer.templates.iter());
            let templates = templates.filter_map(|template| template["uriTemplate"].as_str());
            // A listed URI with `{fixture}` in it is a template too.
            let listed = offers().flat_map(|offer| offer.resources.iter());
            let listed = listed.filter_map(|it| it["uri"].as_str()).filter(|uri| uri.contains('{'));
            let fitting =
                templates.chain(listed).filter(|template| could_expand_to(template, target));
            fitting.max_by_key(|template| template.len()).map(|it| name("resource", it))
        }
    }
}

/// Whether the template's literal parts all stand in the URI, in their order.
fn could_expand_to(template: &str, uri: &str) -> bool {
    let mut literals = template.split(['{', '}']).step_by(2);
    let Some(rest) = uri.strip_prefix(literals.next().unwrap_or_default()) else {
        return false;
    };
    literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)).is_some()
}
