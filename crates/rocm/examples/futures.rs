//! Awaits a stream in place of blocking on it.
//!
//! HIP wakes the future, so any executor serves and no thread is tied up.

use rocm::prelude::*;

async fn sevens(ctx: &HipContext) -> rocm::Result<Vec<u32>> {
    let stream = ctx.new_stream()?;
    let mut on_device = stream.alloc_zeros::<u32>(3)?;
    stream.fill(&mut on_device, 7)?;

    // A copy to ordinary memory would block, and one to pinned memory does not.
    let mut result = ctx.alloc_pinned::<u32>(3)?;
    stream.memcpy_dtoh(&on_device, &mut result)?;
    stream.completion().await?;
    Ok(result.as_slice()?.to_vec())
}

fn main() -> rocm::Result<()> {
    let result = pollster::block_on(sevens(&*HipContext::new(0)?))?;
    assert_eq!(result, [7; 3]);
    println!("awaited {result:?}");
    Ok(())
}
