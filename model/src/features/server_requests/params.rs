//! What a server may put in a sampling or elicitation request, in either era.

use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;
use std::collections::BTreeSet;
use url::Url;

frozen_keys! {
    #[derive(Debug, PartialEq)]
    enum Cause {
        NoUrl = "no URL",
        Undeclared = "undeclared",
        MixedToolResults = "tool results mixed with other content",
        ToolUseWithoutResult = "a tool use without its result",
    }
}

/// `declared` holds each set of capabilities that the client may have in force.
pub fn check(request: &Value, declared: &[Value], out: &mut Verdicts<'_>) {
    let params = &request["params"];
    if request["method"] == "sampling/createMessage" {
        check_context(&params["includeContext"], declared, out);
        if let Some(messages) = params["messages"].as_array() {
            let breach = imbalance(messages).map(|cause| {
                let problem = match cause {
                    Cause::MixedToolResults => "tool results mixed with other content",
                    _ => "a tool use without its result",
                };
                Breach::new(cause, format!("a sampling request has {problem}"))
            });
            out.check(&rules::SAMPLING_TOOL_RESULTS, breach);
        }
    } else if let Some(url) = params["url"].as_str().filter(|_| params["mode"] == "url") {
        out.require(&rules::ELICITATION_URL, Url::parse(url).is_ok(), || {
            Breach::new(Cause::NoUrl, format!("an elicitation's url is {}", quote(&params["url"])))
        });
    }
}

fn check_context(wanted: &Value, declared: &[Value], out: &mut Verdicts<'_>) {
    let wants_context = *wanted == "thisServer" || *wanted == "allServers";
    // A client without sampling at all is another rule's business.
    let is_lacking = |it: &Value| it["sampling"].is_object() && it["sampling"]["context"].is_null();
    let is_undeclared = !declared.is_empty() && declared.iter().all(is_lacking);
    out.require(&rules::SAMPLING_CONTEXT, !(wants_context && is_undeclared), || {
        let summary = format!(
            "includeContext is {wanted}, though the client did not declare sampling.context"
        );
        Breach::new(Cause::Undeclared, summary)
    });
}

fn imbalance(messages: &[Value]) -> Option<Cause> {
    let ids = |message: &Value, kind: &str, member: &str| -> BTreeSet<String> {
        let of_kind = blocks(message).iter().filter(|block| block["type"] == kind);
        of_kind.map(|block| block[member].to_string()).collect()
    };
    let results = |message: &Value| ids(message, "tool_result", "toolUseId");
    messages.iter().enumerate().find_map(|(index, message)| {
        let next = messages.get(index + 1).filter(|next| next["role"] == "user");
        let answered = next.map(results).unwrap_or_default();
        let has_other_content = blocks(message).iter().any(|block| block["type"] != "tool_result");
        if !results(message).is_empty() && has_other_content {
            Some(Cause::MixedToolResults)
        } else {
            let is_open = message["role"] == "assistant"
                && !ids(message, "tool_use", "id").is_subset(&answered);
            is_open.then_some(Cause::ToolUseWithoutResult)
        }
    })
}

fn blocks(message: &Value) -> &[Value] {
    match &message["content"] {
        Value::Array(blocks) => blocks,
        block => std::slice::from_ref(block),
    }
}
/// The client capability that a request needs and `declared` lacks.
pub fn undeclared_capability(
    request: &Value,
    declared: &Value,
    revision: Revision,
) -> Option<&'static str> {
    let params = &request["params"];
    let capability = match request["method"].as_str()? {
        "roots/list" => "roots",
        "sampling/createMessage" => "sampling",
        "elicitation/create" => "elicitation",
        _ => return None,
    };
    let Some(options) = declared.get(capability) else {
        return Some(capability);
    };
    let lacks = |option| options.get(option).is_none();
    match capability {
        _ if revision < Revision::V2025_11_25 => None,
        "sampling" if params["tools"].is_array() && lacks("tools") => Some("sampling.tools"),
        "elicitation" if params["mode"] == "url" => lacks("url").then_some("elicitation.url"),
        // A client that names no mode supports forms.
        "elicitation" => (lacks("form") && !lacks("url")).then_some("elicitation.form"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_tool_use_needs_its_result_next_and_alone() {
        let uses = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a"}, {"type": "tool_use", "id": "b"}]});
        let result = |id| json!({"type": "tool_result", "toolUseId": id});
        let followed_by =
            |content| imbalance(&[uses.clone(), json!({"role": "user", "content": content})]);
        assert_eq!(followed_by(json!([result("b"), result("a")])), None);
        assert_eq!(followed_by(result("a")), Some(Cause::ToolUseWithoutResult));
        assert_eq!(
            followed_by(json!([result("a"), result("b"), {"type": "text"}])),
            Some(Cause::MixedToolResults)
        );
    }
}
