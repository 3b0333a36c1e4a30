//! Copies that do not block the host.
//!
//! The device can read and write pinned memory by itself, so a copy from or to it is only queued. The
//! host waits when it looks at the memory, and no sooner.

use rocm::prelude::*;

fn main() -> rocm::Result<()> {
    let ctx = HipContext::new(0)?;
    let stream = ctx.new_stream()?;
    let mut pinned = ctx.alloc_pinned::<u32>(4)?;
    pinned.as_mut_slice()?.copy_from_slice(&[1, 2, 3, 4]);

    // All three return at once.
    let mut on_device = stream.clone_htod(&pinned)?;
    stream.fill(&mut on_device.slice_mut(2..), 0)?;
    stream.memcpy_dtoh(&on_device, &mut pinned)?;

    // This waits for the last copy.
    let back = pinned.as_slice()?;
    assert_eq!(*back, [1, 2, 0, 0]);
    println!("read back {:?}", &*back);
    Ok(())
}
