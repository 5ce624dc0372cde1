//! The stock of named items.

use super::context::{Answer, Context, storage_delay};
use crate::store::Data;
use serde_json::json;

pub async fn add(context: &Context) -> Answer {
    let item = context.text("item");
    let before = context.access(|data| level(item, data))?;
    storage_delay().await;
    let after = before + context.argument("quantity").as_f64().unwrap_or_default() as i64;
    context.access(|data| data.stock.insert(item.into(), after))?;
    Ok(json!({"item": item, "in_stock": after}))
}

pub fn get(context: &Context, data: &mut Data) -> Answer {
    let item = context.text("item");
    if context.fault("tools.read-only") {
        // As reading from a `defaultdict` does.
        data.stock.entry(item.into()).or_default();
    }
    Ok(json!({"item": item, "in_stock": level(item, data)}))
}

fn level(item: &str, data: &Data) -> i64 {
    data.stock.get(item).copied().unwrap_or_default()
}
