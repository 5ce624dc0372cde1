//! How a tool fails: it says so, keeps its internals to itself, and changes nothing.

use super::history::History;
use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use crate::tools::{call_records, names, reply};
use mcp_lockstep_model::{Excuse, fits_input_schema};
use mcp_lockstep_spec::rules;
use regex::Regex;
use std::sync::LazyLock;

const MAY_BE_LOGGED: Excuse = Excuse {
    key: "may-be-logged",
    reason: "A read showed text that only a failed call had sent, but it may be a log of calls. So we \
             cannot tell whether the call took effect.",
};

/// How Python, JavaScript, Java and Go print a stack.
static STACK_TRACE: LazyLock<Regex> = LazyLock::new(|| {
    let frames = r#"Traceback \(most recent call last\)|(\n|\\n)\s+at [^\n]+:\d+(:\d+)?\)?|goroutine \d+ \["#;
    Regex::new(frames).expect("it is valid")
});
/// The messages with which those runtimes report a mistake in the program itself.
static RUNTIME_EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    let messages = [
        r"\S+ is not (a function|iterable|defined)",
        r"Cannot (read|set) propert(y|ies) (of|')[^\n]*",
        r"'\w+' object (has no attribute '\w+'|is not (subscriptable|iterable|callable))",
        r"(list|string|tuple) index out of range",
        r"unsupported operand type",
        r"\b(KeyError|UnboundLocalError|ZeroDivisionError|NullPointerException)\b",
        r"nil pointer dereference",
    ];
    Regex::new(&messages.join("|")).expect("it is valid")
});

pub fn check_reply(history: &History<'_>, call: &Call<'_>, verdicts: &mut Verdicts) {
    if call.worked {
        return;
    }
    let tool = call.name();
    let about = |rule, cause, summary, allowed| Accusation {
        rule,
        cause,
        culprits: &[],
        shown_by: call,
        with: &[],
        summary,
        allowed,
    };
    let culprits = &[call];
    let unmarked = about(
        &rules::TOOLS_FAILURE_AS_SUCCESS,
        "failure without isError",
        format!("the reply of `{tool}` reads as an error, but it is not marked with isError"),
        "isError: true on a call that failed. We inferred the failure from how the reply is worded",
    );
    history.check(!reply::succeeded(&call.reply), Accusation { culprits, ..unmarked }, verdicts);

    if !call.tool.as_ref().is_some_and(|it| fits_input_schema(it.json, call.arguments())) {
        return;
    }
    let exception = RUNTIME_EXCEPTION.find(&call.text).map(|found| found.as_str());
    let has_stack = STACK_TRACE.is_match(&call.text);
    let (cause, what) = match exception {
        Some(message) if !has_stack => ("raw exception", format!("a raw exception: {message}")),
        _ => ("stack trace", "a stack trace".to_owned()),
    };
    let leak = about(
        &rules::TOOLS_EXCEPTION_LEAKED,
        cause,
        format!("`{tool}` answered arguments that fit its schema with {what}"),
        "a result, or an error that the tool's author wrote. We inferred the exception from the \
         wording that language runtimes use",
    );
    history.check(!has_stack && exception.is_none(), Accusation { culprits, ..leak }, verdicts);
}

/// Text that only a failed call sent must not show in what is read next.
pub fn check_effect(history: &History<'_>, index: usize, verdicts: &mut Verdicts) {
    const RECORDS_OF_FAILURES: [&str; 2] = ["error", "event"];
    let call = &history.calls[index];
    let markers = history.new_markers(index);
    if reply::succeeded(&call.reply) || call.is_reader() || markers.is_empty() {
        return;
    }
    let is_record_of_calls = |read: &Call<'_>| {
        read.text.contains(call.name())
            || call_records::is_read_by(read)
            || names::has_any(&names::stems(read.name()), &RECORDS_OF_FAILURES)
    };
    for read in history.reads_after(index).filter(|it| it.worked) {
        let shown = read.markers_recalled().find(|marker| markers.contains(marker));
        if is_record_of_calls(read) {
            let doubt = shown.map(|_| (&rules::TOOLS_FAILED_TOOK_EFFECT, MAY_BE_LOGGED));
            verdicts.unverified.extend(doubt);
            continue;
        }
        let accusation = Accusation {
            rule: &rules::TOOLS_FAILED_TOOK_EFFECT,
            cause: "text of a failed call is shown",
            culprits: &[call],
            shown_by: read,
            with: &[],
            summary: format!(
                "`{}` failed, but `{}` then showed text that only the failed call had sent",
                call.name(),
                read.name()
            ),
            allowed: "no trace of a call that failed. We inferred that it took effect from its \
                      text turning up in a later reply",
        };
        history.check(shown.is_none(), accusation, verdicts);
    }
}
