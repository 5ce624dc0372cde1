//! What a server may put in a sampling or elicitation request, in either era.

use crate::Excuse;
use crate::call::Call;
use crate::channel::Kind;
use crate::ledger::Ledger;
use crate::verdicts::{Breach, Verdicts, quote};
use mcp_lockstep_spec::rules;
use serde_json::Value;
use std::collections::BTreeSet;
use url::Url;

const EARLIER_SESSION: Excuse = Excuse {
    key: "elicitation-of-earlier-session",
    reason: "The server completed an elicitation that it may have sent in an earlier HTTP session.",
};

/// `declared` holds each set of capabilities that the client may have in force.
pub fn judge(request: &Value, declared: &[Value], out: &mut Verdicts) {
    let params = &request["params"];
    if request["method"] == "sampling/createMessage" {
        judge_context(&params["includeContext"], declared, out);
        if let Some(messages) = params["messages"].as_array() {
            let breach = imbalance(messages)
                .map(|it| Breach::new(it, format!("a sampling request has {it}")));
            out.check(&rules::SAMPLING_TOOL_RESULTS, breach);
        }
    } else if let Some(url) = params["url"].as_str().filter(|_| params["mode"] == "url") {
        out.require(&rules::ELICITATION_URL, Url::parse(url).is_ok(), || {
            Breach::new("no URL", format!("an elicitation's url is {}", quote(&params["url"])))
        });
    }
}

fn judge_context(wanted: &Value, declared: &[Value], out: &mut Verdicts) {
    let wants_context = *wanted == "thisServer" || *wanted == "allServers";
    // A client without sampling at all is another rule's business.
    let is_lacking = |it: &Value| it["sampling"].is_object() && it["sampling"]["context"].is_null();
    let is_undeclared = !declared.is_empty() && declared.iter().all(is_lacking);
    out.require(&rules::SAMPLING_CONTEXT, !(wants_context && is_undeclared), || {
        let summary = format!(
            "includeContext is {wanted}, though the client did not declare sampling.context"
        );
        Breach::new("undeclared", summary)
    });
}

fn imbalance(messages: &[Value]) -> Option<&'static str> {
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
            Some("tool results mixed with other content")
        } else {
            let is_open = message["role"] == "assistant"
                && !ids(message, "tool_use", "id").is_subset(&answered);
            is_open.then_some("a tool use without its result")
        }
    })
}

fn blocks(message: &Value) -> &[Value] {
    match &message["content"] {
        Value::Array(blocks) => blocks,
        block => std::slice::from_ref(block),
    }
}

pub fn judge_completion(ledger: &Ledger, out: &mut Verdicts, channel: usize, params: &Value) {
    let channel = &ledger.channels[channel];
    let Some(id) = params["elicitationId"].as_str() else {
        return;
    };
    let errors = ledger.calls.iter().filter_map(Call::reply);
    let mut in_errors =
        errors.filter_map(|it| it["error"]["data"]["elicitations"].as_array()).flatten();
    let is_known =
        channel.memory.elicitations.contains(id) || in_errors.any(|it| it["elicitationId"] == id);
    if !is_known && channel.kind != Kind::Pipe {
        return out.excuse(EARLIER_SESSION);
    }
    out.require(&rules::ELICITATION_URL, is_known, || {
        let summary =
            format!("the server completed the elicitation {}, which it never sent", quote(id));
        Breach::new("unknown id", summary)
    });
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
        assert_eq!(followed_by(result("a")), Some("a tool use without its result"));
        assert_eq!(
            followed_by(json!([result("a"), result("b"), {"type": "text"}])),
            Some("tool results mixed with other content")
        );
    }
}
