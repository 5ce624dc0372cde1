//! What a candidate may not do, even if it would still fail: call another tool, pass a tool another
//! path or URL, or skip a handshake that the original made.

use super::TrackedStep;
use crate::script::Script;
use crate::script::{Action, Step};
use crate::trace::parts;
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};

/// The tools that a script calls, and the paths and URLs that it passes to them.
#[derive(Default)]
pub(super) struct ToolCalls {
    tools: BTreeSet<String>,
    paths: BTreeSet<String>,
}

pub fn tools_called(steps: &[Step]) -> BTreeSet<String> {
    ToolCalls::of(&super::track(&Script::of(steps.to_vec()).into(), None)).tools
}

impl ToolCalls {
    pub(super) fn of(steps: &[TrackedStep]) -> Self {
        let mut reach = Self::default();
        for step in steps {
            reach.add_calls(step.messages());
            // A lenient server reads a call out of bytes that are not quite UTF-8.
            if let Action::Raw(bytes) = &step.action
                && let Ok(message) = serde_json::from_str(&String::from_utf8_lossy(bytes))
            {
                reach.add_calls(parts(&message).as_slice());
            }
        }
        reach
    }

    pub(super) fn covers(&self, candidate: &[TrackedStep]) -> bool {
        let wanted = Self::of(candidate);
        wanted.tools.is_subset(&self.tools) && wanted.paths.is_subset(&self.paths)
    }

    fn add_calls(&mut self, messages: &[Value]) {
        for call in messages.iter().filter(|m| m["method"] == "tools/call") {
            let name = call["params"]["name"].as_str();
            self.tools.extend(name.map(str::to_owned));
            self.add_paths("", &call["params"]["arguments"]);
        }
    }

    fn add_paths(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) if is_path_or_url(key, text) => {
                self.paths.insert(text.clone());
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_paths(key, item)),
            Value::Object(members) => members.iter().for_each(|(k, v)| self.add_paths(k, v)),
            _ => {}
        }
    }
}

pub(super) fn is_path_or_url(key: &str, text: &str) -> bool {
    const KEYS: [&str; 5] = ["path", "file", "dir", "folder", "url"];
    let key = key.to_ascii_lowercase();
    KEYS.iter().any(|word| key.contains(word))
        || text.starts_with(['/', '\\', '~', '.'])
        || ["{fixture}", ":/", ":\\"].iter().any(|m| text.contains(m))
}

/// Whether the client completes the handshake before it uses a session. A maintainer would blame the
/// client for a repro that skips it, so a script that keeps the handshake shrinks only to such scripts.
pub(super) fn keeps_handshake(steps: &[TrackedStep]) -> bool {
    let (mut opened, mut ready) = (HashSet::new(), HashSet::new());
    let mut modern = false;
    steps.iter().all(|step| {
        let session = step.session.as_deref();
        modern |= step.is_modern();
        if step.initialize_version().is_some() {
            opened.insert(session);
            true
        } else if step.is_initialized_notification() {
            ready.insert(session);
            opened.contains(&session)
        } else {
            let early = |message: &Value| match message["method"].as_str() {
                None | Some("ping") => false,
                Some("initialize") => true,
                Some("notifications/cancelled") if modern => false,
                Some(_) => !ready.contains(&session),
            };
            step.is_modern() || !step.messages().iter().any(early)
        }
    })
}
