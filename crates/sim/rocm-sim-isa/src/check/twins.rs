//! Finds what a value that was never written goes on to change.
//!
//! A wave that reads such a value gets two *twins*: copies of its registers, in each of which the value is
//! another. They run every instruction with the wave, and where a twin differs from it, the value matters.
//! So no instruction needs a rule of its own, and a value that is masked, overwritten or not selected leaves
//! no trace. The twins are dropped once they equal the wave again.

use super::Place;
use super::detour::Detour;
use super::unknown::{DERIVED, LaneMarks, Marks, UNWRITTEN};
use crate::decode::fields::File;
use crate::kernel::Launch;
use crate::semantics::footprint::{Accesses, Comparison, Data, Register};
use crate::wave::{Wave, lanes_of};

/// What each twin flips in a byte that was never written. Those hold zero, so the first twin gets a huge
/// integer or float of any width, and the second -1 or a NaN.
const UNWRITTEN_FLIPS: [u8; 2] = [0x7b, 0xff];
/// What each has in a byte that derives from one: part of a huge number, and of one far below zero. So a
/// maximum or a minimum keeps it, and [`mark`] cannot take it for a copy.
const DERIVED_BYTES: [u8; 2] = [0x7b, 0xfe];
/// Instructions between two looks at whether the twins are still needed.
const PATIENCE: u32 = 64;
const MAX_SOURCES: usize = 16;

/// A read of something that was never written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Source {
    pub(super) pc: u32,
    /// That of the first of `lanes`.
    pub(super) place: Place,
    pub(super) lanes: u64,
}

#[derive(Debug)]
pub(super) struct Twins {
    pub(super) waves: [Box<Wave>; 2],
    pub(super) detour: Option<Detour>,
    /// The latest last.
    sources: Vec<Source>,
    age: u32,
}

impl Twins {
    /// Twins that equal `wave`, in the storage of `spare` ones.
    pub(super) fn of(wave: &Wave, launch: &Launch<'_>, spare: Option<Self>) -> Self {
        let mut waves = spare.map_or_else(
            || [(); 2].map(|()| Box::new(Wave::new())),
            |spare| spare.waves,
        );
        let (vgprs, agprs) = (..launch.vgpr_count, ..launch.agpr_count);
        for twin in &mut waves {
            (twin.is_wave64, twin.mode, twin.sgprs.0) = (wave.is_wave64, wave.mode, wave.sgprs.0);
            for half in wave.halves() {
                twin.vgprs[half].0[vgprs].copy_from_slice(&wave.vgprs[half].0[vgprs]);
                twin.agprs[half].0[agprs].copy_from_slice(&wave.agprs[half].0[agprs]);
            }
        }
        Self {
            waves,
            detour: None,
            sources: Vec::new(),
            age: 0,
        }
    }

    /// Counts an instruction, and now and then finds that the twins equal the wave again.
    pub(super) fn have_converged(&mut self, wave: &Wave, launch: &Launch<'_>) -> bool {
        self.age = self.age.wrapping_add(1);
        let equals = |twin: &Wave| {
            let rows = |half: usize| {
                let vgprs = wave.vgprs[half].0.iter().zip(&twin.vgprs[half].0);
                let agprs = wave.agprs[half].0.iter().zip(&twin.agprs[half].0);
                vgprs
                    .take(launch.vgpr_count)
                    .chain(agprs.take(launch.agpr_count))
            };
            twin.sgprs.0 == wave.sgprs.0 && wave.halves().flat_map(rows).all(|(a, b)| a.0 == b.0)
        };
        self.age.is_multiple_of(PATIENCE) && self.waves.iter().all(|twin| equals(twin))
    }

    pub(super) fn add_source(&mut self, source: Source) {
        self.sources
            .retain(|old| old.pc != source.pc || old.lanes & !source.lanes != 0);
        if self.sources.len() == MAX_SOURCES {
            self.sources.remove(0);
        }
        self.sources.push(source);
    }

    /// The latest source of `lane`, or else of any.
    pub(super) fn source(&self, lane: usize) -> (u32, Place) {
        let own = self
            .sources
            .iter()
            .rfind(|source| source.lanes >> lane & 1 != 0);
        let found = own.or(self.sources.last());
        found.map_or((0, Place::Register), |source| (source.pc, source.place))
    }

    /// Gives the twins what `wave` has just loaded into `result`.
    pub(super) fn copy_result(&mut self, wave: &Wave, result: Data) {
        for twin in &mut self.waves {
            for number in (0..result.words).map(|index| result.first.wrapping_add(index)) {
                let Some(file) = result.bank.file() else {
                    twin.sgprs[number] = wave.sgprs[number];
                    continue;
                };
                for half in wave.halves() {
                    let from = if file == File::Vector {
                        &wave.vgprs
                    } else {
                        &wave.agprs
                    };
                    let row = &mut twin.file_mut(file)[half][number];
                    row.merge_bits(&from[half][number], wave.active(half), result.changed);
                }
            }
        }
    }

