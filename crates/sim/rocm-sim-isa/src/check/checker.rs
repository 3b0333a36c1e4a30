//! Runs a block with the checks around each instruction that needs any.

use std::collections::BTreeMap;

use super::barriers::{Miss, Position};
use super::global::Ticket;
use super::registers::Tag;
use super::state::{GridState, GroupState, TicketKey};
use super::storing::Storing;
use super::twins::{Source, Twins};
use super::{Checks, Finding, Party, Place, Usage};
use crate::block::Block;
use crate::kernel::Launch;
use crate::memory::Memory;
use crate::semantics::footprint::{Accesses, Assignment, Derivation, Footprint, Register, Role};
use crate::semantics::{Context, Flow, Outcome, Step, modes, simd};
use crate::wave::Wave;
use crate::{Code, FaultKind};

/// The most bytes of a kernel's arguments, with those that HIP adds.
const MAX_ARGUMENTS: u64 = 8192;

/// What one thread of a dispatch needs to check its workgroups.
pub(crate) struct Checker<'a> {
    pub(super) code: &'a Code,
    pub(super) launch: &'a Launch<'a>,
    pub(super) grid: &'a GridState<'a>,
    pub(super) checks: Checks,
    pub(super) storing: &'a Storing,
    /// How far the kernel's arguments may reach.
    pub(super) argument_bytes: u64,
    /// The kernel's arguments that point into memory with a shadow, and the address of that shadow.
    pub(super) pointers: Vec<(u64, usize)>,
    /// The tag of each eight bytes of the arguments that have been loaded.
    pub(super) argument_tags: Vec<Option<Tag>>,
    /// Room for the accesses of an instruction.
    pub(super) accesses: Vec<Accesses>,
    spare_twins: Vec<Twins>,
    /// A copy of the grid's, which takes no lock.
    tickets: BTreeMap<TicketKey, Ticket>,
    /// The instruction and the kind of each finding so far.
    reported: Vec<(u32, std::mem::Discriminant<Finding>)>,
}

/// A wave at an instruction, with all that is known of it.
pub(super) struct Site<'s, 'a> {
    pub(super) checker: &'s mut Checker<'a>,
    pub(super) group: &'s mut GroupState,
    /// The wave's index in its workgroup.
    pub(super) index: usize,
    pub(super) lane_count: usize,
    /// The instruction's offset in the code object.
    pub(super) pc: u32,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        code: &'a Code,
        launch: &'a Launch<'a>,
        grid: &'a GridState<'a>,
        memory: &mut Memory<'_>,
    ) -> Self {
        let arguments = launch.dispatch.kernarg_address;
        let room =
            (memory.region(arguments)).map_or(0, |region| region.start + region.len - arguments);
        Self {
            argument_bytes: room.min(MAX_ARGUMENTS),
            code,
            launch,
            grid,
            checks: grid.work.checks,
            storing: grid.storers.add(),
            pointers: Vec::new(),
            argument_tags: Vec::new(),
            accesses: Vec::new(),
            spare_twins: Vec::new(),
            tickets: BTreeMap::new(),
            reported: Vec::new(),
        }
    }

    pub(super) fn ticket(&mut self, key: TicketKey) -> Ticket {
        *(self.tickets.entry(key)).or_insert_with(|| self.grid.ticket(key))
    }

    /// As [`Block::run`], for the `index`th wave of `group`.
    pub(crate) fn run(
        &mut self,
        block: &Block,
        wave: &mut Wave,
        context: &mut Context<'_>,
        group: &mut GroupState,
        index: usize,
    ) -> Result<Flow, (FaultKind, u64)> {
        let code = self.code;
        let mut site = Site {
            checker: self,
            group,
            index,
            lane_count: wave.lane_count(),
            pc: 0,
        };
        // In these modes an instruction has other registers than it names.
        let is_indexed = modes::apply_to(wave) && code.arch().is_cdna();
        wave.pc = block.end;
        let mut flow = Flow::Next;
        for (stretch, steps) in block.stretches(code, wave.is_wave64) {
            let state = &mut site.group.waves[index];
            if let (Some(groups), None) = (&stretch.groups, &state.twins)
                && state.tags.follow_plain(groups)
            {
                for (step, address) in steps {
                    flow = step(wave, context).map_err(|kind| (*kind, *address))?;
                }
                continue;
            }
            for ((step, address), footprint) in steps.iter().zip(&stretch.footprints) {
                site.pc = (address - code.start()) as u32;
                flow = site
                    .run(step, footprint, wave, context)
                    .map_err(|kind| (*kind, *address))?;
            }
        }
        if is_indexed {
            site.group.waves[index].tags.forget();
        }
        if flow == Flow::End {
            site.drop_twins();
            let miss = site.group.barriers.end(index);
            site.report_barrier(miss, false);
        }
        Ok(flow)
    }
}

