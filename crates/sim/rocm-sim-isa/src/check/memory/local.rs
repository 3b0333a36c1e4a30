//! The checks of accesses to LDS and scratch memory.

use super::Request;
use crate::check::checker::Site;
use crate::check::lds::{Clash, Visitor};
use crate::check::unknown::LaneMarks;
use crate::check::{Finding, Intent, Party, Place};
use crate::semantics::Context;
use crate::semantics::footprint::{Accesses, LdsLoad};
use crate::wave::{LANES, Wave, lanes_of, mask_where};

impl Site<'_, '_> {
    #[inline(always)]
    pub(super) fn follow_scratch(
        &mut self,
        request: &Request<'_>,
        wave: &Wave,
    ) -> Option<Box<LaneMarks>> {
        let scratch = &mut self.group.waves[self.index].scratch;
        scratch.follow(
            request.accesses,
            wave.scratch_size as usize,
            request.stored.as_deref(),
        )
    }

    /// Records `load` if no check can fail, as holds for most reads of a tile. Returns whether that was so.
    #[inline(always)]
    pub(in crate::check) fn follow_quiet_load(&mut self, load: LdsLoad, wave: &Wave) -> bool {
        let (near, far) = load.offsets;
        let reach = near.max(far.unwrap_or(0)) + load.size;
        let Some(last) = self.group.lds.quiet_len().checked_sub(reach) else {
            return false;
        };
        let row = |half: usize| &wave.vgprs[half % 2][load.register];
        let is_quiet = |half| {
            row(half).iter().fold(0, |most, &address| address.max(most)) <= last
                || wave.active(half) & mask_where(|lane| row(half)[lane] > last) == 0
        };
        if wave.exec() == 0 || self.group.waves[self.index].twins.is_some() {
            return false;
        }
        if !is_quiet(0) || wave.is_wave64 && !is_quiet(1) {
            return false;
        }
        let miss = (self.group.barriers).access(self.index, wave.exec(), self.pc, false);
        self.report_barrier(miss, false);
        self.group.progress.step = self.group.progress.step.saturating_add(1);
        let first = wave.lane(load.register, wave.exec().trailing_zeros() as usize);
        self.group.waves[self.index].last_load = (first + near).into();
        if self.looks_for_lds_races() {
            for half in wave.halves().filter(|&half| wave.active(half) != 0) {
                let visitor = self.visitor(half * LANES, Intent::Read);
                let (lds, lanes) = (&mut self.group.lds, wave.active(half));
                lds.read_quietly(visitor, load.size, lanes, row(half), near);
                if let Some(far) = far {
                    lds.read_quietly(visitor, load.size, lanes, row(half), far);
                }
            }
        }
        true
    }

    #[inline(always)]
    fn looks_for_lds_races(&self) -> bool {
        self.checker.checks.races && self.group.waves.len() > 1
    }

    #[inline(always)]
    fn visitor(&self, first_lane: usize, intent: Intent) -> Visitor {
        Visitor {
            wave: self.index as u8,
            first_thread: self.party(first_lane).thread,
            pc: self.pc,
            step: self.group.progress.step,
            // With guesses left out, a read conflicts with a bound as it does with a sum.
            intent: if intent == Intent::Bound {
                Intent::Accumulate
            } else {
                intent
            },
        }
    }

    #[inline(always)]
    pub(super) fn follow_lds(
        &mut self,
        request: &Request<'_>,
        wave: &Wave,
        context: &Context<'_>,
    ) -> Option<Box<LaneMarks>> {
        let &Request {
            mut accesses,
            intent,
            ..
        } = request;
        // A compiler may widen a load, so only its first word must exist.
        let needed = accesses
            .operation
            .size
            .min(if intent.writes() { 16 } else { 4 });
        let limit = (self.group.lds.len() + 1).saturating_sub(needed);
        let outside = match accesses.is_run && accesses.last_address() < limit.into() {
            true => 0,
            false => accesses.lanes & mask_where(|lane| accesses.addresses[lane] as u32 >= limit),
        };
        let inside;
        if let Some(lane) = lanes_of(outside).next() {
            if self.checker.checks.bounds {
                let by = (self.party(accesses.first_lane + lane), intent);
                self.report(Finding::OutsideLds {
                    by,
                    place: self.place(accesses, lane),
                });
            }
            inside = Accesses {
                lanes: accesses.lanes & !outside,
                ..accesses.clone()
            };
            accesses = &inside;
        }
        if self.looks_for_lds_races() && !request.is_guess {
            let visitor = self.visitor(accesses.first_lane, intent);
            let follows = self.group.waves[self.index].follows;
            let is_silent = |lane| changes_nothing(accesses, lane, wave, &context.lds.0);
            if let Some(clash) = self.group.lds.visit(accesses, visitor, follows, is_silent) {
                self.report_clash(clash, accesses, intent);
            }
        }
        self.group
            .lds
            .unknown
            .follow(accesses, 0, request.stored.as_deref())
    }

    #[cold]
    fn report_clash(&mut self, clash: Clash, accesses: &Accesses, intent: Intent) {
        let Clash {
            earlier,
            earlier_lane,
            lane,
            offset,
        } = clash;
        let own = self.party(accesses.first_lane + lane);
        let other = Party {
            thread: earlier.first_thread + earlier_lane as u16,
            pc: earlier.pc,
            ..own
        };
        self.report(Finding::Race {
            accesses: [(other, earlier.intent), (own, intent)],
            place: self.in_lds(offset),
        });
    }

    pub(super) fn in_lds(&self, offset: u32) -> Place {
        Place::Lds {
            offset: offset.cast_signed(),
            len: self.group.lds.len(),
        }
    }
}

/// Whether `lane` is about to store what `lds` holds already.
fn changes_nothing(accesses: &Accesses, lane: usize, wave: &Wave, lds: &[u8]) -> bool {
    let (start, size) = (
        accesses.addresses[lane] as u32 as usize,
        accesses.operation.size,
    );
    accesses.operation.data.is_some_and(|data| {
        let bytes = data
            .bytes(wave, accesses.first_lane + lane, size)
            .to_le_bytes();
        lds[start..].starts_with(&bytes[..size as usize])
    })
}
