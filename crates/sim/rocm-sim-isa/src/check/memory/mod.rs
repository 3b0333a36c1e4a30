//! The checks around one memory instruction.
//!
//! A store is recorded before it is made, and a load of device memory after. So whoever reads a value finds its store on record.

mod global;
mod lanes;
mod local;
mod output;

use super::checker::Site;
use super::registers::Tag;
use super::twins::Source;
use super::unknown::LaneMarks;
use super::{Intent, Place, Usage};
use crate::decode::fields::File;
use crate::semantics::footprint::{
    Accesses, Action, Bank, Data, Footprint, MemoryInstruction, Register, Space,
};
use crate::semantics::{Context, Outcome, Step};
use crate::wave::{LANES, Wave, lanes_of};

/// One half's accesses, and what the checks need to know of them.
struct Request<'r> {
    accesses: &'r Accesses,
    intent: Intent,
    /// Whether it is a load that may be a first guess for an atomic operation on LDS.
    is_guess: bool,
    /// The index of the pointer that the addresses derive from, and the lanes in which they do.
    pointer: Option<(usize, u64)>,
    /// The marks of what is stored, unless all is known.
    stored: Option<Box<LaneMarks>>,
}

impl Site<'_, '_> {
    #[inline(always)]
    pub(super) fn access_memory(
        &mut self,
        instruction: &MemoryInstruction,
        step: &Step,
        footprint: &Footprint,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Outcome {
        let arguments = self.checker.launch.dispatch.kernarg_address;
        let argument = instruction
            .scalar_load(wave)
            .map(|address| address.wrapping_sub(arguments));
        let argument = argument.filter(|&offset| offset < self.checker.argument_bytes);
        let mut all = std::mem::take(&mut self.checker.accesses);
        all.clear();
        if argument.is_none() {
            instruction.locate(wave, &mut all);
        }
        if self.group.waves[self.index].twins.is_some() {
            self.compare_addresses(instruction, &all, argument.is_some(), wave);
        }
        if let Some(first) = all
            .first()
            .filter(|first| first.space != Space::Scratch && instruction.is_for_lanes())
        {
            let is_output = first.space == Space::Global && !instruction.loads();
            let miss = self
                .group
                .barriers
                .access(self.index, wave.exec(), self.pc, is_output);
            self.report_barrier(miss, false);
        }
        self.group.progress.step = self.group.progress.step.saturating_add(1);
        let pointer = self.group.waves[self.index]
            .tags
            .pointer_in(&instruction.address_registers());

        let mut unknown = Vec::new();
        let is_load = |accesses: &&Accesses| accesses.operation.action == Action::Load;
        self.checker.storing.set(!instruction.loads());
        for (index, accesses) in all
            .iter()
            .enumerate()
            .filter(|(_, accesses)| !is_load(accesses))
        {
            let is_shared = accesses.space != Space::Scratch && self.checker.checks.races;
            if is_shared && intent(instruction, accesses) == Intent::Write {
                self.compare_lanes(accesses, &all[..index], wave);
            }
            let marks = self.follow(instruction, accesses, pointer, wave, context);
            unknown.extend(marks.map(|marks| (accesses, marks)));
        }
        let outcome = step(wave, context);
        self.checker.storing.set(false);
        let flow = outcome?;
        for accesses in &all {
            if is_load(&accesses) {
                let marks = self.follow(instruction, accesses, pointer, wave, context);
                unknown.extend(marks.map(|marks| (accesses, marks)));
            }
            self.synchronise(intent(instruction, accesses), accesses, context);
        }

        if let Some(first) = all.first().filter(|first| first.space != Space::Scratch) {
            self.group.waves[self.index].last_load = if is_load(&first) {
                first.first_address()
            } else {
                u64::MAX
            };
        }
        self.follow_registers(footprint, wave);
        if let Some(result) = instruction.result {
            if let Some(twins) = &mut self.group.waves[self.index].twins {
                twins.copy_result(wave, result);
            }
            if let Some(offset) = argument {
                self.tag_arguments(offset, result, wave, context);
            }
        }
        for (accesses, marks) in unknown {
            self.load_unknown(accesses, &marks, wave);
        }
        self.checker.accesses = all;
        Ok(flow)
    }

    /// Checks and records `accesses`, and returns the marks of what they read, unless all is known.
    #[inline(always)]
    fn follow(
        &mut self,
        instruction: &MemoryInstruction,
        accesses: &Accesses,
        pointer: Option<(usize, u64)>,
        wave: &Wave,
        context: &mut Context<'_>,
    ) -> Option<Box<LaneMarks>> {
        let intent = intent(instruction, accesses);
        if let (Space::Global, Some(data)) = (accesses.space, accesses.operation.data) {
            self.use_data(data, wave);
        }
        let twins = self.group.waves[self.index].twins.as_ref();
        let stored = twins.and_then(|twins| twins.stored(wave, accesses));
        let request = Request {
            accesses,
            intent,
            is_guess: instruction.guesses,
            pointer,
            stored,
        };
        let marks = match accesses.space {
            Space::Global => self.follow_global(&request, wave, context),
            Space::Lds => self.follow_lds(&request, wave, context),
            Space::Scratch => self.follow_scratch(&request, wave),
        };
        marks.filter(|_| self.checker.checks.unwritten)
    }

    /// Orders the wave after others, if it has just read a flag.
    #[inline(always)]
    fn synchronise(&mut self, intent: Intent, accesses: &Accesses, context: &mut Context<'_>) {
        let progress = &mut self.group.progress;
        let follows = match intent {
            // These may have read what an ordinary store wrote, at any step.
            Intent::ReadFlag | Intent::Exchange => progress.step,
            _ if intent.updates() => progress.last_atomic,
            _ => return,
        };
        progress.has_met_others = true;
        if intent.updates() {
            progress.last_atomic = progress.step;
        }
        if intent == Intent::ReadFlag || accesses.operation.result.is_some() {
            self.group.waves[self.index].follows =
                follows.max(self.group.waves[self.index].follows);
            if accesses.space == Space::Global {
                self.read_global_flag(intent, accesses, context);
            }
        }
    }

    /// A store of nothing but registers that were never written is no padding.
    #[inline(always)]
    fn use_data(&mut self, data: Data, wave: &Wave) {
        let registers = (0..data.words).map(|index| Register::vector(data.first).plus(index));
        let tags = &self.group.waves[self.index].tags;
        if data.bank == Bank::Lanes(File::Vector)
            && registers
                .clone()
                .all(|register| tags.is_unwritten(register))
        {
            self.use_registers(&Vec::from_iter(registers), wave);
        }
    }

    #[cold]
    fn compare_addresses(
        &mut self,
        instruction: &MemoryInstruction,
        own: &[Accesses],
        is_argument: bool,
        wave: &Wave,
    ) {
        let mut theirs = Vec::new();
        let lane = self.twins(wave).waves.iter().find_map(|twin| {
            if is_argument {
                let differs = instruction.scalar_load(twin) != instruction.scalar_load(wave);
                return differs.then(|| wave.exec().trailing_zeros() as usize % (2 * LANES));
            }
            theirs.clear();
            instruction.locate(twin, &mut theirs);
            own.iter().zip(&theirs).find_map(|(own, their)| {
                let bits = if own.space == Space::Global {
                    u64::MAX
                } else {
                    u32::MAX.into()
                };
                let differs =
                    |&lane: &usize| (own.addresses[lane] ^ their.addresses[lane]) & bits != 0;
                lanes_of(own.lanes)
                    .find(differs)
                    .map(|lane| own.first_lane + lane)
            })
        });
        if let Some(lane) = lane {
            self.report_unwritten(lane, Usage::Address);
            self.drop_twins();
        }
    }

    #[cold]
    fn load_unknown(&mut self, accesses: &Accesses, marks: &LaneMarks, wave: &Wave) {
        let Some(result) = accesses.operation.result else {
            return;
        };
        let lanes = crate::wave::mask_where(|lane| marks[lane] != 0);
        let source = Source {
            pc: self.pc,
            place: self.place(accesses, lanes.trailing_zeros() as usize),
            lanes: match result.bank {
                Bank::Scalar => u64::MAX,
                Bank::Lanes(_) => u64::from(lanes) << accesses.first_lane,
            },
        };
        let twins = self.twins(wave);
        twins.add_source(source);
        lanes_of(lanes)
            .for_each(|lane| twins.disturb(result, accesses.first_lane + lane, marks[lane]));
    }

    /// Tags the pointers among the arguments that were just loaded from `offset` on.
    #[inline(always)]
    fn tag_arguments(&mut self, offset: u64, result: Data, wave: &Wave, context: &mut Context<'_>) {
        let checker = &mut *self.checker;
        for word in ((offset / 4 % 2) as u8..result.words.saturating_sub(1)).step_by(2) {
            let (register, slot) = (
                result.first + word,
                (offset / 4 + u64::from(word)) as usize / 2,
            );
            if checker.argument_tags.len() <= slot {
                checker.argument_tags.resize(slot + 1, None);
            }
            let tag = *checker.argument_tags[slot].get_or_insert_with(|| {
                let value = wave.sgprs.pair(register);
                let shadow = context
                    .memory
                    .region(value)
                    .and_then(|region| region.shadow.as_deref());
                shadow
                    .filter(|_| checker.checks.bounds)
                    .map_or(Tag::PLAIN, |shadow| {
                        checker
                            .pointers
                            .push((value, std::ptr::from_ref(shadow).addr()));
                        Tag::pointer(checker.pointers.len() - 1)
                    })
            });
            self.group.waves[self.index]
                .tags
                .set(Register::scalar(register), tag, u64::MAX);
        }
    }

    /// Where `lane` accesses memory.
    fn place(&self, accesses: &Accesses, lane: usize) -> Place {
        let address = accesses.addresses[lane % LANES];
        match accesses.space {
            Space::Global => Place::Global(address),
            Space::Lds => self.in_lds(address as u32),
            Space::Scratch => Place::Scratch(address as u32),
        }
    }
}

#[inline(always)]
fn intent(instruction: &MemoryInstruction, accesses: &Accesses) -> Intent {
    let is_flag = match accesses.space {
        Space::Global => instruction.is_coherent || instruction.polls,
        // `volatile` is also how old code shares a whole array within a wave, so only a single word is a flag.
        Space::Lds => {
            instruction.polls
                || instruction.is_coherent && instruction.loads() && accesses.is_uniform()
        }
        Space::Scratch => false,
    };
    Intent::new(accesses.operation.action, is_flag)
}
