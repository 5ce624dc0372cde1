//! An HTTP/1.1 client that sends exactly what it is given.

mod client;
mod connection;
mod decompression;
mod error;
pub mod exchanges;
mod route;
mod short_reads;
mod tls;
mod verifier;

pub use client::{Client, Request, Response, decode_headers, encode_header};
pub use connection::connect;
pub use error::HttpError;
pub use route::Route;
