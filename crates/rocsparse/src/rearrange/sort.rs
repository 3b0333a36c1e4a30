//! A stable sort of indices of either width.
//!
//! rocSPARSE's own sorts write past their buffers in some releases, and take 32 bits. But transposing the
//! matrix that has one entry in each row, in the column of that row's key, lists the rows in the order of
//! their keys. That sorts by one digit, and a radix sort does the rest.

use std::ptr;

use hip::interop::beside_captures;
use hip::{HipSlice, HipStream};

use super::Positions;
use crate::kernels::launch;
use crate::sys::{rocsparse_action, rocsparse_index_base};
use crate::{Index, Result, RocSparse, descriptor, faults, result};

/// A digit of this size takes 16 MiB of offsets.
const DIGIT_BITS: u32 = 22;

/// Indices, and the bound that they lie below.
type Key<'a, I> = (&'a HipSlice<I>, usize);

/// The order that sorts by `keys`, which are of one length. The last counts most.
pub(super) fn stable_order<I: Index>(
    sparse: &RocSparse,
    stream: &HipStream,
    keys: &[Key<'_, I>],
) -> Result<Positions> {
    let count = keys[0].0.len();
    if count == 0 || !faults::fits_grid(count, 2) {
        return order_on_host(stream, keys);
    }
    // SAFETY: each kernel fills its output. The order always lists each key once, and a digit is below its radix.
    unsafe {
        let (mut order, mut next) = (stream.alloc::<i64>(count)?, stream.alloc::<i64>(count)?);
        let (mut offsets, mut digits) =
            (stream.alloc::<i32>(count + 1)?, stream.alloc::<i32>(count)?);
        launch!(stream, count_up<i64>(count; &mut order))?;
        launch!(stream, count_up<i32>(count + 1; &mut offsets))?;
        for &(key, bound) in keys {
            let greatest = bound - 1;
            for shift in (0..usize::BITS - greatest.leading_zeros()).step_by(DIGIT_BITS as usize) {
                let mask = (1 << DIGIT_BITS) - 1;
                launch!(stream, digits<I>(count; key, &order, shift, mask as u64, &mut digits))?;
                let radix = (greatest >> shift).min(mask) + 1;
                let by = order_of_digits(sparse, stream, &offsets, &digits, radix)?;
                launch!(stream, reorder(count; &by, &order, &mut next))?;
                std::mem::swap(&mut order, &mut next);
            }
        }
        Ok(order)
    }
}

/// # Safety
///
/// `offsets` must count from 0 to the number of `digits`, each of which must be in `0..radix`.
unsafe fn order_of_digits(
    sparse: &RocSparse,
    stream: &HipStream,
    offsets: &HipSlice<i32>,
    digits: &HipSlice<i32>,
    radix: usize,
) -> Result<HipSlice<i32>> {
    let (count, cols) = (digits.len() as i32, radix as i32);
    let action = rocsparse_action::rocsparse_action_symbolic;
    let locked = sparse.ready()?;
    let handle = locked.raw();
    // SAFETY: the handle is locked, and the caller vouches for the structure. rocSPARSE fills both
    // outputs, and with this action takes no values.
    unsafe {
        let bytes = beside_captures(locked.context(), || {
            let [offsets, digits] =
                [offsets, digits].map(|buffer| buffer.address().as_ptr::<i32>());
            result::csr2csc_buffer_size(handle, count, cols, count, offsets, digits, action)
        })?;
        let mut buffer = descriptor::buffer(stream, bytes)?;
        let (mut order, mut starts) = (stream.alloc(digits.len())?, stream.alloc(radix + 1)?);
        let mut work = locked.work();
        let (offsets, digits) = (work.read(offsets), work.read(digits));
        let (rows, starts, buffer) = (
            work.write(&mut order),
            work.write(&mut starts),
            work.write(&mut buffer),
        );
        work.submit_blocking(|_| {
            let base = rocsparse_index_base::rocsparse_index_base_zero;
            result::scsr2csc(
                handle,
                count,
                cols,
                count,
                ptr::null(),
                offsets,
                digits,
                ptr::null_mut(),
                rows,
                starts,
                action,
                base,
                buffer.cast(),
            )
        })?;
        Ok(order)
    }
}

fn order_on_host<I: Index>(stream: &HipStream, keys: &[Key<'_, I>]) -> Result<Positions> {
    let mut order = Vec::from_iter(0..keys[0].0.len() as i64);
    for &(key, _) in keys {
        let key = stream.clone_dtoh(key)?;
        order.sort_by_key(|&position| key[position as usize]);
    }
    Ok(stream.clone_htod(&order)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The host takes over only beyond 2³⁰ keys, which no other test can reach.
    #[test]
    fn the_host_and_the_device_agree() {
        let stream = hip::HipContext::new(0).unwrap().new_stream().unwrap();
        let sparse = RocSparse::new(stream.clone()).unwrap();
        let minor = stream.clone_htod(&[2, 0, 2, 1, 0]).unwrap();
        let major = stream.clone_htod(&[1, 1, 1, 0, 1]).unwrap();
        let keys = [(&minor, 3), (&major, 2)];
        for order in [
            order_on_host(&stream, &keys),
            stable_order(&sparse, &stream, &keys),
        ] {
            assert_eq!(stream.clone_dtoh(&order.unwrap()).unwrap(), [3, 1, 4, 0, 2]);
        }
    }
}
