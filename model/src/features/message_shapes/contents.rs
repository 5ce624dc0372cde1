//! The binary data and the URIs in a result, which a schema cannot check.

use crate::verdicts::{Breach, Excuse, Verdicts, frozen_keys};
use crate::wire::quote;
use mcp_lockstep_spec::rules;
use serde_json::Value;

const BASE64_VARIANT: Excuse = Excuse {
    key: "base64-variant",
    reason: "Binary data was base64 with line breaks, the URL alphabet or no padding. The \
             specification names no variant.",
};

frozen_keys! {
    enum Cause {
        Blob = "a resource's blob",
        Image = "an image's data",
        Audio = "audio data",
        MalformedUri = "malformed",
    }
}

pub fn check(method: &str, result: &Value, out: &mut Verdicts<'_>) {
    let items = |member: &str| result[member].as_array().into_iter().flatten();
    match method {
        "tools/call" => items("content").for_each(|block| check_block(block, out)),
        "prompts/get" => {
            items("messages").for_each(|message| check_block(&message["content"], out))
        }
        "resources/read" => {
            items("contents").for_each(|contents| check_base64(&contents["blob"], Cause::Blob, out))
        }
        // The URIs in other results may be the client's own, echoed.
        "resources/list" => {
            items("resources").for_each(|resource| check_uri(&resource["uri"], out))
        }
        _ => {}
    }
}

fn check_block(block: &Value, out: &mut Verdicts<'_>) {
    match block["type"].as_str() {
        Some("image") => check_base64(&block["data"], Cause::Image, out),
        Some("audio") => check_base64(&block["data"], Cause::Audio, out),
        Some("resource") => check_base64(&block["resource"]["blob"], Cause::Blob, out),
        _ => {}
    }
}

fn check_base64(data: &Value, cause: Cause, out: &mut Verdicts<'_>) {
    let Some(text) = data.as_str() else { return };
    // The specification names no variant, so line breaks, the URL alphabet and missing padding pass.
    let digits = text
        .trim_end_matches(['=', '\r', '\n'])
        .bytes()
        .filter(|byte| !matches!(byte, b'\r' | b'\n'));
    let count = digits.clone().count();
    let is_base64 = count % 4 != 1
        && digits.into_iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte));
    if is_base64 && (text.len() % 4 != 0 || text.contains(['\r', '\n', '-', '_'])) {
        out.excuse(BASE64_VARIANT);
    }
    out.require(&rules::CONTENT_BASE64, is_base64, || {
        let what = match cause {
            Cause::Image => "an image's data",
            Cause::Audio => "audio data",
            _ => "a resource's blob",
        };
        Breach::new(cause, format!("{what} is not base64: {}", quote(data)))
    });
}

fn check_uri(uri: &Value, out: &mut Verdicts<'_>) {
    let Some(text) = uri.as_str() else { return };
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let has_scheme = text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme));
    let is_uri = has_scheme && !text.contains(|c: char| c.is_ascii_control() || c == ' ');
    out.require(&rules::RESOURCES_URI, is_uri, || {
        Breach::new(Cause::MalformedUri, format!("the listed resource {} is no URI", quote(uri)))
            .concerning("resource", text)
    });
}
