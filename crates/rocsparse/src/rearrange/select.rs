use hip::{HipSlice, HipStream};

use super::Positions;
use crate::Result;
use crate::kernels::launch;

/// How many marks a thread counts. The host, which must learn the total anyway, sums those counts.
const CHUNK: usize = 256;

/// The positions, in order, of those of `count` items that `mark` marks. It waits for the device.
///
/// # Safety
///
/// `mark` must set each of the `count` bytes to 0 or 1.
pub(crate) unsafe fn marked(
    stream: &HipStream,
    count: usize,
    mark: impl FnOnce(&mut HipSlice<u8>) -> Result<()>,
) -> Result<Positions> {
    let (chunks, chunk, items) = (count.div_ceil(CHUNK), CHUNK as u64, count as u64);
    // SAFETY: each buffer is filled before it is read, and the positions hold as many as were counted.
    unsafe {
        let (mut marks, mut totals) = (stream.alloc::<u8>(count)?, stream.alloc::<u64>(chunks)?);
        mark(&mut marks)?;
        launch!(stream, count_marks(chunks; chunk, items, &marks, &mut totals))?;
        let (mut starts, mut total) = (stream.clone_dtoh(&totals)?, 0);
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        let (starts, mut positions) = (
            stream.clone_htod(&starts)?,
            stream.alloc::<i64>(total as usize)?,
        );
        launch!(stream, list_marks(chunks; chunk, items, &marks, &starts, &mut positions))?;
        Ok(positions)
    }
}
