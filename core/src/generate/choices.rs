//! The source of every random choice: a small block of the generator's input.
//!
//! Each part of a script gets a block of its own, so a changed byte changes that part and does not
//! shift the input of the others. A block of zeros always chooses the first or simplest option.

use std::ops::RangeInclusive;

/// Most operations make all their choices from this many bytes.
pub const BLOCK_BYTES: usize = 8;

#[derive(Default)]
pub struct Choices {
    block: [u8; BLOCK_BYTES],
    bytes_read: usize,
}

impl Choices {
    /// A short block is padded with zeros.
    pub fn new(bytes: &[u8]) -> Self {
        let block = std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
        Self { block, bytes_read: 0 }
    }

    pub fn simplest() -> Self {
        Self::default()
    }

    /// Past the end of the block, the bytes are hashes of it. Those of a block of zeros are zero.
    fn next_byte(&mut self) -> u8 {
        let index = self.bytes_read;
        self.bytes_read += 1;
        let hashed = || mix(mix(u64::from_le_bytes(self.block)).wrapping_mul(index as u64)) as u8;
        self.block.get(index).copied().unwrap_or_else(hashed)
    }

    /// A number from 0 to `count - 1`, or 0 if `count` is 0.
    pub fn below(&mut self, count: usize) -> usize {
        // The bytes can spell at least 16 times `count` numbers, so the remainder is nearly uniform.
        let width = match count {
            ..=1 => return 0,
            2..=16 => 1,
            17..=4096 => 2,
            _ => 4,
        };
        (0..width).fold(0, |number, _| number << 8 | usize::from(self.next_byte())) % count
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end() + 1 - range.start())
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) + 1 == odds
    }

    pub fn pick<'t, T>(&mut self, options: &'t [T]) -> Option<&'t T> {
        options.get(self.below(options.len()))
    }

    pub fn one_of<T: Copy, const N: usize>(&mut self, options: [T; N]) -> T {
        options[self.below(N)]
    }

    /// None if all weights are 0.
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

/// An endless stream of pseudo-random bytes (SplitMix64), the same for the same seed and index.
pub fn seeded_bytes(seed: u64, index: u64) -> impl Iterator<Item = u8> {
    const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
    let start = mix(mix(seed ^ INCREMENT) ^ index);
    let words = (1u64..).map(move |n| mix(start.wrapping_add(n.wrapping_mul(INCREMENT))));
    words.flat_map(u64::to_le_bytes)
}

/// The output function of SplitMix64. It maps 0 to 0.
fn mix(mut word: u64) -> u64 {
    word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
