//! The state that all executions of one run share.

use super::exits::{ExitsOnClose, StartupBanner};
use crate::settings::Limits;
use std::sync::OnceLock;
use std::time::Duration;
use tokio::sync::Semaphore;

pub struct Shared {
    pub limits: Limits,
    /// Only one execution at a time may buffer a large amount of output. This keeps memory from
    /// growing with `--jobs`.
    pub bulk: Semaphore,
    pub exits_on_close: ExitsOnClose,
    pub banner: StartupBanner,
    /// How long the first process on stdio took to answer.
    pub first_answer: OnceLock<Duration>,
}

impl Shared {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            bulk: Semaphore::new(1),
            exits_on_close: ExitsOnClose::default(),
            banner: StartupBanner::default(),
            first_answer: OnceLock::new(),
        }
    }
}
