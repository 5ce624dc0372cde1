//! The runner and all below it, against real processes and sockets.

mod certificates;
mod compression;
mod harness;
#[cfg(target_os = "linux")]
mod hostile;
mod http;
mod http_sessions;
#[cfg(target_os = "linux")]
mod observed;
mod safety;
mod scripts;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod split_lines;
pub mod stub;
mod user_agent;
