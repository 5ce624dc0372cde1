mod catalogue;
mod client_files;
mod config;
mod detail;
mod docs;
mod merge;
mod pasted_files;
mod reports;
mod runs;
mod sample;
mod stdout;
mod trailing_command;
mod usage;

#[cfg(unix)]
mod action;
