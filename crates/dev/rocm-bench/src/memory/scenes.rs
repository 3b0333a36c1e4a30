//! Programs with many streams, and with graphs. Each returns the most bytes that it had alive.

use anyhow::{Result, ensure};
use hip::{HipContext, HipSlice, HipStream};

const MIB: usize = 1 << 20;

/// A buffer of `mib`, whose first word is `value`.
fn marked(stream: &HipStream, mib: usize, value: u32) -> Result<HipSlice<u32>> {
    // SAFETY: only the first word is ever read.
    let mut buffer = unsafe { stream.alloc(mib * MIB / 4) }?;
    stream.fill(&mut buffer.slice_mut(..1), value)?;
    Ok(buffer)
}

/// A buffer of `mib` that is computed from `input`.
fn derived(stream: &HipStream, input: &HipSlice<u32>, mib: usize) -> Result<HipSlice<u32>> {
    let mut buffer = marked(stream, mib, 0)?;
    stream.memcpy_dtod(&input.slice(..1), &mut buffer)?;
    Ok(buffer)
}

fn check(stream: &HipStream, buffer: &HipSlice<u32>, value: u32) -> Result<()> {
    ensure!(
        stream.clone_dtoh(&buffer.slice(..1))? == [value],
        "the result is wrong"
    );
    Ok(())
}

/// 300 turns that each make a stream, queue work on a new buffer of 8 MiB, and drop both.
pub(super) fn passing_streams(context: &HipContext) -> Result<usize> {
    for _ in 0..300 {
        let stream = context.new_stream()?;
        // SAFETY: it is never read.
        let mut buffer = unsafe { stream.alloc::<u8>(8 * MIB) }?;
        stream.memset_zeros(&mut buffer.slice_mut(..MIB))?;
    }
    Ok(8 * MIB)
}

/// One stream makes buffers of 4 to 35 MiB, and three others take turns to read them.
pub(super) fn pipeline(context: &HipContext) -> Result<usize> {
    let producer = context.new_stream()?;
    let mut consumers = Vec::new();
    for _ in 0..3 {
        let stream = context.new_stream()?;
        consumers.push((stream.alloc_zeros::<u32>(1)?, stream));
    }
    for turn in 0..300 {
        let batch = marked(&producer, 4 + turn * 7 % 32, turn as u32)?;
        let (last, stream) = &mut consumers[turn % 3];
        stream.memcpy_dtod(&batch.slice(..1), last)?;
    }
    check(&producer, &consumers[2].0, 299)?;
    Ok(35 * MIB)
}

fn capture_chain(context: &HipContext, sizes: &[usize]) -> Result<usize> {
    let stream = context.new_stream()?;
    let (graph, last) = stream.capture_with(|| {
        let first = marked(&stream, sizes[0], 7)?;
        (sizes[1..].iter()).try_fold(first, |earlier, &mib| derived(&stream, &earlier, mib))
    })?;
    graph.launch()?;
    check(&stream, &last, 7)?;
    Ok(sizes
        .windows(2)
        .map(|pair| pair[0] + pair[1])
        .max()
        .unwrap_or(0)
        * MIB)
}

/// A capture that computes buffers of 1 to 64 MiB, each from the one before.
pub(super) fn rising_capture(context: &HipContext) -> Result<usize> {
    capture_chain(context, &Vec::from_iter(1..=64))
}

pub(super) fn falling_capture(context: &HipContext) -> Result<usize> {
    capture_chain(context, &Vec::from_iter((1..=64).rev()))
}

/// A graph for each batch size, all in one pool. Each has three buffers, of 6 MiB in all for each item.
fn capture_batches(context: &HipContext, batches: impl Iterator<Item = u32>) -> Result<usize> {
    let (stream, pool) = (context.new_stream()?, context.new_graph_pool());
    let (mut result, mut graphs) = (stream.alloc_zeros::<u32>(1)?, Vec::new());
    for batch in batches {
        let (graph, ()) = stream.capture_in(&pool, || {
            let mib = batch as usize;
            let input = marked(&stream, mib, batch)?;
            let wide = derived(&stream, &input, 4 * mib)?;
            let output = derived(&stream, &wide, mib)?;
            anyhow::Ok(stream.memcpy_dtod(&output.slice(..1), &mut result)?)
        })?;
        graphs.push((graph, batch));
    }
    for (graph, batch) in &graphs {
        graph.launch()?;
        check(&stream, &result, *batch)?;
    }
    Ok(6 * 32 * MIB)
}

pub(super) fn rising_batches(context: &HipContext) -> Result<usize> {
    capture_batches(context, 1..=32)
}

pub(super) fn falling_batches(context: &HipContext) -> Result<usize> {
    capture_batches(context, (1..=32).rev())
}
