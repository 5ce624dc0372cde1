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
//!
//! [`Checker::scripts`] is a proptest strategy, and [`Checker::fuzz_target`] makes the body of a
//! cargo-fuzz target.

mod library;

pub use library::{Checker, Clock, Error, Finding, FuzzTarget, Report, Script};
