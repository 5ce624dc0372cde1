//! Causes and traits, whose keys never change.
//!
//! A finding's id hashes these keys, and baselines store them. The text that a user reads is the
//! violation's summary, which can be reworded freely.

use std::fmt::Display;

/// A value that displays as its frozen key.
pub trait FrozenKey: Display {}

/// Declares an enum with a key for each variant. A key names the variant's fields in braces.
macro_rules! frozen_keys {
    ($(#[$attribute:meta])* $visibility:vis enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $type:ty),* })? = $key:literal,)*
    }) => {
        $(#[$attribute])*
        $visibility enum $name {
            $($(#[$doc])* $variant $({ $($field: $type),* })?,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$variant $({ $($field),* })? => write!(out, $key),)*
                }
            }
        }

        impl $crate::verdicts::FrozenKey for $name {}
    };
}
pub(crate) use frozen_keys;

frozen_keys! {
    /// The causes that more than one part of the model names. Each feature declares its others.
    #[derive(Clone, Copy)]
    pub enum SharedCause {
        /// A request got a result where an error was due.
        Served = "served",
        /// A request got an error where a result was due.
        Refused = "refused",
        WrongCode = "wrong code",
        NoJsonRpcError = "no JSON-RPC error",
        NoReply = "no reply",
        ConnectionClosed = "connection closed",
        WrongMediaType = "no JSON or SSE",
    }
}
