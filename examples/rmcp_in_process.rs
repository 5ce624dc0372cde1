//! Fuzzes a server on the official Rust SDK without starting a process.
//! In your own crate, put the body of `main` in a `#[tokio::test]` and end it with `assert_passed`.

#[path = "../tests/servers/rmcp/server.rs"]
mod server;

use mcp_lockstep::{Checker, Error};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let report = Checker::serving(server::serve).seed(7).cases(100).fuzz().await?;
    print!("{report}");
    Ok(())
}
