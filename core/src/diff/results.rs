//! Compares the contents of what both servers sent: results, progress, notifications and files.

use super::comparison::Comparison;
use super::difference::{Difference, Place};
use super::handles::Handles;
use super::schema::Role;
use super::side::{Side, Turn};
use super::surface;
use super::values::{self, Change, Kind};
use mcp_lockstep_model::names::META_SERVER_INFO;
use mcp_lockstep_model::reads_as_failure;
use mcp_lockstep_spec::{Rule, rules};
use serde_json::Value;
use std::collections::BTreeSet;

/// The members of a result that are opaque, or that the outcome has covered.
const NOT_COMPARED: [&str; 5] =
    ["isError", "resultType", "requestState", "nextCursor", "serverInfo"];
/// The members whose contents are a tool's own, where `null` may mean something.
const OWN_DATA: [&str; 2] = ["structuredContent", "data"];

/// `items` are the entries of the tool or prompt, if the request names one.
pub fn compare_results(
    out: &mut Comparison,
    step: usize,
    subject: &str,
    turns: [&Turn; 2],
    items: Option<[&Value; 2]>,
    handles: &Handles,
) {
    // Some tools report a failure without `isError`. That text is the wording of an error too.
    let is_wording = || turns.iter().all(|turn| reads_as_failure(turn.reply()));
    if turns[0].reply() == turns[1].reply() || is_wording() {
        return out.held.push(&rules::DIFF_RESULT);
    }
    let [mut new, old] = turns.map(|turn| comparable(&turn.reply()["result"]));
    handles.align(&mut new, &old);
    let mut changes = without_additions(out, subject, values::changes(&new, &old));
    if let Some(items) = items.filter(|_| !changes.is_empty()) {
        // A change that the output schema announces is reported there.
        for path in surface::broken_paths(items, Role::Output) {
            let is_announced = |at: &str| {
                at.strip_prefix("/structuredContent").or(at.strip_prefix("/content/*/text"))
                    == Some(path.as_str())
            };
            changes.retain(|it| {
                !matches!(it.kind, Kind::Missing | Kind::Type) || !is_announced(&it.path)
            });
        }
    }
    let difference = |change: Change| {
        let found = difference(&rules::DIFF_RESULT, subject, "the result of", &change);
        let with = |cause: &str| Difference { cause: cause.to_owned(), ..found.clone() };
        match change.kind {
            Kind::Missing => with(&format!("lacks {}", found.place.member())),
            Kind::Type => with(&format!("type of {}", found.place.member())),
            Kind::DamagedText => with("damaged text"),
            _ => found.kept_to_its_subject().naming_its_member(),
        }
    };
    let found = changes.into_iter().map(difference).collect();
    out.check(&rules::DIFF_RESULT, found, Some(step), || turns.map(Turn::shown));
}

pub fn compare_progress(out: &mut Comparison, step: usize, subject: &str, turns: [&Turn; 2]) {
    let rule = &rules::DIFF_PROGRESS;
    let shown = || turns.map(|turn| Value::from(turn.progress.clone()));
    // A path of its own keeps what varies in the progress from hiding the result.
    let [new, old] = shown().map(|all| serde_json::json!({"progress": without_nulls(&all)}));
    match turns.map(|turn| turn.progress.len()) {
        [0, 0] => {}
        [_, 0] => out.add(subject, "new progress"),
        [sent, expected] => {
            let changes = without_additions(out, subject, values::changes(&new, &old));
            let difference = |change: &Change| match change.kind {
                Kind::Length => Difference {
                    cause: if sent < expected { "fewer" } else { "more" }.to_owned(),
                    summary: format!(
                        "{subject} sends {sent} progress notification{}, where the other server \
                         sends {expected}",
                        if sent == 1 { "" } else { "s" }
                    ),
                    ..difference(rule, subject, "", change)
                },
                _ => difference(rule, subject, "the progress of", change).naming_its_member(),
            };
            out.check(rule, changes.iter().map(difference).collect(), Some(step), shown);
        }
    }
}

