//! An executable model of an MCP server's duties: events in, judgements out. No I/O and no clock.
//!
//! An event passes through four layers, each of which imports only those before it:
//!
//! 1. `wire` holds what was sent and received.
//! 2. `tracker` follows the conversation, and turns each event into observations.
//! 3. `features` check observations against the rules, and write to `verdicts`.
//! 4. `monitor` connects them.

mod features;
mod lenient;
mod monitor;
mod shapes;
mod subschemas;
mod tool_schema;
mod tracker;
mod verdicts;
mod wire;

pub use features::{LIST_CHANGES_BY_ITSELF, auth, lacks_arguments, lacks_parameter};
pub use lenient::outside_strings;
pub use monitor::{Monitor, judge, rulings};
pub use tool_schema::fits_input_schema;
pub use tracker::{DECLINED, lifecycle};
pub use verdicts::{Excuse, Judgement, Ruling, Service, ToolUse, Violation, judgement};
pub use wire::crash_report::crash_site;
pub use wire::reads_as_failure;
pub use wire::{
    Credential, Ending, Event, Exchange, Facts, Headers, HttpRequest, Limit, Message, Offer,
    SseFields, concerns, event, facts, names, tasks,
};
