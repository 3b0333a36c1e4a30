//! Races between the lanes of one store.

use std::ops::Range;

use crate::check::checker::Site;
use crate::check::{Finding, Intent};
use crate::semantics::footprint::Accesses;
use crate::wave::{LANES, Wave, lanes_of, mask_where};

impl Site<'_, '_> {
    /// Reports two lanes that store different values at one address, or that each update what the other does.
    ///
    /// `earlier` are the instruction's accesses before these, among which are those of the wave's other half.
    #[inline(always)]
    pub(super) fn compare_lanes(&mut self, accesses: &Accesses, earlier: &[Accesses], wave: &Wave) {
        let Some(data) = accesses.operation.data else {
            return;
        };
        let is_other_half = |other: &&Accesses| {
            let is_same_store = other
                .operation
                .data
                .is_some_and(|other| other.first == data.first);
            other.first_lane != accesses.first_lane
                && other.space == accesses.space
                && is_same_store
        };
        let lower = earlier.iter().find(is_other_half);
        let is_above =
            |lower: &Accesses| rises(lower) && lower.last_address() < accesses.first_address();
        if rises(accesses) && lower.is_none_or(is_above) || are_distinct(accesses, lower) {
            return;
        }
        // If all lanes update one variable alike, they stand for one thread.
        let is_update = self.group.waves[self.index].last_load == accesses.first_address()
            && !accesses.is_uniform();
        let bytes = |lane| data.bytes(wave, lane, accesses.operation.size);
        for lane in lanes_of(accesses.lanes) {
            let (address, own) = (accesses.addresses[lane], accesses.first_lane + lane);
            let mut rival = first_at(accesses, address, (1 << lane) - 1);
            if let (None, Some(lower)) = (rival, lower) {
                rival = first_at(lower, address, u32::MAX);
            }
            if let Some(rival) = rival.filter(|&rival| is_update || bytes(rival) != bytes(own)) {
                return self.report(Finding::Race {
                    accesses: [rival, own].map(|lane| (self.party(lane), Intent::Write)),
                    place: self.place(accesses, lane),
                });
            }
        }
    }
}

/// Whether addresses rise from the first active lane to the last, so that no two are equal.
#[inline(always)]
fn rises(accesses: &Accesses) -> bool {
    let Accesses {
        lanes, addresses, ..
    } = accesses;
    if accesses.is_run {
        return true;
    }
    let rising = mask_where(|lane| addresses[lane] > addresses[lane.wrapping_sub(1) % LANES]);
    let after_first = u32::MAX << 1 << (lanes.trailing_zeros() % 32);
    after_first & u32::MAX >> (lanes.leading_zeros() % 32) & !rising == 0
}

/// Whether no address of `accesses` comes twice, or in `others`. It may say no in error, as it compares digests.
#[inline(always)]
fn are_distinct(accesses: &Accesses, others: Option<&Accesses>) -> bool {
    let own = digests(accesses);
    !meets(&own, &own, 1..LANES / 2 + 1)
        && others.is_none_or(|others| !meets(&own, &digests(others), 0..LANES))
}

/// Whether a lane of `own` equals the one of `others` that is any of `turns` further round.
#[inline(always)]
fn meets(own: &[u16; LANES], others: &[u16; LANES], turns: Range<usize>) -> bool {
    let twice: [u16; 2 * LANES] = bytemuck::cast([*others; 2]);
    let mut same = [0_u16; LANES];
    for turn in turns {
        for ((same, own), other) in same.iter_mut().zip(own).zip(&twice[turn..turn + LANES]) {
            *same |= u16::from(own == other).wrapping_neg();
        }
    }
    same != [0; LANES]
}

/// A digest of each lane's address. An idle lane has one of its number.
#[inline(always)]
fn digests(accesses: &Accesses) -> [u16; LANES] {
    let mut digests = [0; LANES];
    for (digest, address) in digests.iter_mut().zip(accesses.addresses) {
        *digest = (address ^ address >> 16) as u16;
    }
    for lane in lanes_of(!accesses.lanes) {
        digests[lane] = !(accesses.first_lane + lane) as u16;
    }
    digests
}

/// The wave's number for the first of `lanes` that accesses `address`.
#[inline(always)]
fn first_at(accesses: &Accesses, address: u64, lanes: u32) -> Option<usize> {
    let same = lanes & accesses.lanes & mask_where(|lane| accesses.addresses[lane] == address);
    lanes_of(same).next().map(|lane| accesses.first_lane + lane)
}
