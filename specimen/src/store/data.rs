//! What the notes application stores.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Data {
    pub notebooks: Vec<String>,
    pub notes: Vec<Note>,
    pub jobs: Vec<Job>,
    pub stock: BTreeMap<String, i64>,
    /// The last serial number that was issued for each kind of item.
    pub serials: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Note {
    pub id: String,
    pub notebook: String,
    pub title: String,
    pub text: String,
    pub tags: Vec<String>,
    pub comments: Vec<Comment>,
    pub created_at: String,
    pub updated_at: String,
    /// A deleted note keeps its row, which the correct application shows only with soft deletion.
    pub deleted: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Comment {
    pub id: u64,
    pub text: String,
    pub resolved: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Job {
    pub id: String,
    pub task: String,
    pub claimed: bool,
}

impl Data {
    pub fn live_notes(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(|note| !note.deleted)
    }
}
