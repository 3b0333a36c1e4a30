//! The time of `rocarray`'s other algorithms, types and shapes, in which to look for one that is out of line.

use anyhow::Result;
use rocarray::Direction::{Ascending, Descending};
use rocarray::reduction::{ArgMax, Mean, Sum};
use rocarray::{ArrayView, f16, mapped};
use rocm_bench::Quartiles;

use super::{Data, LEN};

const SIDE: usize = 1 << 14;
/// The logits of a language model.
const TOKENS: usize = 1 << 17;

pub(super) fn print(data: &Data) -> Result<bool> {
    let (gpu, keys) = (&data.gpu, &data.input);
    let floats = &gpu.map(keys, |x| x.cast::<f32>() / u32::MAX as f32 - 0.5)?;
    let halves = &gpu.map(floats, |x| x.cast::<f16>())?;
    let bytes = &gpu.map(keys, |x| x.cast::<u8>())?;
    let indices = &gpu.map(keys, |x| x % LEN as u32)?;
    let row_indices = &gpu.map(keys.slice(..LEN / 1024), |x| x % (LEN / 1024) as u32)?;
    let rows_of = |len: usize| ArrayView::new(floats, [LEN / len, len]);
    let logits = floats.slice(..TOKENS);

    macro_rules! time {
        ($($title:literal => $work:expr,)*) => {$(
            let once = |_| data.time(2, |_| $work.map(drop));
            let seconds = (0..5).map(once).collect::<Result<Vec<_>>>()?;
            println!("  {:<44} {:>8.0} µs", $title, Quartiles::of(seconds.into_iter()).median * 1e6);
        )*};
    }
    time! {
        "collect f32" => gpu.collect(floats),
        "collect f32 that is not aligned" => gpu.collect(floats.slice(1..)),
        "collect u8" => gpu.collect(bytes),
        "collect u8 that is not aligned" => gpu.collect(bytes.slice(1..)),
        "full f32" => gpu.full(LEN, 1f32),
        "tanh of f16" => gpu.map(halves, |x| x.tanh()),
        "add a row to each of 2¹⁴" => gpu.map((rows_of(SIDE)?, floats.slice(..SIDE)), |x, y| x + y),
        "transpose 2¹⁴ × 2¹⁴ f32" => gpu.transpose(rows_of(SIDE)?),
        "transpose 2¹⁴ × 2¹⁴ f16" => gpu.transpose(ArrayView::new(halves, [SIDE, SIDE])?),
        "transpose rows of 4" => gpu.transpose(rows_of(4)?),
        "sum f16" => gpu.reduce_on_device(Sum, halves),
        "mean f32" => gpu.reduce_on_device(Mean, floats),
        "variance f32" => gpu.variance(floats),
        "argmax f32" => gpu.reduce_on_device(ArgMax, floats),
        "sum each row of 16" => gpu.reduce_axis(Sum, rows_of(16)?, 1),
        "sum each row of 64" => gpu.reduce_axis(Sum, rows_of(64)?, 1),
        "sum each row of 128" => gpu.reduce_axis(Sum, rows_of(128)?, 1),
        "sum each row of 1,024" => gpu.reduce_axis(Sum, rows_of(1024)?, 1),
        "sum each row of 2¹⁴" => gpu.reduce_axis(Sum, rows_of(SIDE)?, 1),
        "sum each of 2¹⁴ columns" => gpu.reduce_axis(Sum, rows_of(SIDE)?, 0),
        "sum each of 4 columns" => gpu.reduce_axis(Sum, rows_of(4)?, 0),
        "scan f32" => gpu.inclusive_scan(Sum, floats),
        "scan u8" => gpu.inclusive_scan(Sum, bytes),
        "scan u32 as u64" => gpu.inclusive_scan(Sum, mapped(keys, |x| x.cast::<u64>())),
        "select half into a new buffer" => gpu.select(floats, |x| x.lt(0.0)),
        "partition in halves" => gpu.partition(floats, |x| x.lt(0.0)),
        "unique" => gpu.unique(keys),
        "bincount u8" => gpu.bincount(bytes, 256),
        "bincount in 2¹⁶ bins" => gpu.bincount(mapped(keys, |x| x >> 16), 1 << 16),
        "bincount in one of 2¹⁶ bins" => gpu.bincount(mapped(keys, |x| x.min(7)), 1 << 16),
        "histogram f32 in 1,000 bins" => gpu.histogram(floats, -0.5..0.5, 1000),
        "gather at random" => gpu.gather(floats, indices),
        "gather rows of 1,024" => gpu.gather(rows_of(1024)?, row_indices),
        "fill, and scatter at random" => gpu.scatter(keys, indices, &mut gpu.full(LEN, 0)?),
        "fill, and scatter rows of 1,024" => gpu.scatter(
            rows_of(1024)?,
            row_indices,
            rocarray::ArrayViewMut::new(&mut gpu.full(LEN, 0f32)?, [LEN / 1024, 1024])?,
        ),
        "sort a copy of f16" => gpu.sort(&mut gpu.collect(halves)?, Ascending),
        "sort a copy of u64" => gpu.sort(&mut gpu.map(keys, |x| x.cast::<u64>() * 0x9e37_79b9_7f4a_7c15)?, Ascending),
        "argsort f32 as u32" => gpu.argsort_as::<u32>(floats, Ascending),
        "argsort f32" => gpu.argsort(floats, Ascending),
        "argsort each row of 32" => gpu.argsort(rows_of(32)?, Ascending),
        "argsort each row of 256" => gpu.argsort(rows_of(256)?, Ascending),
        "argsort each row of 4,096" => gpu.argsort(rows_of(4096)?, Ascending),
        "top 50 of each row of 2¹⁷" => gpu.top_k(rows_of(TOKENS)?, 50, Descending),
        "top 8 of each row of 256" => gpu.top_k(rows_of(256)?, 8, Descending),
        "argmax of only 2¹⁷" => gpu.reduce_on_device(ArgMax, logits),
        "scan of only 2¹⁷" => gpu.inclusive_scan(Sum, logits),
        "top 50 of only 2¹⁷" => gpu.top_k(logits, 50, Descending),
        "argsort of only 2¹⁷" => gpu.argsort(logits, Descending),
    }
    Ok(true)
}