impl Site<'_, '_> {
    #[inline(always)]
    fn run(
        &mut self,
        step: &Step,
        footprint: &Footprint,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Outcome {
        if self.group.waves[self.index].twins.is_some() && !footprint.role.only_computes() {
            self.end_detour(wave);
        }
        match &footprint.role {
            Role::Pure | Role::Compares(_) | Role::ReadsHardware(..) | Role::Message => {}
            Role::Memory(instruction) => {
                let is_followed = instruction.lds_load().is_some_and(|load| {
                    simd::outlined(
                        #[inline(always)]
                        || self.follow_quiet_load(load, wave),
                    )
                });
                if !is_followed {
                    return simd::outlined(
                        #[inline(always)]
                        || self.access_memory(instruction, step, footprint, wave, context),
                    );
                }
            }
            Role::Indexes => self.group.waves[self.index].tags.forget(),
            Role::Barrier => {
                let miss = self.group.barriers.arrive(self.index, wave.exec(), self.pc);
                self.report_barrier(miss, true);
            }
            Role::GridBarrier => {
                let progress = &mut self.group.progress;
                (self.checker.grid.published).publish(progress.workgroup, progress.step);
                (progress.has_read_flag, progress.has_met_others) = (true, true);
            }
        }
        self.follow_registers(footprint, wave);
        if self.group.waves[self.index].twins.is_some() {
            return self.run_with_twins(step, &footprint.role, wave, context);
        }
        step(wave, context)
    }

    #[inline(always)]
    pub(super) fn follow_registers(&mut self, footprint: &Footprint, wave: &Wave) {
        let (Some(first), second) = &footprint.assignments else {
            return;
        };
        let tags = &mut self.group.waves[self.index].tags;
        if tags.are_plain(first) && second.as_ref().is_none_or(|second| tags.are_plain(second)) {
            tags.clear(first, wave);
            if let Some(second) = second {
                tags.clear(second, wave);
            }
        } else {
            self.follow_tags([Some(first), second.as_ref()], wave);
        }
    }

    #[inline(never)]
    fn follow_tags(&mut self, assignments: [Option<&Assignment>; 2], wave: &Wave) {
        let mut results = [(Tag::PLAIN, 0); 2];
        for (assignment, result) in assignments.into_iter().flatten().zip(&mut results) {
            if matches!(assignment.derivation, Derivation::Float | Derivation::Sum) {
                self.use_registers(&assignment.sources, wave);
            }
            *result = self.group.waves[self.index].tags.result(assignment, wave);
        }
        let tags = &mut self.group.waves[self.index].tags;
        for (assignment, (tag, lanes)) in assignments.into_iter().flatten().zip(results) {
            tags.clear(assignment, wave);
            if assignment.count != 0 {
                tags.set(assignment.dst, tag, lanes);
            }
        }
    }

    /// Has the twins differ in those of `registers` that were never written.
    ///
    /// This is for operands that a compiler never leaves undefined by choice, as it does the high half of an operand.
    pub(super) fn use_registers(&mut self, registers: &[Register], wave: &Wave) {
        let twins = self.group.waves[self.index].twins.as_ref();
        if twins.is_some_and(|twins| twins.detour.is_some()) {
            return;
        }
        for &register in registers {
            if self.checker.checks.unwritten
                && self.group.waves[self.index].tags.is_unwritten(register)
            {
                self.group.waves[self.index]
                    .tags
                    .set(register, Tag::PLAIN, 0);
                let source = Source {
                    pc: self.pc,
                    place: Place::Register,
                    lanes: u64::MAX,
                };
                let twins = self.twins(wave);
                twins.disturb_register(wave, register);
                twins.add_source(source);
            }
        }
    }

    /// The wave's twins, which are made now if it has none.
    pub(super) fn twins(&mut self, wave: &Wave) -> &mut Twins {
        let Checker {
            launch,
            spare_twins,
            ..
        } = self.checker;
        let twins = &mut self.group.waves[self.index].twins;
        twins.get_or_insert_with(|| Twins::of(wave, launch, spare_twins.pop()))
    }

    pub(super) fn drop_twins(&mut self) {
        let twins = self.group.waves[self.index].twins.take();
        self.checker.spare_twins.extend(twins);
    }

    /// The thread in `lane`, at the instruction.
    pub(super) fn party(&self, lane: usize) -> Party {
        self.party_at(Position {
            wave: self.index,
            lane,
            pc: self.pc,
        })
    }

    fn party_at(&self, Position { wave, lane, pc }: Position) -> Party {
        Party {
            work: self.checker.grid.work.number,
            workgroup: self.group.progress.workgroup,
            thread: (wave * self.lane_count + lane) as u16,
            pc,
        }
    }

    #[cold]
    pub(super) fn report(&mut self, finding: Finding) {
        let key = (self.pc, std::mem::discriminant(&finding));
        if !self.checker.reported.contains(&key) {
            self.checker.reported.push(key);
            self.checker.grid.work.observer.found(&finding);
        }
    }

    #[cold]
    pub(super) fn report_unwritten(&mut self, lane: usize, usage: Usage) {
        if let Some(twins) = &self.group.waves[self.index].twins {
            let (by, source) = (self.party(lane), twins.source(lane));
            self.report(Finding::Unwritten { by, usage, source });
        }
    }

    #[inline(always)]
    pub(super) fn report_barrier(&mut self, miss: Option<Miss>, is_at_barrier: bool) {
        if let Some((waiting, absent)) = miss.filter(|_| self.checker.checks.barriers) {
            self.report(Finding::Barrier {
                waiting: self.party_at(waiting),
                absent: self.party_at(absent),
                is_at_barrier,
            });
        }
    }
}
