//! A property-based fuzzer and spec-model checker for MCP servers.
//!
//! Most people want the `mcp-lockstep` command. A server written in Rust can also be tested in
//! process, from a `#[tokio::test]`, with a [`Checker`]:
//!
//! ```no_run
//! # async fn serve(_: tokio::io::DuplexStream) {}
//! # async fn test() -> Result<(), mcp_lockstep::Error> {
//! let checker = mcp_lockstep::Checker::serving(serve).seed(7).cases(200);
//! checker.fuzz().await?.assert_passed();
//! # Ok(())
//! # }
//! ```

mod export;
mod files;
mod library;
mod platform;
mod pointer;
mod record;
mod rehearsal;
mod secrets;
mod shrink;
mod target;
mod unfinished;
mod witness;

pub use library::{Checker, Error, Finding, Report, Script};

// The hidden modules serve this package's binary, tests, benchmarks and fuzz targets. They are not a stable API.
#[doc(hidden)]
pub mod baseline;
#[doc(hidden)]
pub mod campaign;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod corpus;
#[doc(hidden)]
pub mod failure;
#[doc(hidden)]
pub mod finding;
#[doc(hidden)]
pub mod generate;
#[doc(hidden)]
pub mod pin;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod profile;
#[doc(hidden)]
pub mod reduce;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod runner;
#[doc(hidden)]
pub mod script;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod specimen;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod transcript;
#[doc(hidden)]
pub mod transport;
#[doc(hidden)]
pub mod triage;
