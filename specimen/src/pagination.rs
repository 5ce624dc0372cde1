//! Lists, a page at a time.

use super::call::Call;
use super::wire::RpcError;
use serde_json::{Value, json};

/// The page of `items` that the call's cursor names, under `key`.
pub fn page(call: &Call, key: &str, items: &[Value], size: usize) -> Result<Value, RpcError> {
    let cursor_at = |offset: usize| format!("{key}-from-{offset}");
    let start = match call.params.get("cursor") {
        None => 0,
        Some(_) => {
            let cursor = call.text("/cursor")?;
            let mut issued = (size..items.len()).step_by(size);
            match issued.find(|&offset| cursor_at(offset) == cursor) {
                Some(offset) if !call.fault_in("prompts/list", "pagination.issued-cursor") => {
                    offset
                }
                None if call.fault_in("tools/list", "pagination.invalid-cursor") => 0,
                _ => return Err(RpcError::invalid("invalid cursor")),
            }
        }
    };
    let mut page = json!({key: items.iter().skip(start).take(size).collect::<Vec<_>>()});
    if start + size < items.len() {
        page["nextCursor"] = json!(cursor_at(start + size));
    } else if call.fault_in("resources/list", "pagination.terminates") {
        page["nextCursor"] = json!(cursor_at(start));
    }
    Ok(page)
}