/// Leaves out those that came during the steps that are not `compared`.
pub fn compare_unprompted(
    out: &mut Comparison,
    sides: [&Side<'_>; 2],
    handles: &Handles,
    compared: &BTreeSet<usize>,
) {
    let all = sides.map(|side| side.unprompted.iter().filter(|it| compared.contains(&it.step)));
    let methods: BTreeSet<_> = all.clone().into_iter().flatten().map(|it| &it.method).collect();
    for method in methods {
        let sent = all.clone().map(|all| Vec::from_iter(all.filter(|it| it.method == *method)));
        if sent[1].is_empty() {
            out.add(method, "newly sent");
            continue;
        }
        let during = |side: usize, step| sent[side].iter().filter(move |it| it.step == step);
        let params =
            |step| [0, 1].map(|side| Vec::from_iter(during(side, step).map(|it| &it.params)));
        let mut steps = sent.iter().flatten().map(|it| it.step);
        let step = steps.find(|step| params(*step)[0] != params(*step)[1]);
        let shown = || sent.each_ref().map(|all| all.iter().map(|it| it.params.clone()).collect());
        let [mut new, old] = shown().map(|all| without_nulls(&all));
        handles.align(&mut new, &old);
        let mut changes = without_additions(out, method, values::changes(&new, &old));
        changes.retain(|change| change.kind != Kind::Order);
        let rule = &rules::DIFF_NOTIFICATIONS;
        let difference = |change: &Change| {
            let found = difference(rule, method, "the params of", change);
            let [sent, expected] = sent.each_ref().map(Vec::len);
            let counts =
                format!("{method} comes {sent} times, and {expected} from the other server");
            let summary = if sent == expected { found.summary.clone() } else { counts };
            Difference { summary, ..found }.kept_to_its_subject().naming_its_member()
        };
        out.check(rule, changes.iter().map(difference).collect(), step, shown);
    }
}

pub fn compare_files(out: &mut Comparison, sides: [&Side<'_>; 2], handles: &Handles) {
    const SUBJECT: &str = "the fixture";
    if sides[1].trace.files.is_empty() {
        return;
    }
    let [mut new, old] = sides.map(|side| {
        // A database counts its writes in its header, and keeps old pages.
        let text = |bytes| str::from_utf8(bytes).unwrap_or("(not text)");
        side.portable(side.trace.files.iter().map(|(name, bytes)| (name, text(bytes))).collect())
    });
    handles.align(&mut new, &old);
    let changes = without_additions(out, SUBJECT, values::changes(&new, &old));
    let found = changes.iter().map(|it| difference(&rules::DIFF_FILES, SUBJECT, "in the end,", it));
    out.check(&rules::DIFF_FILES, found.collect(), None, || [new.clone(), old.clone()]);
}

/// `lead` stands before the subject in the summary.
fn difference(rule: &'static Rule, subject: &str, lead: &str, change: &Change) -> Difference {
    let (path, aspect) = (change.path.clone(), change.kind.aspect());
    let summary = format!("{lead} {subject} has {}", change.description);
    Difference::new(rule, Place { subject: subject.to_owned(), path, aspect }, "changed", summary)
}

fn without_additions(out: &mut Comparison, subject: &str, mut changes: Vec<Change>) -> Vec<Change> {
    for added in changes.extract_if(.., |change| change.kind == Kind::Added) {
        let place = Place { path: added.path, ..Place::default() };
        out.add(subject, format!("new member {}", place.member()));
    }
    changes
}

fn comparable(result: &Value) -> Value {
    let mut result = without_nulls(result);
    if let Some(members) = result.as_object_mut() {
        if let Some(meta) = members.get_mut("_meta").and_then(Value::as_object_mut) {
            meta.shift_remove(META_SERVER_INFO);
        }
        let is_empty_meta = |name: &str, value: &Value| {
            name == "_meta" && value.as_object().is_some_and(|meta| meta.is_empty())
        };
        members
            .retain(|name, it| !NOT_COMPARED.contains(&name.as_str()) && !is_empty_meta(name, it));
    }
    result
}

/// Some SDKs write `null` for an optional member of the protocol, and others leave it out.
fn without_nulls(json: &Value) -> Value {
    match json {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let present = members.iter().filter(|(_, value)| !value.is_null());
            let inner = |name: &str, it: &Value| {
                if OWN_DATA.contains(&name) { it.clone() } else { without_nulls(it) }
            };
            present.map(|(name, value)| (name, inner(name, value))).collect()
        }
        other => other.clone(),
    }
}
