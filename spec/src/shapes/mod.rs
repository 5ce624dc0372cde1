//! JSON Schemas for the messages of each revision.

mod notation;

use crate::Revision;
use notation::Definitions;
use serde_json::Value;
use std::sync::OnceLock;

const SOURCE: &str = concat!(
    include_str!("../../schemas/common.shapes"),
    include_str!("../../schemas/server.shapes"),
    include_str!("../../schemas/client.shapes"),
);

/// Something that a server sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape<'a> {
    /// The `result` that answers a request with this method.
    Result(&'a str),
    /// A `result` whose `resultType` is `input_required`.
    InputRequired,
    /// A whole notification with this method.
    Notification(&'a str),
    /// A whole request with this method.
    Request(&'a str),
    /// The `data` of an error with this code.
    ErrorData(i64),
}

/// A self-contained JSON Schema, or `None` if the revision does not define the shape.
///
/// Of a whole message it describes only `params`: the envelope has rules of its own.
pub fn schema(revision: Revision, shape: Shape<'_>) -> Option<Value> {
    let find = |name: &str| definitions(revision).get(name).cloned();
    match shape {
        Shape::Result(method) => find(&format!("result({method})")),
        Shape::InputRequired => find("input_required"),
        Shape::Notification(method) => find(&format!("notification({method})")),
        Shape::Request(method) => find(&format!("request({method})")),
        Shape::ErrorData(code) => find(&format!("error({code})")),
    }
}

/// The schema of `params` in a client's request or notification, or `None` if the revision
/// has no such method. Judge a message without `params` as if they were `{}`.
pub fn client_params(revision: Revision, method: &str) -> Option<Value> {
    definitions(revision).get(&format!("client({method})")).cloned()
}

fn definitions(revision: Revision) -> &'static Definitions {
    const COUNT: usize = Revision::ALL.len();
    static EXPANDED: [OnceLock<Definitions>; COUNT] = [const { OnceLock::new() }; COUNT];
    EXPANDED[revision as usize].get_or_init(|| {
        notation::expand(SOURCE, revision).expect("the tests expand the embedded shapes")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_definition_is_a_json_schema() {
        for revision in Revision::ALL {
            for (name, schema) in definitions(revision) {
                assert!(jsonschema::meta::is_valid(schema), "{revision} {name}");
            }
        }
    }

    #[test]
    fn content_types_follow_the_revision() {
        let audio = json!({"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]});
        let accepts = |revision| {
            let schema = schema(revision, Shape::Result("tools/call")).unwrap();
            jsonschema::is_valid(&schema, &audio)
        };
        assert!(!accepts(Revision::V2024_11_05));
        assert!(accepts(Revision::V2025_03_26));
    }

    #[test]
    fn a_method_exists_only_in_its_revisions() {
        assert!(client_params(Revision::LATEST_LEGACY, "ping").is_some());
        assert!(client_params(Revision::MODERN, "ping").is_none());
        assert!(schema(Revision::MODERN, Shape::Request("roots/list")).is_none());
    }
}
