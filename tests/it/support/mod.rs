//! Runs the real binary, in folders and on ports of the test's own.

mod guide;
mod http;
mod messages;
#[path = "../../servers/rmcp/http.rs"]
pub mod rmcp_http;
#[path = "../../servers/rmcp/server.rs"]
pub mod rmcp_server;
mod sandbox;

pub use guide::run_guide;
pub use http::HttpSpecimen;
pub use messages::{handshake, lines, request};
pub use sandbox::{Run, Sandbox};

use std::path::{Path, PathBuf};

pub fn binary() -> String {
    std::env::var("CARGO_BIN_EXE_mcp-lockstep").expect("cargo test names the binary")
}

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The command line of a specimen with these arguments, for `--stdio` or `--spawn`.
pub fn specimen(args: &[&str]) -> String {
    shell_words::join([binary().as_str(), "specimen"].iter().chain(args))
}

/// The command line of a stdio specimen with these faults.
pub fn faulty(faults: &[&str]) -> String {
    let args: Vec<_> = faults.iter().flat_map(|name| ["--fault", name]).collect();
    specimen(&args)
}
