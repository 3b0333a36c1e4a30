//! Passes a buffer through every GPU of the machine, each of which writes its part.
//!
//! Each call makes its own device current, and a copy between devices is ordered like any other.

use rocm::prelude::*;

fn main() -> rocm::Result<()> {
    let count = HipContext::device_count()?;
    let mut visits = HipContext::new(0)?
        .new_stream()?
        .alloc_zeros::<usize>(count)?;

    for ordinal in 0..count {
        let ctx = HipContext::new(ordinal)?;
        println!("device {ordinal} is {}", ctx.name());
        let stream = ctx.new_stream()?;
        // The copy is in this device's memory, wherever the original is.
        visits = stream.clone_dtod(&visits)?;
        stream.fill(&mut visits.slice_mut(ordinal..=ordinal), ordinal + 1)?;
    }

    assert_eq!(
        visits.stream().clone_dtoh(&visits)?,
        Vec::from_iter(1..=count)
    );
    Ok(())
}
