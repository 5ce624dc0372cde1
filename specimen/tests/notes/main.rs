//! The notes application, called directly.

mod client;
mod faults;
mod styles;
