//! Decides whether what was never written has reached an output, or is only padding.

use crate::check::checker::Site;
use crate::check::unknown::{self, DERIVED, LaneMarks, UNWRITTEN};
use crate::check::{Finding, Place, Usage};
use crate::semantics::footprint::{Accesses, Action, Update};
use crate::wave::{LANES, lanes_of, mask_where};

/// Lanes whose stores are further apart than this are taken to write columns, and not structures.
const MAX_STRUCTURE: u64 = 128;

impl Site<'_, '_> {
    /// Reports a store of what was never written, unless it only copies padding.
    #[cold]
    pub(super) fn judge_output(&mut self, accesses: &Accesses, marks: &LaneMarks) {
        let size = accesses.operation.size;
        let derived = mask_where(|lane| unknown::to_bits(marks[lane], DERIVED) != 0);
        let whole = mask_where(|lane| marks[lane] == unknown::all(UNWRITTEN, size));
        // Where structures are copied word by word, holes recur, and each follows a word that is known.
        let follows_known = |lane: usize| {
            let before = lane.wrapping_sub(1) % LANES;
            let adjoins =
                accesses.addresses[before].wrapping_add(size.into()) == accesses.addresses[lane];
            adjoins && (accesses.lanes & !whole) >> before & 1 != 0
        };
        let has_holes = size <= 4 && whole.count_ones() > 1 && lanes_of(whole).all(follows_known);
        // Where each lane copies a structure of its own, the instruction stores only a part of it.
        let mut starts = lanes_of(accesses.lanes).map(|lane| accesses.addresses[lane]);
        let stride = starts
            .next()
            .zip(starts.next())
            .map_or(0, |(first, second)| first.abs_diff(second));
        let is_padding = has_holes || (u64::from(size) + 1..=MAX_STRUCTURE).contains(&stride);
        let wrong = match accesses.operation.action {
            Action::Store | Action::Atomic(Update::Swap) => {
                derived | if is_padding { 0 } else { whole }
            }
            _ => mask_where(|lane| marks[lane] != 0),
        };
        if let Some(lane) = lanes_of(wrong).next() {
            self.report_unwritten(
                accesses.first_lane + lane,
                Usage::Output(accesses.addresses[lane]),
            );
        }
    }

    /// Reports an atomic operation on what was never written.
    #[cold]
    pub(super) fn judge_update(&mut self, accesses: &Accesses, marks: &LaneMarks) {
        let lane = lanes_of(mask_where(|lane| marks[lane] != 0)).next();
        if let Some(lane) = lane.filter(|_| self.checker.checks.unwritten) {
            let address = accesses.addresses[lane];
            self.report(Finding::Unwritten {
                by: self.party(accesses.first_lane + lane),
                usage: Usage::Output(address),
                source: (self.pc, Place::Global(address)),
            });
        }
    }
}
