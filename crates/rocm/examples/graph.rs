//! Records a few operations once, and replays them with one call each time.
//!
//! A graph holds addresses and not values, so each replay sees what its buffers hold by then.

use rocm::prelude::*;

fn main() -> rocm::Result<()> {
    let stream = HipContext::new(0)?.new_stream()?;
    let mut left = stream.clone_htod(&[1u32, 2])?;
    let mut right = stream.clone_htod(&[3u32, 4])?;

    // Nothing runs during a capture. A buffer that is allocated in it belongs to the graph.
    let swap = stream.capture(|| {
        let spare = stream.clone_dtod(&left)?;
        stream.memcpy_dtod(&right, &mut left)?;
        stream.memcpy_dtod(&spare, &mut right)
    })?;

    for expected in [[3, 4], [1, 2], [3, 4]] {
        swap.launch()?;
        let left = stream.clone_dtoh(&left)?;
        assert_eq!(left, expected);
        println!("left is {left:?}");
    }
    Ok(())
}
