mod catalogue;
mod config;
mod docs;
mod merge;
mod reports;
mod runs;
mod sample;
mod stdout;
mod usage;

#[cfg(unix)]
mod action;
