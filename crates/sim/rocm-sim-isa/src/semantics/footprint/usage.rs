//! Finds out which words of a scalar load a program wants. The compiler widens such loads, and merges them
//! across the fields between.

use super::{Assignment, Register, instructions_from};
use crate::Code;

/// How many instructions after a load are searched.
const REACH: usize = 256;

/// A bit for each of the `words` registers from `first` on that is soon computed with, after the load at `pc`.
pub(super) fn used_words(code: &Code, pc: u64, first: u8, words: u8) -> u16 {
    let bit = |register: Register| {
        let word = register.index().wrapping_sub(first.into());
        if word < words.into() { 1 << word } else { 0 }
    };
    let (mut used, mut replaced) = (0, 0);
    for (_, instruction) in instructions_from(code, pc).skip(1).take(REACH) {
        let (first, second) = Assignment::all_of(&instruction);
        for assignment in [first, second].into_iter().flatten() {
            used |= assignment
                .sources
                .into_iter()
                .map(bit)
                .fold(0, |all, bit| all | bit)
                & !replaced;
            replaced |= (0..assignment.count)
                .map(|index| bit(assignment.dst.plus(index)))
                .sum::<u16>();
        }
    }
    used
}
