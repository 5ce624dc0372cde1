//! Scripts, traces and findings, and the work on them that needs no server: generating, shrinking,
//! reading transcripts and writing reports. Nothing here uses an async runtime.

pub mod corpus;
pub mod diff;
pub mod failure;
pub mod files;
pub mod finding;
pub mod framing;
pub mod generate;
pub mod identity;
pub mod links;
pub mod pointer;
pub mod profile;
pub mod report;
pub mod script;
pub mod shrink;
pub mod tools;
pub mod trace;
pub mod transcript;
pub mod unfinished;
