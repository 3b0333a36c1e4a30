//! Two streams share a buffer, with no event or wait in sight.
//!
//! A stream is a queue of work. Work on one waits for work on another only where both use a buffer
//! and one of them writes it.

use rocm::prelude::*;

fn main() -> rocm::Result<()> {
    let ctx = HipContext::new(0)?;
    let (upload, gather) = (ctx.new_stream()?, ctx.new_stream()?);
    let mut all = gather.alloc_zeros::<u32>(6)?;

    for (part, mut place) in (1..).zip(all.chunks_mut(2).expect("2 is not 0")) {
        // This upload can run while `gather` is still copying the last one.
        let uploaded = upload.clone_htod(&[part; 2])?;
        // This copy waits for the upload, on the device. The host goes on.
        gather.memcpy_dtod(&uploaded, &mut place)?;
        // `uploaded` is dropped here, and its memory is reused only after the copy.
    }

    let all = gather.clone_dtoh(&all)?;
    assert_eq!(all, [1, 1, 2, 2, 3, 3]);
    println!("gathered {all:?}");
    Ok(())
}
