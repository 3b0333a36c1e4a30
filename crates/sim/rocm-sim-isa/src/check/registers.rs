//! Follows, for each register, whether it was ever written and which of the kernel's pointers it derives from.
//!
//! Only the low half of a pointer is followed, and only through copies and sums. Anything else that is done
//! to one makes it opaque, and so is a sum with an opaque value: `a + (b - a)` derives from neither.

use crate::semantics::footprint::{Assignment, Derivation, GROUP_LEN, Group, Register};
use crate::wave::Wave;

/// What is known of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag(u8);

impl Tag {
    pub(super) const PLAIN: Self = Self(0);
    const UNWRITTEN: Self = Self(1);
    const OPAQUE: Self = Self(2);
    const FIRST_POINTER: u8 = 3;

    /// That of the `index`th pointer.
    pub(super) fn pointer(index: usize) -> Self {
        let code = u8::try_from(index + usize::from(Self::FIRST_POINTER));
        code.map_or(Self::OPAQUE, Self)
    }

    fn pointer_index(self) -> Option<usize> {
        self.0.checked_sub(Self::FIRST_POINTER).map(usize::from)
    }

    /// Whether it has nothing to do with a pointer.
    fn is_number(self) -> bool {
        self.0 < Self::OPAQUE.0
    }
}

/// The scalar registers from here on have special uses, and all start with a value.
const GENERAL_SGPRS: usize = 102;

#[derive(Debug)]
pub(super) struct Tags {
    tags: [Tag; Register::COUNT],
    /// For a pointer, the lanes that hold it.
    lanes: [u64; Register::COUNT],
    /// The lanes that have a thread.
    threads: u64,
}

impl Default for Tags {
    fn default() -> Self {
        Self {
            tags: [Tag::PLAIN; _],
            lanes: [0; _],
            threads: 0,
        }
    }
}

impl Tags {
    pub(super) fn reset(&mut self, given_sgprs: usize, threads: u64) {
        self.forget();
        self.tags[given_sgprs.min(GENERAL_SGPRS)..GENERAL_SGPRS].fill(Tag::UNWRITTEN);
        self.tags[Register::vector(1).index()..].fill(Tag::UNWRITTEN);
        self.threads = threads;
    }

    /// Any register may have been written.
    pub(super) fn forget(&mut self) {
        self.tags.fill(Tag::PLAIN);
    }

    pub(super) fn set(&mut self, register: Register, tag: Tag, lanes: u64) {
        self.tags[register.index()] = tag;
        self.lanes[register.index()] = lanes;
    }

    pub(super) fn is_unwritten(&self, register: Register) -> bool {
        self.tags[register.index()] == Tag::UNWRITTEN
    }

    /// The index of the one pointer in the sum of `registers`, and the lanes that hold it.
    #[inline(always)]
    pub(super) fn pointer_in(&self, registers: &[Register]) -> Option<(usize, u64)> {
        let mut others = registers
            .iter()
            .filter(|register| !self.tags[register.index()].is_number());
        let only = others.next().filter(|_| others.next().is_none())?.index();
        Some((self.tags[only].pointer_index()?, self.lanes[only]))
    }

    /// Whether all sources of `assignment` are plain, as nearly all are.
    #[inline(always)]
    pub(super) fn are_plain(&self, assignment: &Assignment) -> bool {
        let [a, b, c] = assignment.sources.map(|source| self.tags[source.index()].0);
        a | b | c == Tag::PLAIN.0
    }

    /// The tag of the first register that `assignment` writes, and the lanes in which it holds.
    #[inline(always)]
    pub(super) fn result(&self, assignment: &Assignment, wave: &Wave) -> (Tag, u64) {
        if self.are_plain(assignment) {
            return (Tag::PLAIN, 0);
        }
        let Assignment {
            dst,
            sources,
            derivation,
            ..
        } = *assignment;
        let written = if dst.is_vector() {
            wave.exec()
        } else {
            u64::MAX
        };
        if sources
            .iter()
            .all(|source| self.tags[source.index()].is_number())
        {
            let is_whole_copy =
                derivation == Derivation::Copy && written & self.threads == self.threads;
            return (
                if is_whole_copy {
                    Tag::UNWRITTEN
                } else {
                    Tag::PLAIN
                },
                0,
            );
        }
        match (self.pointer_in(&sources), derivation) {
            (Some((index, lanes)), Derivation::Copy | Derivation::Sum) if dst.is_vector() => {
                (Tag::pointer(index), lanes & written)
            }
            (Some((index, lanes)), Derivation::Copy | Derivation::Sum)
                if wave.exec() & !lanes == 0 =>
            {
                (Tag::pointer(index), u64::MAX)
            }
            _ => (Tag::OPAQUE, 0),
        }
    }

    /// Makes all registers that `assignment` writes plain.
    #[inline(always)]
    pub(super) fn clear(&mut self, assignment: &Assignment, wave: &Wave) {
        if let Some([first, last]) = assignment.flag_registers(wave.is_wave64) {
            self.tags[first.index()] = Tag::PLAIN;
            self.tags[last.index()] = Tag::PLAIN;
        }
        match assignment.count {
            1 => self.tags[assignment.dst.index()] = Tag::PLAIN,
            _ => self.tags[assignment.results()].fill(Tag::PLAIN),
        }
    }

    /// Follows a whole stretch, if all that it reads is plain. Returns whether that was so.
    #[inline(always)]
    pub(super) fn follow_plain(&mut self, groups: &[Group]) -> bool {
        const COUNT: usize = Register::COUNT / GROUP_LEN;
        let (all, _) = self.tags.as_chunks_mut::<GROUP_LEN>();
        let mut read = [Tag::PLAIN.0; GROUP_LEN];
        for group in groups {
            let tags = &all[group.index % COUNT];
            read = std::array::from_fn(|at| read[at] | tags[at].0 & group.inputs[at]);
        }
        if read != [Tag::PLAIN.0; GROUP_LEN] {
            return false;
        }
        for group in groups {
            let tags = &mut all[group.index % COUNT];
            *tags = std::array::from_fn(|at| Tag(tags[at].0 & !group.outputs[at]));
        }
        true
    }
}
