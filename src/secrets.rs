//! Keeps credentials out of everything that is written or shown.

use crate::settings::Settings;

#[derive(Clone, Debug, Default)]
pub struct Secrets {}

impl Secrets {
    /// The tokens, the header values, and the values of environment variables named like secrets.
    pub fn of(_settings: &Settings) -> Self {
        todo!()
    }

    pub fn redact(&self, _text: &str) -> String {
        todo!()
    }
}
