//! The checks of accesses to device memory.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::Request;
use crate::Region;
use crate::check::checker::Site;
use crate::check::global::{
    Author, Bytes, Pass, Record, Viewpoint, Visit, is_scattered, span, visits,
};
use crate::check::unknown::{self, LaneMarks, UNWRITTEN};
use crate::check::{Finding, Intent, Place, Shadow};
use crate::memory::{self, Memory};
use crate::semantics::Context;
use crate::semantics::footprint::{Accesses, Action, Update};
use crate::wave::{LANES, Wave, lanes_of, mask_where};

impl<'a> Site<'_, 'a> {
    #[inline(always)]
    pub(super) fn follow_global(
        &mut self,
        request: &Request<'_>,
        wave: &Wave,
        context: &mut Context<'_>,
    ) -> Option<Box<LaneMarks>> {
        let &Request {
            accesses, intent, ..
        } = request;
        if let Some(marks) = &request.stored {
            self.judge_output(accesses, marks);
        }
        let mut viewpoint = self.viewpoint();
        let pass = is_scattered(accesses).then(|| self.pass(request));
        if let Some(Pass::Write { ticket, .. }) = pass {
            viewpoint.ticket = Some(ticket);
        }
        let signals = intent.signals();
        if signals {
            self.group.progress.has_met_others = true;
            viewpoint
                .published
                .publish(viewpoint.progress.workgroup, viewpoint.progress.step);
        }
        let mut unknown: Option<Box<LaneMarks>> = None;
        by_region(
            accesses,
            &mut context.memory,
            #[inline(always)]
            |region, lanes| {
                let shadow = region.shadow.as_deref();
                if signals && shadow.is_none_or(Shadow::is_shared) {
                    viewpoint.work.observer.signals_host();
                }
                let Some(shadow) = shadow else { return };
                self.check_pointer(request, shadow, lanes);
                let lanes = match pass {
                    Some(pass) => shadow.sift(accesses, lanes, pass),
                    None => lanes,
                };
                visits(
                    shadow,
                    accesses,
                    lanes,
                    #[inline(always)]
                    |visit| {
                        let unwritten =
                            self.visit(request, region, shadow, visit, &viewpoint, wave);
                        if unwritten != 0 {
                            mark_unwritten(unknown.get_or_insert_default(), visit, unwritten);
                        }
                    },
                );
            },
        );
        match accesses.operation.action {
            Action::Atomic(update) if update != Update::Swap => {
                self.judge_update(accesses, unknown?.as_ref());
                None
            }
            _ => unknown,
        }
    }

    #[inline(always)]
    fn pass(&mut self, request: &Request<'_>) -> Pass {
        let is_plain =
            request.stored.is_none() && request.accesses.operation.size.is_multiple_of(4);
        let first = self.party(request.accesses.first_lane);
        match (request.intent, Author::new(first.workgroup, first.thread)) {
            (Intent::Read, _) => Pass::Read(first.work),
            (Intent::Write, Some(first)) if is_plain => Pass::Write {
                ticket: (self.checker).ticket((self.pc, self.group.progress.has_met_others)),
                first,
            },
            _ => Pass::None,
        }
    }

    /// Returns the bytes that it reads and that were never written.
    #[inline(always)]
    fn visit(
        &mut self,
        request: &Request<'_>,
        region: &Region,
        shadow: &Shadow,
        visit: Visit,
        viewpoint: &Viewpoint<'_>,
        wave: &Wave,
    ) -> Bytes {
        let &Request {
            accesses, intent, ..
        } = request;
        let (page, line) = shadow.page(visit.line);
        if intent == Intent::Read && visit.words() & !page.settled(line, viewpoint.work.number) == 0
        {
            return 0;
        }
        // A widened load may end outside its allocation.
        let room = (region.start + region.len).saturating_sub(shadow.address(visit.line));
        let new = Record {
            bytes: visit.bytes() & span(0, room),
            thread: self.party(accesses.first_lane + visit.first_lane).thread,
            first: visit.first as i8,
            stride: visit.stride as i8,
            size: visit.size as u8,
            ..viewpoint.record(self.pc, intent)
        };
        let mut locked = page.lock_for(line, &new);
        if visit.lanes > 1 {
            locked.prefetch_ahead();
        }
        let written = locked.written() | !shadow.followed();
        let unwritten = new.bytes & !written;
        locked.set_written(written);
        if intent.writes() {
            let copied = request
                .stored
                .as_ref()
                .map_or(0, |marks| unwritten_in(marks, visit));
            locked.set_written((written | new.bytes) & !copied);
        }
        if intent.updates() && accesses.operation.result.is_some() {
            // Its own record is about to replace that of the operation before it.
            let signals = locked
                .stores(new.bytes)
                .filter(|past| past.intent.signals() && past.work != new.work);
            signals.for_each(|past| viewpoint.synchronise_with(&past));
        }
        let checks = self.checker.checks;
        let is_recorded = intent != Intent::ReadFlag
            && !accesses.operation.may_be_unused
            && (checks.races || checks.streams);
        let rival = if is_recorded {
            locked.visit(new, viewpoint)
        } else {
            None
        };
        drop(locked);
        if let Some(rival) = rival {
            self.judge_global(
                rival,
                new,
                accesses,
                visit,
                (region, shadow.address(visit.line)),
                wave,
            );
        }
        if accesses.operation.action == Action::Store {
            0
        } else {
            unwritten
        }
    }

    /// Orders the workgroup after whoever stored what `accesses` have just read.
    #[cold]
    pub(super) fn read_global_flag(
        &mut self,
        intent: Intent,
        accesses: &Accesses,
        context: &mut Context<'_>,
    ) {
        self.group.progress.has_read_flag = true;
        let viewpoint = self.viewpoint();
        by_region(accesses, &mut context.memory, |region, lanes| {
            let shadow = region.shadow.as_deref();
            if shadow.is_none_or(Shadow::is_shared) {
                viewpoint.work.has_synchronised.store(true, Relaxed);
            }
            // What a sum or a bound reads was published by its author, or else races with it.
            if let (Some(shadow), Intent::ReadFlag | Intent::Exchange) = (shadow, intent) {
                visits(shadow, accesses, lanes, |visit| {
                    let (page, line) = shadow.page(visit.line);
                    let locked = page.lock(line);
                    let mut stores = locked.stores(visit.bytes()).peekable();
                    // Its store has been forgotten, and may have been any work's.
                    if stores.peek().is_none() {
                        viewpoint.work.has_synchronised.store(true, Relaxed);
                    }
                    stores.for_each(|past| viewpoint.synchronise_with(&past));
                });
            }
        });
    }

    #[inline(always)]
    fn viewpoint(&self) -> Viewpoint<'a> {
        let (progress, grid) = (self.group.progress, self.checker.grid);
        Viewpoint {
            work: grid.work,
            published: &grid.published,
            progress,
            threads: self.party(0).thread..self.party(self.lane_count).thread,
            follows: progress.barrier.max(self.group.waves[self.index].follows),
            ticket: None,
        }
    }

    /// Reports those of `lanes`, which are in `shadow`, whose address derives from a pointer to somewhere else.
    #[inline(always)]
    fn check_pointer(&mut self, request: &Request<'_>, shadow: &Shadow, lanes: u32) {
        let &Request {
            accesses,
            intent,
            pointer: Some((index, holders)),
            ..
        } = request
        else {
            return;
        };
        let (pointer, home) = self.checker.pointers[index];
        if home != ptr::from_ref(shadow).addr()
            && let Some(lane) = lanes_of(lanes & (holders >> accesses.first_lane) as u32).next()
        {
            let by = (self.party(accesses.first_lane + lane), intent);
            self.report(Finding::Strayed {
                by,
                address: accesses.addresses[lane],
                pointer,
            });
        }
    }

    /// Reports a race on the line at `start`, unless `new` is a store that changes nothing.
    #[cold]
    fn judge_global(
        &mut self,
        rival: Record,
        new: Record,
        accesses: &Accesses,
        visit: Visit,
        (region, start): (&Region, u64),
        wave: &Wave,
    ) {
        let mut disputed = rival.bytes & new.bytes;
        let may_be_rewrite = rival.work == new.work
            && !rival.intent.updates()
            && accesses.operation.action == Action::Store;
        if let Some(data) = accesses.operation.data.filter(|_| may_be_rewrite) {
            let changed = || {
                visit.starts().fold(0, |changed, (lane, first)| {
                    let bytes = data
                        .bytes(wave, accesses.first_lane + lane, accesses.operation.size)
                        .to_le_bytes();
                    let differs = |&(&byte, at): &(&u8, i64)| {
                        let address = start.wrapping_add_signed(at);
                        // SAFETY: the byte is in the region, which is readable while it is held.
                        region.bounds().contains(address, 1)
                            && unsafe { memory::load(address, 1) } != byte.into()
                    };
                    let own = bytes[..visit.size as usize].iter().zip(first..);
                    own.filter(differs)
                        .fold(changed, |changed, (_, at)| changed | span(at, 1))
                })
            };
            if disputed & changed() != 0 && !self.checker.grid.storers.wait(self.checker.storing) {
                return;
            }
            disputed &= changed();
        }
        if disputed != 0 {
            let byte = disputed.trailing_zeros();
            self.report(Finding::Race {
                accesses: [rival.author(byte), new.author(byte)],
                place: Place::Global(start + u64::from(byte)),
            });
        }
    }
}

