//! A step as the shrinker holds it: cheap to copy, and traceable to the original script.

use crate::script::{Action, Header, Script, Step};
use crate::trace::parts;
use mcp_lockstep_model::names::{META_CAPABILITIES, META_VERSION};
use mcp_lockstep_spec::Revision;
use serde_json::Value;
use std::ops::Deref;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct TrackedStep {
    /// Its index in the original script.
    pub origin: usize,
    step: Source,
}

#[derive(Clone, Debug)]
enum Source {
    /// A long script takes tens of megabytes, so only the steps that change are copied.
    Original(Arc<Script>),
    Edited(Arc<Step>),
}

/// The steps, without any `expect` but that of step `asserted` and those that `until` waits for.
pub fn track(script: &Arc<Script>, asserted: Option<usize>) -> Vec<TrackedStep> {
    let step = |origin| {
        let mut step = TrackedStep { origin, step: Source::Original(script.clone()) };
        let is_reasoned = step.expect.is_some() || step.why.is_some() || !step.cites.is_empty();
        if is_reasoned && asserted != Some(origin) && !step.until {
            step.step_mut().forget_expectation();
        }
        step
    };
    (0..script.steps.len()).map(step).collect()
}

pub fn script(header: &Header, steps: &[TrackedStep]) -> Script {
    Script { header: header.clone(), steps: steps.iter().map(|step| Step::clone(step)).collect() }
}

impl Deref for TrackedStep {
    type Target = Step;

    fn deref(&self) -> &Step {
        match &self.step {
            Source::Original(script) => &script.steps[self.origin],
            Source::Edited(step) => step,
        }
    }
}

impl TrackedStep {
    pub(super) fn step_mut(&mut self) -> &mut Step {
        match self.step {
            Source::Edited(ref mut step) => Arc::make_mut(step),
            Source::Original(_) => {
                self.step = Source::Edited(Arc::new(Step::clone(self)));
                self.step_mut()
            }
        }
    }

    pub(super) fn edited(&self, edit: impl FnOnce(&mut Step)) -> Self {
        let mut step = self.clone();
        edit(step.step_mut());
        step
    }

    pub(super) fn sending(&self, message: Value) -> Self {
        self.edited(|step| step.action = Action::Send(message))
    }

    /// A step with an expectation must not change, since the expectation was written for that request.
    pub(super) fn is_frozen(&self) -> bool {
        self.has_expectation()
    }

    pub(super) fn at(&self, pointer: &str) -> Option<&Value> {
        self.message()?.pointer(pointer)
    }

    pub(super) fn method(&self) -> Option<&str> {
        self.message()?.get("method")?.as_str()
    }

    /// The message, or the members of the batch.
    pub(super) fn messages(&self) -> &[Value] {
        self.message().map_or(&[], |json| parts(json).as_slice())
    }

    pub(super) fn request_id(&self) -> Option<&Value> {
        self.method().and(self.message()?.get("id"))
    }

    /// The id of each request, in a batch or not, and the pointer to it.
    pub(super) fn request_ids(&self) -> impl Iterator<Item = (String, &Value)> {
        let batched = self.message().is_some_and(Value::is_array);
        let messages = self.messages().iter().enumerate();
        messages.filter_map(move |(index, message)| {
            let id = message.get("method").and(message.get("id"))?;
            let member = if batched { format!("/{index}") } else { String::new() };
            Some((member + "/id", id))
        })
    }

    pub(super) fn cancelled_id(&self) -> Option<&Value> {
        let cancels = self.method() == Some("notifications/cancelled");
        self.at("/params/requestId").filter(|_| cancels)
    }

    /// The version that a well-formed `initialize` asks for.
    pub(super) fn initialize_version(&self) -> Option<&str> {
        let has = |pointer, fits: fn(&Value) -> bool| self.at(pointer).is_some_and(fits);
        let well_formed = self.method() == Some("initialize")
            && self.request_id().is_some()
            && has("/params/capabilities", Value::is_object)
            && has("/params/clientInfo/name", Value::is_string)
            && has("/params/clientInfo/version", Value::is_string);
        well_formed.then(|| self.at("/params/protocolVersion")?.as_str())?
    }

    pub(super) fn is_initialized_notification(&self) -> bool {
        self.method() == Some("notifications/initialized")
    }

    /// Whether it carries all the `_meta` that takes the place of a handshake.
    pub(super) fn is_modern(&self) -> bool {
        self.at("/params/_meta").is_some_and(|meta| {
            meta[META_VERSION] == Revision::MODERN.as_str() && meta[META_CAPABILITIES].is_object()
        })
    }
}

/// Every value in a step that may hold a hole.
pub(super) fn values_mut(step: &mut Step) -> Vec<&mut Value> {
    let mut values: Vec<_> = step.headers.values_mut().collect();
    values.extend(step.answers.values_mut());
    if let Action::Send(message) = &mut step.action {
        values.push(message);
    }
    if let Some(expect) = &mut step.expect {
        values.extend(expect.result.iter_mut().chain(&mut expect.error));
        values.extend(expect.headers.values_mut());
    }
    values
}
