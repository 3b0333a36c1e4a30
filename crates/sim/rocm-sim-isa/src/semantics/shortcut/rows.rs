//! Moves several words of each lane between memory, where they are neighbours, and as many registers.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Avx2;
use crate::wave::{LANES, Registers, Row};

/// The lanes in one vector of the host.
const EIGHT: usize = 8;

impl Avx2 {
    /// Fills `WORDS` registers from `first` on, with what `load` gives for each lane.
    #[inline(always)]
    pub(super) fn gather<const WORDS: usize>(
        self,
        registers: &mut Registers<Row>,
        first: u8,
        load: impl Fn(usize) -> [u32; WORDS],
    ) {
        for eighth in 0..LANES / EIGHT {
            let mut lanes = [[0; WORDS]; EIGHT];
            for (lane, words) in lanes.iter_mut().enumerate() {
                *words = load(eighth * EIGHT + lane);
            }
            let by_word = self.by_word(&lanes);
            for (index, words) in (0..).zip(&by_word[..WORDS]) {
                registers[first.wrapping_add(index)]
                    .as_chunks_mut::<EIGHT>()
                    .0[eighth] = cast(*words);
            }
        }
    }

    /// Gives `store` each lane in turn, with its words of `WORDS` registers from `first` on.
    #[inline(always)]
    pub(super) fn scatter<const WORDS: usize>(
        self,
        registers: &Registers<Row>,
        first: u8,
        mut store: impl FnMut(usize, [u32; WORDS]),
    ) {
        if WORDS == 1 {
            for (lane, &word) in registers[first].iter().enumerate() {
                store(lane, [word; WORDS]);
            }
            return;
        }
        for eighth in 0..LANES / EIGHT {
            let row = |index: u8| {
                let register = first.wrapping_add(index % WORDS as u8);
                cast(registers[register].as_chunks::<EIGHT>().0[eighth])
            };
            let by_lane: [[[u32; 4]; 2]; 4] =
                cast(self.transpose([row(0), row(1), row(2), row(3)]));
            for lane in 0..EIGHT {
                let words = by_lane[lane % 4][lane / 4];
                store(
                    eighth * EIGHT + lane,
                    std::array::from_fn(|index| words[index]),
                );
            }
        }
    }

    /// For each of one, two or four words, a vector of all lanes.
    #[inline(always)]
    fn by_word<const WORDS: usize>(self, lanes: &[[u32; WORDS]; EIGHT]) -> [__m256; 4] {
        let words: &[u32] = lanes.as_flattened();
        let quarters = words.as_chunks::<4>().0;
        let pair = |low: usize, high: usize| -> __m256 {
            let [low, high] = [cast(quarters[low]), cast(quarters[high])];
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { _mm256_set_m128(high, low) }
        };
        match WORDS {
            1 => [pair(0, 1); 4],
            // SAFETY: `self` proves that the processor has the instruction.
            2 => unsafe {
                let (left, right) = (pair(0, 2), pair(1, 3));
                let even = _mm256_shuffle_ps::<0x88>(left, right);
                [even, _mm256_shuffle_ps::<0xdd>(left, right), even, even]
            },
            _ => self.transpose([pair(0, 4), pair(1, 5), pair(2, 6), pair(3, 7)]),
        }
    }

    /// Transposes the low halves of four vectors as a matrix, and likewise the high ones.
    #[inline(always)]
    fn transpose(self, [a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
        // SAFETY: `self` proves that the processor has these instructions.
        unsafe {
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            [
                _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
                _mm256_shuffle_ps::<0xee>(ab_low, cd_low),
                _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
                _mm256_shuffle_ps::<0xee>(ab_high, cd_high),
            ]
        }
    }
}
