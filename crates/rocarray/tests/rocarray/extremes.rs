//! The largest tiles, the widest records and the longest arrays.

use rocarray::Direction::{Ascending, Descending};
use rocarray::reduction::{Operator, Sum};
use rocarray::{ArrayView, ErrorKind, RocArray, Tile, mapped};

use crate::support::*;

fn with_largest_tiles() -> RocArray {
    let (gpu, largest) = (gpu(), Tile::new(512, 256).unwrap());
    let mut tuning = gpu.tuning();
    (tuning.map, tuning.reduce, tuning.scan) = (largest, largest, largest);
    (tuning.select, tuning.sort) = (largest, largest);
    RocArray::with_tuning(gpu.stream().clone(), tuning).unwrap()
}

#[test]
fn the_largest_tiles_fit_their_counters_and_shared_memory() -> Outcome {
    let gpu = with_largest_tiles();
    // More than two tiles of 512 × 32, the first of which has one value throughout.
    let values = [vec![200; 16_384], draw::<u8>(&mut random(29), 16_385)].concat();
    let mut buffer = gpu.up(&values);

    let (kept, rejected): (Vec<_>, Vec<_>) = values.iter().partition(|&&it| it > 99);
    let [mut first, mut second] = [kept.len(), rejected.len()].map(|len| gpu.up(&vec![0; len]));
    gpu.partition_into(&buffer, |x| x.gt(99), &mut first, &mut second)?;
    assert_same(&gpu.down(&first), &kept, "kept");
    assert_same(&gpu.down(&second), &rejected, "rejected");

    let mut order = Vec::from_iter(0..values.len());
    order.sort_by_key(|&at| !values[at]);
    let (_, positions) = gpu.top_k(&buffer, 4096, Descending)?;
    assert_same(&gpu.down(&positions), &order[..4096], "top-k");

    gpu.sort(&mut buffer, Descending)?;
    let sorted = Vec::from_iter(order.into_iter().map(|at| values[at]));
    assert_same(&gpu.down(&buffer), &sorted, "sorted");
    Ok(())
}

#[test]
fn a_state_can_have_eight_fields_of_mixed_widths() -> Outcome {
    type Eight = (u8, u64, i16, f64, u32, i8, u64, bool);
    let (gpu, len) = (other_gpu(), 1000u32);
    let add = Operator::<Eight, _>::new((0, 0, 0, 0.0, 0, 0, 0, false), |a, b| {
        let (first, second) = (a.0 + b.0, a.1 + b.1);
        let (third, fourth, fifth) = (a.2 + b.2, a.3 + b.3, a.4 + b.4);
        let (sixth, seventh, eighth) = (a.5 + b.5, a.6 + b.6, a.7 ^ b.7);
        (first, second, third, fourth, fifth, sixth, seventh, eighth)
    });
    let values = mapped(0..len, |i| {
        let (high, is_odd) = (i.cast::<u64>() << 30, (i & 1).eq(1));
        let (byte, short, float) = (i.cast::<u8>(), i.cast::<i16>(), i.cast::<f64>());
        (byte, high, short, float, i, i.cast::<i8>(), high, is_odd)
    });
    let found = gpu.inclusive_scan(add, values)?;

    let sums = (0..u64::from(len)).map(|i| i * (i + 1) / 2);
    let expected = |field: fn(u64) -> u64| Vec::from_iter(sums.clone().map(field));
    let widened = |bytes| Vec::from_iter(gpu.down(bytes).into_iter().map(|it: u8| u64::from(it)));
    assert_same(&widened(&found.0), &expected(|sum| sum % 256), 0);
    assert_same(&gpu.down(&found.6), &expected(|sum| sum << 30), 6);
    assert_same(&widened(&found.7), &expected(|sum| sum % 2), 7);
    let floats = Vec::from_iter(sums.clone().map(|sum| sum as f64));
    assert_same(&gpu.down(&found.3), &floats, 3);
    Ok(())
}

#[test]
fn results_too_large_for_any_memory_are_refused() -> Outcome {
    const LONGEST: usize = isize::MAX as usize;
    let gpu = gpu();
    let one = gpu.up(&[1u64]);
    let row = ArrayView::new(&one, [1])?.broadcast_to([LONGEST])?;
    let table = ArrayView::new(&one, [1])?.broadcast_to([LONGEST / 9, 9])?;
    let outcomes = [
        gpu.collect(row).map(drop),
        gpu.transpose(table).map(drop),
        gpu.sum(row).map(drop),
        gpu.reduce_axis(Sum, table, 0).map(drop),
        gpu.reduce_axis(Sum, table, 1).map(drop),
        gpu.inclusive_scan(Sum, row).map(drop),
        gpu.unique(row).map(drop),
        gpu.bincount(&one, usize::MAX).map(drop),
        gpu.gather(row.insert_axis(0)?, &one).map(drop),
        gpu.argsort(row, Ascending).map(drop),
        gpu.top_k(row, 1, Ascending).map(drop),
        gpu.top_k(row, LONGEST, Ascending).map(drop),
        gpu.top_k(table, 9, Ascending).map(drop),
    ];
    for (outcome, case) in outcomes.into_iter().zip(0..) {
        let kind = outcome.map_err(|error| error.kind());
        assert!(
            matches!(kind, Err(ErrorKind::OutOfMemory | ErrorKind::InvalidInput)),
            "{case}: {kind:?}"
        );
    }
    Ok(())
}
