//! Shared memory and waves.

use rocm_device::prelude::*;

/// Leaves shared memory full of ones, for the next kernel to find.
#[kernel]
pub fn soil(tile: &mut Shared<[u32; 8]>) {
    tile.share([u32::MAX; 8]);
}

/// The threads from `stayers` on return at once, and so share nothing.
#[kernel]
pub fn leave_early(
    stayers: usize,
    y: &mut Output<[u32; 2]>,
    bytes: &mut Shared<[u8; 3]>,
    words: &mut Shared<u32>,
    untouched: &SharedAtomics<u32, 100>,
) {
    let rank = thread::rank();
    if rank >= stayers {
        return;
    }
    let (bytes, words) = share_both(bytes, [1, 2, rank as u8], words, rank as u32 + 1);
    for (_, y) in y {
        y[0] = (0..words.len()).map(|rank| words.get(rank)).sum();
        y[1] = (0..bytes.len())
            .flat_map(|rank| bytes.get(rank))
            .map(u32::from)
            .sum();
        y[1] += untouched.iter().map(Atomic::load).sum::<u32>();
    }
}

/// Each thread shares and waits as its own plan says. Counts the values that it saw half written.
#[kernel]
pub fn diverge(
    plans: &[u32],
    torn: &mut Output<u32>,
    one: &mut Shared<[u32; 5]>,
    other: &mut Shared<[u32; 5]>,
) {
    let (mut plan, mut count) = (plans[thread::rank()], 0);
    while plan != 0 {
        let values = match plan % 4 {
            0 => Some(one.share([plan; 5])),
            1 => Some(other.share([!plan; 5])),
            2 => {
                block::barrier();
                None
            }
            _ => None,
        };
        for rank in (0..block::threads()).step_by(7) {
            let value = values.map_or([0; 5], |values| values.get(rank));
            count += u32::from(value.iter().any(|&word| word != value[0]));
        }
        plan /= 4;
    }
    torn.iter_mut().for_each(|(_, torn)| *torn = count);
}

/// Were this call moved into the branch that uses its result, half the lanes would be missing from it.
#[inline(never)]
fn neighbour(value: u64) -> u64 {
    wave::shuffle_xor(value, 1)
}

/// Only the threads whose `x` is not zero take part.
#[kernel]
pub fn lanes(x: &[u64], y: &mut Output<[u64; 8]>) {
    for (i, y) in y {
        let x = x[i];
        if x == 0 {
            continue;
        }
        let beside = neighbour(x);
        y[0] = wave::shuffle(x, 3 + wave::size());
        y[1] = wave::shuffle_down(x, 2);
        y[2] = wave::shuffle_up(x, 5);
        y[3] = wave::ballot(x % 2 == 1);
        y[4] = u64::from(wave::any(x.is_multiple_of(16)))
            + 2 * u64::from(wave::all(!x.is_multiple_of(64)));
        y[5] = wave::reduce(x, u64::wrapping_add);
        y[6] = wave::size() as u64;
        if i % 2 == 0 {
            y[7] = beside;
        }
    }
}
