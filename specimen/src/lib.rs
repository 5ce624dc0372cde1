//! A built-in MCP server: correct by default, with switchable faults and odd but legal styles.
//!
//! It is written from the specification alone and shares no logic with the model that judges it.

mod call;
mod client_requests;
mod command;
mod config;
mod crashes;
mod dispatch;
mod error;
mod faults;
mod history;
mod http;
mod lifecycle;
mod logging;
mod meta;
mod methods;
mod modern;
mod notes;
mod pagination;
mod prompts;
mod resources;
mod session;
mod stdio;
mod store;
mod styles;
mod task_store;
mod tasks;
mod tool_result;
mod tools;
mod wire;

pub use command::{Args, main};
pub use config::Config;
pub use error::Error;
pub use faults::{DEMO_FAULTS, FAULTS, Fault, NOTES_FAULTS};
pub use stdio::{serve, server};
pub use styles::{NOTES_STYLES, STYLES, Style};
