//! Spells a TOML value the way that its flag takes it.

use crate::cli::placeholders;
use clap::{Arg, ArgAction, ValueHint};
use std::path::Path;
use toml::Value;

/// The flags whose values may name a variable, so that the file need hold no secret.
const EXPANDED: [&str; 6] = ["token", "expired_token", "foreign_token", "header", "env", "value"];

/// One string for each use of the flag. An error is worded to follow the key's name.
pub fn of(flag: &Arg, value: &Value, folder: &Path) -> Result<Vec<String>, String> {
    let id = flag.get_id().as_str();
    let kind = flag.get_value_names().and_then(<[_]>::first).map(|name| name.as_str());
    let repeats = matches!(flag.get_action(), ArgAction::Append);
    let texts = match value {
        Value::Table(_) if kind == Some("JSON") => vec![json(value).to_string()],
        Value::Table(table) if id == "env" => pairs(table, "=")?,
        Value::Table(table) if id == "header" => pairs(table, ": ")?,
        Value::Table(table) if id == "value" => {
            table.iter().map(|(name, value)| format!("{name}={}", json(value))).collect()
        }
        Value::Array(items) if repeats => scalars(items)?,
        Value::Array(words) if kind == Some("COMMAND") => vec![shell_words::join(scalars(words)?)],
        single => vec![scalar(single)?],
    };
    let is_path = matches!(flag.get_value_hint(), ValueHint::FilePath | ValueHint::DirPath);
    let finish = |text: String| match text {
        _ if is_path => Ok(folder.join(text).to_string_lossy().into_owned()),
        _ if EXPANDED.contains(&id) => placeholders::expand(&text, folder),
        text => Ok(text),
    };
    texts.into_iter().map(finish).collect()
}

fn scalar(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Datetime(date) => Ok(date.to_string()),
        Value::Array(_) => Err("takes one value, not a list".into()),
        Value::Table(_) => Err("takes a value, not a table".into()),
        plain => Ok(plain.to_string()),
    }
}

fn scalars(items: &[Value]) -> Result<Vec<String>, String> {
    items.iter().map(scalar).collect()
}

fn pairs(table: &toml::Table, separator: &str) -> Result<Vec<String>, String> {
    let pair = |(name, value)| Ok(format!("{name}{separator}{}", scalar(value)?));
    table.iter().map(pair).collect()
}

fn json(value: &Value) -> serde_json::Value {
    match value {
        Value::String(text) => text.as_str().into(),
        Value::Integer(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Boolean(truth) => (*truth).into(),
        Value::Datetime(date) => date.to_string().into(),
        Value::Array(items) => items.iter().map(json).collect(),
        Value::Table(table) => {
            table.iter().map(|(key, value)| (key.as_str(), json(value))).collect()
        }
    }
}
