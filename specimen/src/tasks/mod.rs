//! Tasks, with the style `tasks`: the feature of 2025-11-25, and the extension to 2026-07-28.

mod negotiation;
mod serving;
mod work;

pub use negotiation::{capability, listed_support, require_extension};