/// Calls `visit` with each region in which accesses start, and their lanes. The others are about to fault.
#[inline(always)]
fn by_region(accesses: &Accesses, memory: &mut Memory<'_>, mut visit: impl FnMut(&Region, u32)) {
    let mut left = accesses.lanes;
    while let Some(region) = lanes_of(left)
        .next()
        .and_then(|lane| memory.region(accesses.addresses[lane]))
    {
        let bounds = region.bounds();
        let has = |lane: usize| bounds.contains(accesses.addresses[lane], 1);
        let has_all = accesses.is_run && has(0) && has(LANES - 1);
        let lanes = if has_all {
            left
        } else {
            left & mask_where(has)
        };
        visit(region, lanes);
        left &= !lanes;
    }
}

/// Marks each lane's share of the `unwritten` bytes of a line.
#[cold]
fn mark_unwritten(marks: &mut LaneMarks, visit: Visit, unwritten: Bytes) {
    for (lane, start) in visit.starts() {
        let own = unwritten & span(start, visit.size);
        let bits = if start < 0 {
            own << -start
        } else {
            own >> start
        };
        marks[lane] |= unknown::from_bits(bits as u16);
    }
}

/// The bytes of a line that receive copies of what was never written.
#[cold]
fn unwritten_in(marks: &LaneMarks, visit: Visit) -> Bytes {
    visit.starts().fold(0, |bytes, (lane, start)| {
        let bits = Bytes::from(unknown::to_bits(marks[lane], UNWRITTEN));
        bytes
            | if start < 0 {
                bits >> -start
            } else {
                bits << start
            }
    })
}
