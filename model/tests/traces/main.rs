//! Each test is a trace beside the rules that it must break, which is often none.

mod http;
mod jsonrpc;
mod lifecycle;
mod modern;
mod tools;
mod trace;
