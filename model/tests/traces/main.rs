//! Each test is a trace beside the rules that it must break, which is often none.

mod contents;
mod declined;
mod frozen_keys;
mod http;
mod http_allowed;
mod jsonrpc;
mod lifecycle;
mod listings;
mod modern;
mod one_cause;
mod portability;
mod schemas;
mod streams;
mod tasks;
mod tools;
mod trace;
