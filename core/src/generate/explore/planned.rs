//! The steps that an exploration has decided on, but has yet to send.

use super::candidates::Offered;
use super::filler::Used;
use super::kinds;
use super::pool::Wanted;
use crate::generate::draft::ScriptDraft;
use crate::links::Link;
use crate::tools::call::replace_values;
use crate::tools::listing::Listing;
use serde_json::{Value, json};
use std::collections::VecDeque;

const MAX_COMPLETIONS: usize = 8;

#[derive(Clone)]
pub enum Planned {
    Call(PlannedCall),
    Request {
        method: &'static str,
        params: Value,
        observe: bool,
    },
    /// Stands for the reads after a write, which can be chosen only once that has been answered.
    /// They begin with `earlier`, the reads that were chosen before it.
    ReadsAfter {
        earlier: Vec<Planned>,
    },
}

#[derive(Clone)]
pub struct PlannedCall {
    pub tool: usize,
    /// Null to leave the member out.
    pub arguments: Value,
    /// Empty for a call that repeats another, since it teaches nothing new.
    pub used: Vec<Used>,
    pub observe: bool,
    /// It needs an id that no earlier call is likely to have given.
    pub lacks_id: bool,
    /// Set if it is a variant of a write that worked. Its turn is counted under this link.
    pub variant: Option<Link>,
}

impl Planned {
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Call(one), Self::Call(other)) => {
                (one.tool, &one.arguments) == (other.tool, &other.arguments)
            }
            (Self::Request { params, .. }, Self::Request { params: equal, .. }) => params == equal,
            _ => false,
        }
    }
}

impl PlannedCall {
    pub fn again(&self) -> Self {
        Self { used: Vec::new(), arguments: self.arguments.clone(), variant: None, ..*self }
    }

    /// Whether it sends a new marker as free text, which a later call could look for.
    pub fn stores_text(&self, tool: &Listing<'_>) -> bool {
        let mut new = self.used.iter().filter(|it| it.new_marker().is_some());
        new.any(|it| kinds::is_free_text(&Wanted::new(tool, &it.link.parameter, "")))
    }

    /// The same call with other values. Each change is a value as a script holds it, and the one to
    /// send in its place.
    pub fn variant(&self, link: Link, changes: &[(Value, Value)]) -> Self {
        let mut call = Self { variant: Some(link), ..self.clone() };
        replace_values(&mut call.arguments, changes);
        for offered in call.used.iter_mut().filter_map(|it| it.offered.as_mut()) {
            if let Some((_, new)) = changes.iter().find(|(old, _)| *old == offered.template) {
                *offered = Offered::literal(new.clone());
            }
        }
        call
    }

    /// The same call without the member at this path.
    pub fn without(mut self, path: &str) -> Self {
        replace(&mut self.arguments, path, None);
        self
    }

    /// The same call with this value for the member at this path.
    pub fn with(mut self, path: &str, value: &Value) -> Self {
        replace(&mut self.arguments, path, Some(value));
        self.used.retain(|it| it.link.parameter != path);
        self
    }
}

/// Without a `new` value, it removes the member.
fn replace(value: &mut Value, path: &str, new: Option<&Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| replace(it, path, new)),
        Value::Object(members) if members.contains_key(path) => match (new, &mut members[path]) {
            (Some(new), Value::Array(items)) => items.fill(new.clone()),
            (Some(new), member) => member.clone_from(new),
            (None, _) => members.retain(|it, _| it != path),
        },
        Value::Object(members) => {
            if let Some((name, rest)) = path.split_once('.')
                && let Some(member) = members.get_mut(name)
            {
                replace(member, rest, new);
            }
        }
        _ => {}
    }
}

/// Asks for the values that the server offers unprompted: its resources, and its completions.
pub fn first_requests(draft: &ScriptDraft<'_>) -> VecDeque<Planned> {
    let inventory = &draft.inventory;
    let of_prompts = inventory.prompts.iter().flat_map(|prompt| {
        let arguments = prompt["arguments"].as_array().into_iter().flatten();
        let reference = json!({"type": "ref/prompt", "name": prompt["name"]});
        arguments.filter_map(move |it| Some((reference.clone(), it["name"].as_str()?)))
    });
    let of_templates = inventory.templates.iter().flat_map(|uri| {
        let variables = uri.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        variables.map(move |name| (json!({"type": "ref/resource", "uri": uri}), name))
    });
    let completions = of_prompts.chain(of_templates).filter(|_| inventory.declares("completions"));
    let completions = completions.take(MAX_COMPLETIONS).map(|(reference, name)| {
        ("completion/complete", json!({"ref": reference, "argument": {"name": name, "value": ""}}))
    });
    let resources = inventory.declares("resources").then_some(("resources/list", Value::Null));
    completions
        .chain(resources)
        .map(|(method, params)| Planned::Request { method, params, observe: false })
        .collect()
}