    /// Changes the marked bytes that a lane has loaded into `result`.
    pub(super) fn disturb(&mut self, result: Data, lane: usize, marks: Marks) {
        for (number, twin) in self.waves.iter_mut().enumerate() {
            for (marks, index) in marks
                .to_le_bytes()
                .as_chunks::<4>()
                .0
                .iter()
                .zip(0..result.words)
            {
                let word = result.word_mut(twin, lane, index);
                let mut bytes = word.to_le_bytes();
                for (byte, &mark) in bytes
                    .iter_mut()
                    .skip(usize::from(result.shift / 8))
                    .zip(marks)
                {
                    match mark {
                        UNWRITTEN => *byte ^= UNWRITTEN_FLIPS[number],
                        DERIVED => *byte = DERIVED_BYTES[number],
                        _ => {}
                    }
                }
                *word = u32::from_le_bytes(bytes);
            }
        }
    }

    /// Changes all of a register that was never written.
    pub(super) fn disturb_register(&mut self, wave: &Wave, register: Register) {
        for (twin, flips) in self.waves.iter_mut().zip(UNWRITTEN_FLIPS) {
            for lane in 0..wave.lane_count() {
                register.write(
                    twin,
                    lane,
                    register.read(wave, lane) ^ u32::from_le_bytes([flips; 4]),
                );
            }
        }
    }

    /// The marks of what each lane is about to store, unless all is known.
    pub(super) fn stored(&self, wave: &Wave, accesses: &Accesses) -> Option<Box<LaneMarks>> {
        let (data, size) = (accesses.operation.data?, accesses.operation.size);
        let mut marks: Option<Box<LaneMarks>> = None;
        for lane in lanes_of(accesses.lanes) {
            let bytes = |wave| data.bytes(wave, accesses.first_lane + lane, size);
            let [first, second] = self.waves.each_ref().map(|twin| bytes(twin) ^ bytes(wave));
            if first | second != 0 {
                let [first, second] = [first, second].map(u128::to_le_bytes);
                let bytes = std::array::from_fn(|byte| mark(first[byte], second[byte]));
                marks.get_or_insert_default()[lane] = Marks::from_le_bytes(bytes);
            }
        }
        marks
    }

    /// Runs `compare` on each twin, with other values for the operands' unwritten bytes.
    ///
    /// The usual two would seldom change `x == 1` or `x < 0.0`. For a test of equality the first twin gets the
    /// other operand's bytes, and for any other the second gets a number far below zero.
    pub(super) fn compare(
        &mut self,
        wave: &Wave,
        test: &Comparison,
        mut compare: impl FnMut(&mut Wave),
    ) {
        let chosen = usize::from(!test.is_equality);
        let mut replaced = Vec::new();
        for (side, word) in [0, 1]
            .into_iter()
            .flat_map(|side| (0..test.words).map(move |word| (side, word)))
        {
            let Some(register) = test.register(side, word) else {
                continue;
            };
            let lanes = if register.is_vector() {
                wave.lane_count()
            } else {
                1
            };
            for lane in 0..lanes {
                let usual = self.waves.each_ref().map(|twin| register.read(twin, lane));
                let [first, second] =
                    usual.map(|value| (value ^ register.read(wave, lane)).to_le_bytes());
                let is_unwritten = |byte: usize| [first[byte], second[byte]] == UNWRITTEN_FLIPS;
                let free = u32::from_le_bytes(std::array::from_fn(|byte| {
                    0xff * u8::from(is_unwritten(byte))
                }));
                if free != 0 {
                    let wanted = if test.is_equality {
                        test.value(1 - side, word, wave, lane)
                    } else {
                        0xfefe_fefe
                    };
                    register.write(
                        &mut self.waves[chosen],
                        lane,
                        usual[chosen] & !free | wanted & free,
                    );
                    replaced.push((register, lane, usual[chosen]));
                }
            }
        }
        self.waves.iter_mut().for_each(|twin| compare(twin));
        // The comparison may have put its result in an operand's register.
        for (register, lane, usual) in replaced {
            if !test.overwrites(register, wave) {
                register.write(&mut self.waves[chosen], lane, usual);
            }
        }
    }
}

/// The mark of a byte in which the twins differ from the wave by these bits.
fn mark(first: u8, second: u8) -> u8 {
    let is_copied = first == second & UNWRITTEN_FLIPS[0];
    let is_at_an_end = second.leading_ones() == second.count_ones()
        || second > 1 && second.trailing_ones() == second.count_ones();
    match second {
        0xff if is_copied => UNWRITTEN,
        // A bit field has been set, and its neighbours kept. A lone lowest bit is rather a `bool`.
        _ if is_copied && (is_at_an_end || second.count_ones() >= 4) => 0,
        _ if first | second == 0 => 0,
        _ => DERIVED,
    }
}
