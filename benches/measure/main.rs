//! Measures speed, bug-finding, shrinking and memory, and prints Markdown tables.
//!
//! ```text
//! cargo build --release --example rmcp-server
//! cargo bench --bench measure -- [SECTION]... [FLAGS]
//! ```
//!
//! Memory and processor use are read from Linux's `/proc`.

mod bare;
mod faults;
mod in_process;
mod resources;
#[path = "../../tests/servers/rmcp/server.rs"]
mod rmcp;
mod runs;
mod shrinking;
mod speed;
mod tool_faults;

use clap::{Parser, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;

type Measured<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Options {
    /// [default: all of them]
    sections: Vec<Section>,
    /// The length of one timed run, and the time that a fault has in which to be found
    #[arg(long, default_value = "15s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// The length of the run whose memory is watched
    #[arg(long, default_value = "20m", value_parser = humantime::parse_duration)]
    long_time: Duration,
    /// How often each rate is measured; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    rounds: u64,
    /// How many seeds each fault is searched for with
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// Try only the faults and variants whose names hold this text
    #[arg(long, default_value = "")]
    fault: String,
    /// How many cases run at once in the search for a fault [default: as in `fuzz`]
    #[arg(long)]
    jobs: Option<usize>,
    /// The length of the shorter transcript to shrink
    #[arg(long, default_value_t = 1000)]
    messages: usize,
    /// The mcp-assert program, to measure beside `fuzz`
    #[arg(long, value_name = "PATH")]
    mcp_assert: Option<PathBuf>,
    /// An earlier release of mcp-lockstep, to measure beside this one
    #[arg(long, value_name = "PATH")]
    earlier: Option<String>,
    /// A stdio server that is slow to start, such as one on the Python SDK
    #[arg(long, value_name = "COMMAND")]
    slow_server: Option<String>,
    /// Passed by `cargo bench`
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Messages a second on rmcp over stdio, beside --earlier, --mcp-assert and a bare client
    Stdio,
    /// The processor time that rmcp and mcp-lockstep each take for a message
    Profile,
    /// Messages a second over HTTP, beside a bare keep-alive client
    Http,
    /// Wall time and server starts of `check` on --slow-server, beside --earlier
    Check,
    /// How busy `fuzz` keeps the cores on --slow-server
    SlowServer,
    /// Messages until each specimen fault is first seen
    Faults,
    /// Whether each bug in the notes application's tools is found, shrunk, and gone when fixed
    ToolFaults,
    /// Whether any legal variant of the notes application is accused
    LegalVariants,
    /// Server starts and memory for shrinking a long transcript, and one ten times as long
    Shrink,
    /// Memory early and late in a long run
    Memory,
}

impl Options {
    /// The name and path of each mcp-lockstep binary to measure, this build first.
    fn binaries(&self) -> Measured<Vec<(&'static str, String)>> {
        let earlier = self.earlier.clone().map(|path| ("earlier release", path));
        Ok([("this build", runs::binary()?)].into_iter().chain(earlier).collect())
    }
}

fn main() -> Measured {
    let options = Options::parse();
    let sections = match &options.sections[..] {
        [] => Section::value_variants(),
        chosen => chosen,
    };
    println!("{} cores", std::thread::available_parallelism()?);
    for section in sections {
        match section {
            Section::Stdio => speed::stdio(&options)?,
            Section::Profile => in_process::profile(&options)?,
            Section::Http => speed::http(&options)?,
            Section::Check => resources::check(&options)?,
            Section::SlowServer => resources::slow_server(&options)?,
            Section::Faults => faults::first_seen(&options)?,
            Section::ToolFaults => tool_faults::faults(&options)?,
            Section::LegalVariants => tool_faults::legal_variants(&options)?,
            Section::Shrink => shrinking::scattered_crash(&options)?,
            Section::Memory => resources::long_run(&options)?,
        }
    }
    Ok(())
}

fn table(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
