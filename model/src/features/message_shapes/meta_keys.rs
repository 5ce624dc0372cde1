//! The keys of `_meta`, wherever the schema gives a message or a part of one that member.

use crate::verdicts::{Breach, Verdicts, frozen_keys};
use crate::wire::{names, quote};
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;

frozen_keys! {
    enum Cause {
        Traceparent = "traceparent",
        Key = "malformed",
        ExtensionName = "extension",
    }
}

pub fn check(meta: &Value, out: &mut Verdicts<'_>) {
    check_owned(meta, None, out);
}

/// The result's own `_meta`, and that of each item, block or request in it.
pub fn check_result(method: &str, result: &Value, out: &mut Verdicts<'_>) {
    check(&result["_meta"], out);
    let items = |member: &str| result[member].as_array().into_iter().flatten();
    match method {
        "tools/call" => check_content(&result["content"], out),
        "prompts/get" => items("messages").for_each(|it| check_content(&it["content"], out)),
        "resources/read" => items("contents").for_each(|it| check(&it["_meta"], out)),
        _ => {}
    }
    let list = names::list_member(method).and_then(|it| Some((it, names::item_kind(it)?)));
    if let Some((member, (kind, key))) = list {
        for item in items(member) {
            check_owned(&item["_meta"], item[key].as_str().map(|name| (kind, name)), out);
        }
    }
    let requests = result["inputRequests"].as_object().into_iter().flat_map(|all| all.values());
    if result["resultType"] == "input_required" {
        requests.for_each(|request| check_request(request, out));
    }
}

/// A request of the server's, sent by itself or in `inputRequests`.
pub fn check_request(request: &Value, out: &mut Verdicts<'_>) {
    let params = &request["params"];
    check(&params["_meta"], out);
    if request["method"] == "sampling/createMessage" {
        for message in params["messages"].as_array().into_iter().flatten() {
            check(&message["_meta"], out);
            check_content(&message["content"], out);
        }
    }
}

/// One content block, or an array of them.
fn check_content(content: &Value, out: &mut Verdicts<'_>) {
    for block in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
        check(&block["_meta"], out);
        check(&block["resource"]["_meta"], out);
    }
}

/// `owner` is the kind and name of the listed item that has this `_meta`.
fn check_owned(meta: &Value, owner: Option<(&str, &str)>, out: &mut Verdicts<'_>) {
    let breach = |cause: Cause, what: String| match owner {
        Some((kind, name)) => {
            let summary = format!("{what} of the {kind} {} is malformed", quote(name));
            Breach::new(cause, summary).concerning(kind, name)
        }
        None => Breach::new(cause, format!("{what} is malformed")),
    };
    if out.subject().revision == Some(Revision::MODERN)
        && let Some(parent) = meta.get("traceparent")
    {
        out.require(&rules::META_KEY_FORMAT, parent.as_str().is_some_and(is_traceparent), || {
            breach(Cause::Traceparent, format!("the traceparent {}", quote(parent)))
        });
    }
    for key in meta.as_object().into_iter().flat_map(|meta| meta.keys()) {
        out.require(&rules::META_KEY_FORMAT, is_meta_key(key), || {
            breach(Cause::Key, format!("the _meta key {}", quote(format_args!("{key:?}"))))
        });
    }
}

/// The names of extensions are `_meta` keys with a prefix.
pub fn check_extensions(extensions: &Value, out: &mut Verdicts<'_>) {
    for name in extensions.as_object().into_iter().flat_map(|all| all.keys()) {
        out.require(&rules::META_KEY_FORMAT, name.contains('/') && is_meta_key(name), || {
            Breach::new(
                Cause::ExtensionName,
                format!("the extension name {} is malformed", quote(name)),
            )
        });
    }
}

/// W3C Trace Context: a version, two ids and flags in hex. Later versions may append fields.
fn is_traceparent(text: &str) -> bool {
    let mut fields = text.split('-');
    let is_hex = |field: &str| field.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    [2, 32, 16, 2]
        .into_iter()
        .all(|width| fields.next().is_some_and(|it| it.len() == width && is_hex(it)))
}

fn is_meta_key(key: &str) -> bool {
    let is_word = |word: &str, inner: &str| {
        let alphanumeric = |c: char| c.is_ascii_alphanumeric();
        word.starts_with(alphanumeric)
            && word.ends_with(alphanumeric)
            && word.chars().all(|c| alphanumeric(c) || inner.contains(c))
    };
    let is_label =
        |label: &str| label.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(label, "-");
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(|prefix| prefix.split('.').all(is_label))
        && (name.is_empty() || is_word(name, "-_."))
}

#[cfg(test)]
mod tests {
    use super::{is_meta_key, is_traceparent};

    #[test]
    fn a_traceparent_is_four_fields_of_hex() {
        let parent = format!("00-{}-{}-01", "a1".repeat(16), "b2".repeat(8));
        assert!(is_traceparent(&parent));
        assert!(!is_traceparent(&parent.to_uppercase()));
        assert!(!is_traceparent(parent.trim_end_matches("-01")));
    }

    #[test]
    fn meta_keys_are_an_optional_prefix_and_a_name() {
        for key in ["traceparent", "com.example/a.b_c-d", "example/", "", "a1.b-2/x"] {
            assert!(is_meta_key(key), "{key}");
        }
        for key in ["_private", "1st.example/x", "a..b/x", "a/b/c", "a b", "/x", "a/x-"] {
            assert!(!is_meta_key(key), "{key}");
        }
    }
}
