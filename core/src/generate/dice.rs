//! Choices drawn from bytes. Zero bytes, and no bytes, always choose the first or plainest option.

use arbitrary::Unstructured;
use std::ops::RangeInclusive;

pub struct Dice<'a>(Unstructured<'a>);

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn plainest() -> Self {
        Self::new(&[])
    }

    pub fn is_spent(&self) -> bool {
        self.0.is_empty()
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        let start = *range.start();
        self.0.int_in_range(range).unwrap_or(start)
    }

    /// 0 if `count` is.
    pub fn below(&mut self, count: usize) -> usize {
        self.within(0..=count.saturating_sub(1))
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) + 1 == odds
    }

    pub fn pick<'t, T>(&mut self, options: &'t [T]) -> Option<&'t T> {
        options.get(self.below(options.len()))
    }

    pub fn of<T: Copy, const N: usize>(&mut self, options: [T; N]) -> T {
        options[self.below(N)]
    }

    pub fn weighted<'t, T>(
        &mut self,
        options: &'t [T],
        weight: impl Fn(&T) -> usize,
    ) -> Option<&'t T> {
        let mut left = self.below(options.iter().map(&weight).sum());
        options.iter().find(|option| {
            let chosen = left < weight(option);
            left = left.saturating_sub(weight(option));
            chosen
        })
    }
}
