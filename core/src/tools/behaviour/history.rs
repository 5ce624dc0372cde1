//! The calls of one run, and the questions that several checks ask about their order.

use crate::tools::breach::{Accusation, Verdicts};
use crate::tools::call::Call;
use mcp_lockstep_model::Facts;

pub struct History<'a> {
    pub calls: &'a [Call<'a>],
    pub facts: &'a Facts,
}

impl<'a> History<'a> {
    /// The reading calls between this call and the next that could change something else.
    pub fn reads_after(
        &self,
        index: usize,
    ) -> impl Iterator<Item = &'a Call<'a>> + Clone + use<'a> {
        let call = &self.calls[index];
        let later = self.calls[index + 1..].iter().skip_while(move |it| it.asks_the_same_as(call));
        later.take_while(|it| it.is_reader())
    }

    /// The reading calls since the last call that could change something.
    pub fn reads_before(&self, index: usize) -> impl Iterator<Item = &'a Call<'a>> + use<'a> {
        self.calls[..index].iter().rev().take_while(|it| it.is_reader())
    }

    /// The markers that this call was the first to send.
    pub fn new_markers(&self, index: usize) -> Vec<&'a String> {
        let is_new =
            |it: &&String| self.calls[..index].iter().all(|c| !c.markers_sent.contains(*it));
        self.calls[index].markers_sent.iter().filter(is_new).collect()
    }

    pub fn check(&self, holds: bool, accusation: Accusation<'_>, verdicts: &mut Verdicts) {
        verdicts.check(holds, accusation, self.calls, self.facts);
    }
}
