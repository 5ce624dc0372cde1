//! Parsers for the values of flags.

use mcp_lockstep_engine::secrets::REDACTED;
use mcp_lockstep_spec::{Revision, rules};
use serde_json::Value;
use std::time::Duration;

/// A span such as `500ms` or `1h 30m`; a bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed.filter(|span| *span <= LONGEST).ok_or_else(|| {
        "expected a duration such as 500ms, 30s, 10m or 2h, of at most a year".into()
    })
}

pub fn deadline(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        Duration::ZERO => Err("no server can answer in no time".into()),
        span => Ok(span),
    }
}

pub fn count(text: &str) -> Result<usize, String> {
    let parsed = text.trim().parse().ok().filter(|&count| count > 0);
    parsed.ok_or_else(|| "expected a whole number above 0".into())
}

/// A number of bytes, with an optional binary unit.
pub fn size(text: &str) -> Result<usize, String> {
    let text = text.trim().to_ascii_lowercase();
    let unit_at = text.find(|c: char| !c.is_ascii_digit());
    let (number, unit) = text.split_at(unit_at.unwrap_or(text.len()));
    let unit = match unit.trim() {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    unit.and_then(|unit| count(number).ok()?.checked_mul(unit))
        .ok_or_else(|| "expected a size such as 4096, 512KiB or 16MiB".into())
}

pub fn shard(text: &str) -> Result<(u64, u64), String> {
    let number = |part: &str| part.trim().parse::<u64>().ok();
    text.split_once('/')
        .and_then(|(index, total)| number(index).zip(number(total)))
        .filter(|(index, total)| (1..=*total).contains(index))
        .ok_or_else(|| "expected I/N with I from 1 to N, such as 2/4".into())
}

/// `NAME=JSON`. A value that does not begin as an array, an object or a quoted string does may be a
/// bare word.
pub fn named_value(text: &str) -> Result<(String, Value), String> {
    let named = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, value) = named.ok_or("expected NAME=JSON, such as city=Paris or get_note.id=7")?;
    if value.contains(REDACTED) {
        return Err(format!("put the value of {name} in place of {REDACTED}"));
    }
    let is_meant_as_json = value.starts_with(['[', '{', '"']) && !value.starts_with("{fixture}");
    match serde_json::from_str(value) {
        Ok(json) => Ok((name.trim().to_owned(), json)),
        Err(cause) if is_meant_as_json => Err(format!("the value of {name} is not JSON: {cause}")),
        Err(_) => Ok((name.trim().to_owned(), value.into())),
    }
}

pub fn revision(text: &str) -> Result<Revision, String> {
    Revision::parse(text.trim()).ok_or_else(|| {
        let known = Revision::ALL.map(Revision::as_str);
        format!("the published revisions are {}", known.join(", "))
    })
}

pub fn rule(text: &str) -> Result<String, String> {
    let id = text.trim();
    rules::find(id).map(|_| id.to_owned()).ok_or_else(|| crate::cli::suggest::unknown_rule(id))
}

pub fn json_object(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("expected a JSON object".into()),
        Err(cause) => Err(format!("expected a JSON object: {cause}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_units_or_bare_seconds() {
        assert_eq!(duration("1m 30s"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("1.5"), Ok(Duration::from_millis(1500)));
        for bad in ["", "-1", "soon", "NaN", "1e300", "900years"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(size("16 MiB"), Ok(16 << 20));
        assert_eq!(size("4096"), Ok(4096));
        for bad in ["", "0", "MiB", "1.5M", "99999999999999999G"] {
            assert!(size(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn shards_count_from_one() {
        assert_eq!(shard("4/4"), Ok((4, 4)));
        for bad in ["0/4", "5/4", "1/0", "2", "a/b"] {
            assert!(shard(bad).is_err(), "{bad}");
        }
    }
}
